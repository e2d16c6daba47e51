"""What a sweep says to do: vote at some n, do not vote, or add cases."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from .figures import count, dollars, percent

#: A gain below this is not worth several times the cost.
_WORTHWHILE = 0.02
#: "No gain" is said only when a gain of this much is unlikely.
_RULED_OUT = 0.05
_MOST_OF_THE_GAIN = 0.8
#: One-sided, at 95%.
_Z = 1.645


@dataclass(frozen=True)
class Advice:
    kind: Literal["vote", "no_gain", "too_few", "unknown"]
    text: str
    #: The n to use, where `kind` is "vote".
    n: int | None = None


@dataclass(frozen=True)
class Option:
    """One way to answer: its chance of being right on each case, and its cost for them all."""

    n: int
    greedy: bool
    chances: Sequence[float]
    cost_usd: float | None

    @property
    def accuracy(self) -> float:
        return fmean(self.chances)


def advise(options: Sequence[Option]) -> Advice:
    """Voting must beat the better of greedy and one sample, on the same cases."""
    votes = [option for option in options if option.n > 1]
    if not votes:
        return Advice("unknown", "There is no n above 1 to compare. Try --sc-sweep=1,3,5,10.")
    single = max((option for option in options if option.n == 1), key=lambda o: o.accuracy)
    # The largest n, not the best-looking one, which would flatter voting.
    largest = votes[-1]
    gains = [a - b for a, b in zip(largest.chances, single.chances, strict=True)]
    gain, cases = fmean(gains), len(gains)
    # The 1 stands for a case that might have differed, so that a few alike prove nothing.
    margin = _Z * math.sqrt(math.fsum((each - gain) ** 2 for each in gains) + 1) / cases
    if gain >= _WORTHWHILE and gain > margin:
        enough = single.accuracy + _MOST_OF_THE_GAIN * gain
        return _vote(next(o for o in votes if o.accuracy >= enough), single, largest)
    versus = f"{percent(largest.accuracy)} at n={largest.n}, against {_describe(single)}"
    if gain + margin >= _RULED_OUT:
        text = f"Too few cases to tell whether voting helps: {versus}, on {count(cases, 'case')}."
        return Advice("too_few", text)
    amount = "nothing" if gain < 0.005 else "next to nothing"
    why = "there is little left to fix" if single.accuracy >= 0.95 else "the errors are consistent"
    use = "temperature 0 and n=1" if single.greedy else "n=1"
    return Advice("no_gain", f"Voting buys {amount} here, because {why}: {versus}. Use {use}.")


def _vote(best: Option, single: Option, largest: Option) -> Advice:
    points = 100 * (best.accuracy - single.accuracy)
    text = (
        f"Voting is worth it: use n={best.n}, for {percent(best.accuracy)} "
        f"against {_describe(single)}."
    )
    if best.cost_usd is not None and single.cost_usd is not None and best.cost_usd:
        price = dollars((best.cost_usd - single.cost_usd) / points)
        text += f" That costs {price} a point, for each run of these {len(best.chances):,} cases."
    if best is largest and best.accuracy < 0.9995:  # Shown as less than 100.0%.
        text += " A larger n may gain more."
    return Advice("vote", text, best.n)


def _describe(single: Option) -> str:
    return f"{percent(single.accuracy)} for {'greedy decoding' if single.greedy else 'one sample'}"
