"""How often a vote on n of these samples would be right, over all the ways to pick them."""

import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from .results import SampleResult

Samples = Sequence[SampleResult]


def majority(samples: Samples, ns: Sequence[int]) -> list[float]:
    """Exact. In a random order, each of the tied answers is as likely to come first."""
    right = Counter(s.answer for s in samples if s.answer is not None and s.right)
    wrong = Counter(s.answer for s in samples if s.answer is not None and not s.right)
    wins = _wins(tuple(sorted(right.values())), tuple(sorted(wrong.values())), len(samples))
    return [wins[n] for n in ns]


@lru_cache(maxsize=4096)
def _wins(right: tuple[int, ...], wrong: tuple[int, ...], total: int) -> list[float]:
    """The chance that a right answer wins, for each n from 0 to `total`.

    Subsets are counted by size in a polynomial, packed into one integer with `bits` to a
    coefficient, so that Python's own multiplication does the work.
    """
    bits = total + 1

    def up_to(most: int, available: int) -> int:
        return sum(math.comb(available, k) << bits * k for k in range(min(most, available) + 1))

    abstained = total - sum(right) - sum(wrong)
    by_ties = [0] * (len(right) + len(wrong))
    for index, own in enumerate(right):
        rivals = right[:index] + right[index + 1 :] + wrong
        for votes in range(1, own + 1):
            # ways[t]: subsets in which t rivals tie with it and the others have fewer votes.
            ways = [math.comb(own, votes) * up_to(abstained, abstained) << bits * votes]
            for rival in rivals:
                fewer, equal = up_to(votes - 1, rival), math.comb(rival, votes) << bits * votes
                if equal:
                    pairs = zip([*ways, 0], [0, *ways], strict=True)
                    ways = [same * fewer + one_less * equal for same, one_less in pairs]
                else:
                    ways = [same * fewer for same in ways]
            for ties, packed in enumerate(ways):
                by_ties[ties] += packed
    mask = (1 << bits) - 1
    return [
        sum(
            (packed >> bits * n & mask) / (math.comb(total, n) * (ties + 1))
            for ties, packed in enumerate(by_ties)
        )
        for n in range(total + 1)
    ]


def best_of(samples: Samples, ns: Sequence[int]) -> list[float]:
    """Exact: the best of a subset is in a rank if the subset reaches it and none above it."""
    ranked = sorted((s for s in samples if s.answer is not None), key=_score, reverse=True)
    chances, left = [0.0] * len(ns), len(samples)
    for _, equals in groupby(ranked, key=_score):
        marks = [bool(sample.right) for sample in equals]
        if share := sum(marks) / len(marks):
            for index, n in enumerate(ns):
                ways = math.comb(left, n) - math.comb(left - len(marks), n)
                chances[index] += share * ways / math.comb(len(samples), n)
        left -= len(marks)
    return chances


def _score(sample: SampleResult) -> float:
    return -math.inf if sample.score is None or math.isnan(sample.score) else sample.score


def weighted(samples: Samples, ns: Sequence[int], seed: str, orders: int) -> list[float]:
    """Seeded. The answer whose scores add up to the most wins."""
    marks = {bool(sample.right) for sample in samples}
    if len(marks) == 1:
        return [float(*marks)] * len(ns)
    votes = [(s.answer, s.score or 0.0) for s in samples]
    shares = _mean_wins(samples, _shuffles(votes, seed, orders), ns)
    # One sample needs no estimate, and must read the same as it does under majority.
    return [majority(samples, [1])[0] if n == 1 else s for n, s in zip(ns, shares, strict=True)]


def majority_after_first(
    samples: Samples, ns: Sequence[int], seed: str, orders: int
) -> list[float]:
    """Seeded. Every subset starts with the first sample, as when that one was not sure enough."""
    first, *rest = [(sample.answer, 1.0) for sample in samples]
    return _mean_wins(samples, ([first, *order] for order in _shuffles(rest, seed, orders)), ns)


#: Each sample's answer and weight, in the order in which they vote.
_Order = list[tuple[str | None, float]]


def _shuffles(votes: _Order, seed: str, orders: int) -> Iterator[_Order]:
    generator = random.Random(seed.encode(errors="backslashreplace"))
    return (generator.sample(votes, len(votes)) for _ in range(orders))


def _mean_wins(samples: Samples, orders: Iterator[_Order], ns: Sequence[int]) -> list[float]:
    right = {sample.answer for sample in samples if sample.right}
    wins, tried = dict.fromkeys(ns, 0), 0
    for order in orders:
        tried += 1
        tally: dict[str, float] = {}
        for n, (answer, weight) in enumerate(order, 1):
            if answer is not None:
                tally[answer] = tally.get(answer, 0.0) + weight
            if n in wins and tally:
                # Of equals, max keeps the first, which is the answer that came first.
                wins[n] += max(tally, key=tally.__getitem__) in right
    return [wins[n] / tried for n in ns]
