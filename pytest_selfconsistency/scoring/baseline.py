"""A baseline: how each case did in a run that the user accepts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    """How one case did."""

    correct: bool
    #: Right samples, out of those always drawn. 0 of 0 where its samples could not be graded.
    right: int = 0
    of: int = 0
    #: The outcome rests on more than those samples: on a later vote, a judge or another assertion.
    other_checks: bool = False
    #: One for each vote; None where no label was seen.
    labels: Sequence[str | None] = ()
    #: Such as "gpt-4o-mini at temperature 0.7".
    model: str = ""


#: By `CaseResult.key`.
Baseline = Mapping[str, Entry]
