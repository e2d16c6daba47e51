"""Is voting worth it? Accuracy and cost at each n, from one set of samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class SweepRow:
    group: str
    n: int
    #: One sample at temperature 0; its `n` is 1.
    greedy: bool
    #: Of majority voting.
    accuracy: float
    #: For one pass over the group's swept cases. None is unknown.
    cost_usd: float | None
    #: The accuracy of other ways to choose among the same samples, where the votes allow them.
    best_of: float | None = None
    weighted: float | None = None
    confidence: float | None = None
    confidence_cost_usd: float | None = None


@dataclass(frozen=True)
class Advice:
    kind: Literal["vote", "no_gain", "too_few", "unknown"]
    text: str
    #: The n to use, where `kind` is "vote".
    n: int | None = None


@dataclass(frozen=True)
class Sweep:
    group: str
    #: How many of the group's cases the rows cover.
    cases: int
    #: Greedy first, if there is one, then by n. Empty if no case could be swept.
    rows: Sequence[SweepRow]
    advice: Advice
