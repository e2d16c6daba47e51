"""What a Model does where a call does not say, and the checks on such values."""

import math
from dataclasses import dataclass
from typing import TypeVar

from ..voting.stopping import Stop, StopRule

T = TypeVar("T")

DEFAULT_TEMPERATURE = 0.7
#: Far past any gain from voting: a larger n is a slip, and a costly one.
MOST_SAMPLES = 1000


@dataclass(frozen=True)
class Settings:
    model: str | None = None
    n: int = 5
    #: None is the default, which is left out if the model refuses it.
    temperature: float | None = None
    stop: Stop = "exact"
    min_agreement: float | None = None
    judge_model: str | None = None
    #: For baselines and sweeps: samples to draw whatever they say, and one at temperature 0.
    at_least: int = 0
    greedy: bool = False

    def rule(self, n: int | None) -> StopRule:
        n = self.n if n is None else checked("n", n)
        return StopRule(n, self.stop, self.min_agreement, self.at_least)


def problem_with(name: str, value: object) -> str | None:
    """What the setting of this name must be, if `value` is not that."""
    number = value if isinstance(value, int | float) and not isinstance(value, bool) else math.nan
    whole = isinstance(number, int)
    if name == "n":
        return (
            None
            if whole and 1 <= number <= MOST_SAMPLES
            else f"a whole number, 1 to {MOST_SAMPLES}"
        )
    if name == "concurrency":
        return None if whole and number >= 1 else "a whole number, 1 or more"
    if name == "temperature":
        return None if 0 <= number < math.inf else "a number, 0 or more"
    if name in ("max_cost", "timeout"):
        return None if 0 < number < math.inf else "a number above 0"
    if name in ("min_accuracy", "min_pass_rate", "min_agreement", "confidence"):
        hint = f" (for {number:g}%, write {number / 100:g})" if 1 < number <= 100 else ""
        return None if 0 <= number <= 1 else f"a number from 0 to 1{hint}"
    if name in ("model", "judge_model"):
        return None if isinstance(value, str) and value.strip() else "a model's name"
    if name in ("must_pass", "lookahead"):
        return None if isinstance(value, bool) else "True or False"
    if name == "stop":
        return None if value in ("exact", "adaptive", "never") else "exact, adaptive or never"
    return None


def checked(name: str, value: T) -> T:
    if problem := problem_with(name, value):
        raise ValueError(f"{name} must be {problem}, not {value!r}.")
    return value
