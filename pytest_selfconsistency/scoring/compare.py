"""--sc-compare: the values of a test parameter, side by side on the same cases."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Variant:
    name: str
    accuracy: float | None
    #: Cases that it got right and the leader wrong, and the reverse. None for the leader itself.
    wins: int | None
    losses: int | None
    #: Dollars for the compared cases, and the mean seconds that a sample took. None is unknown.
    cost_usd: float | None
    seconds: float | None


@dataclass(frozen=True)
class Comparison:
    #: The test function's node id.
    function: str
    #: Cases scored under every variant. The figures are of these alone.
    cases: int
    #: The most accurate first.
    variants: Sequence[Variant]
    #: None when it is too close to call.
    winner: str | None
    verdict: str
