"""How likely a difference is when nothing changed. The maths is in docs/baselines.md."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

#: The chance of each whole number.
Distribution = Mapping[int, float]

#: Past this many steps a sum has so many terms that the normal curve fits it.
_EXACT_STEPS = 3_000_000
_NEGLIGIBLE = 1e-12
#: A broken case's odds of a right sample, as a share of what they were.
_BROKEN_ODDS = 0.01


class Counts(NamedTuple):
    """One case's wrong samples, and all its samples, in the baseline and now."""

    wrong_before: int
    before: int
    wrong_now: int
    now: int

    def mirrored(self) -> "Counts":
        """With right and wrong swapped, so that a test for losses finds gains."""
        return self._replace(
            wrong_before=self.before - self.wrong_before, wrong_now=self.now - self.wrong_now
        )

    def unchanged(self) -> Distribution:
        """What `wrong_now` would be if the wrong samples fell on either side at random."""
        wrong = self.wrong_before + self.wrong_now
        ways = math.comb(self.before + self.now, wrong)
        return {
            now: math.comb(self.now, now) * math.comb(self.before, wrong - now) / ways
            for now in range(max(0, wrong - self.before), min(wrong, self.now) + 1)
        }

    def weight(self) -> int:
        """One more miss says most in a case that seldom misses."""
        wrong = self.wrong_before + self.wrong_now
        return min(8, math.ceil(0.8 * (self.before + self.now) / (wrong + 2)))


def sign_test(losses: int, wins: int) -> float:
    """The chance of at least so many losses, if each difference were the toss of a coin."""
    return _tail([({0: 0.5, 1: 0.5}, losses + wins)], losses)


def broad_loss(cases: Counter[Counts]) -> float:
    """The chance of so many wrong samples now, by weight, if nothing changed."""
    terms = [
        ({wrong * counts.weight(): p for wrong, p in counts.unchanged().items()}, times)
        for counts, times in sorted(cases.items())
    ]
    return _tail(terms, sum(c.wrong_now * c.weight() * times for c, times in cases.items()))


def some_broke(cases: Counter[Counts]) -> float:
    """A bound on the same chance, for a few cases that broke outright: 1 over an e-value."""
    if not cases:
        return 1.0
    ratios = [(_likelihood_ratio(counts), times) for counts, times in cases.items()]
    # How many broke is unknown, so bet evenly on 4, 32, 256... of them.
    shares = [min(0.5, 4 / cases.total())]
    while shares[-1] * 8 <= 0.5:
        shares.append(shares[-1] * 8)
    logs = [
        math.fsum(times * math.log(1 - share + share * ratio) for ratio, times in ratios)
        for share in shares
    ]
    e_value = sum(math.exp(min(log, 500)) for log in logs) / len(logs)
    return 1 / max(e_value, 1.0)


def net_loss(cases: Counter[Counts]) -> float:
    """How many more samples are wrong now than chance predicts, in standard deviations."""
    mean, variance = _moments((counts.unchanged(), times) for counts, times in cases.items())
    excess = sum(counts.wrong_now * times for counts, times in cases.items()) - mean
    return round(excess, 6) / math.sqrt(variance) if variance else 0.0


def _likelihood_ratio(counts: Counts) -> float:
    unchanged = counts.unchanged()
    most = max(unchanged)
    scale = sum(p * _BROKEN_ODDS ** (most - wrong) for wrong, p in unchanged.items())
    return _BROKEN_ODDS ** (most - counts.wrong_now) / max(scale, 1e-300)


def _moments(terms: Iterable[tuple[Distribution, int]]) -> tuple[float, float]:
    means, variances = [], []
    for term, times in terms:
        mean = sum(value * p for value, p in term.items())
        means.append(times * mean)
        variances.append(times * sum((value - mean) ** 2 * p for value, p in term.items()))
    return math.fsum(means), math.fsum(variances)


def _tail(terms: Sequence[tuple[Distribution, int]], observed: int) -> float:
    """The chance that the sum reaches `observed`, with each term drawn so many times."""
    observed -= sum(times * min(term) for term, times in terms if len(term) == 1)
    terms = [(term, times) for term, times in terms if len(term) > 1]
    mean, variance = _moments(terms)
    spread = math.sqrt(variance)
    if 14 * spread * sum(len(term) * times for term, times in terms) > _EXACT_STEPS:
        return math.erfc((observed - 0.5 - mean) / spread / math.sqrt(2)) / 2
    sums = {0: 1.0}
    for term, times in terms:
        for _ in range(times):
            grown: dict[int, float] = {}
            for value, p in term.items():
                for total, q in sums.items():
                    grown[total + value] = grown.get(total + value, 0.0) + p * q
            sums = {total: q for total, q in grown.items() if q > _NEGLIGIBLE}
    return sum(q for total, q in sums.items() if total >= observed)
