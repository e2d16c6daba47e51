"""Adding cases up: counts, accuracy, pass rate, agreement and spend."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from statistics import fmean
from typing import TypeVar

from ..sampling.spend import Spend
from .results import CaseResult, Run, VoteResult

_Key = TypeVar("_Key", bound=Hashable)
Z_95 = 1.959964


@dataclass(frozen=True)
class Totals:
    cases: int
    correct: int
    wrong: int
    errors: int
    skipped: int
    accuracy: float | None
    #: The 95% interval of the accuracy.
    interval: tuple[float, float] | None
    pass_rate: float | None
    agreement: float | None
    #: With `answers.fields`: the share of votes whose winner had each field right.
    fields: Mapping[str, float]
    spend: Spend


@dataclass(frozen=True)
class Group:
    id: str
    totals: Totals
    cases: Sequence[CaseResult]


def grouped(
    cases: Iterable[CaseResult], key: Callable[[CaseResult], _Key]
) -> dict[_Key, list[CaseResult]]:
    found = defaultdict(list)
    for case in cases:
        found[key(case)].append(case)
    return dict(found)


def function_of(case_id: str) -> str:
    """A case's id or key without its parameters. The file's name may hold a bracket too."""
    file, colons, name = case_id.partition("::")
    return file + colons + name.partition("[")[0]


def scored_cases(cases: Iterable[CaseResult]) -> list[CaseResult]:
    """Those that count: an error or a skip says nothing about the model."""
    return [case for case in cases if case.outcome in ("correct", "wrong")]


def own_votes(case: CaseResult) -> list[VoteResult]:
    """The votes of the model under test, not of its judges."""
    return [vote for vote in case.votes if vote.kind != "judge"]


def gradable(vote: VoteResult) -> bool:
    """Whether its samples are known to be right or wrong. If all abstained, no label is needed."""
    return bool(vote.samples) and (vote.label is not None or vote.winner is None)


def winner_right(vote: VoteResult) -> bool:
    return any(sample.right for sample in vote.samples if sample.answer == vote.winner)


def pass_rates(group: Iterable[CaseResult]) -> dict[str, Fraction]:
    """What one sample gets right, by case id, for the cases of one group where that is known."""
    cases = scored_cases(group)
    if all(vote.label is None for case in cases for vote in own_votes(case)):
        return {}
    rates = {}
    for case in cases:
        drawn = [vote.samples[: vote.always_drawn] for vote in own_votes(case) if gradable(vote)]
        shares = [Fraction(sum(bool(s.right) for s in some), len(some)) for some in drawn if some]
        if (rate := exact_mean(shares)) is not None:
            rates[case.id] = rate
    return rates


def exact_mean(shares: Sequence[Fraction]) -> Fraction | None:
    return sum(shares, Fraction()) / len(shares) if shares else None


def add_up(run: Run) -> tuple[Totals, list[Group]]:
    """The whole run, and each group, even one that spent money but finished no case."""
    members = grouped(run.cases, lambda case: case.group)
    groups, all_rates = [], []
    for name in {**members, **run.spend}:
        cases = members.get(name, [])
        rates = list(pass_rates(cases).values())
        spend = run.spend.get(name, Spend())
        if any(case.unseen_cost for case in cases):
            spend = replace(spend, cost_usd=None)
        groups.append(Group(name, _totals(cases, rates, spend), cases))
        all_rates += rates
    spend = sum((group.totals.spend for group in groups), Spend())
    return _totals(run.cases, all_rates, spend), groups


def _totals(cases: Sequence[CaseResult], rates: Sequence[Fraction], spend: Spend) -> Totals:
    outcomes = Counter(case.outcome for case in cases)
    correct, judged = outcomes["correct"], outcomes["correct"] + outcomes["wrong"]
    votes = [vote for case in scored_cases(cases) for vote in own_votes(case)]
    pass_rate = exact_mean(rates)
    return Totals(
        cases=len(cases),
        correct=correct,
        wrong=outcomes["wrong"],
        errors=outcomes["error"],
        skipped=outcomes["skipped"],
        accuracy=correct / judged if judged else None,
        interval=_wilson(correct, judged) if judged else None,
        pass_rate=None if pass_rate is None else float(pass_rate),
        agreement=fmean(vote.agreement for vote in votes) if votes else None,
        fields=_field_accuracy(votes),
        spend=spend,
    )


def _wilson(right: int, total: int) -> tuple[float, float]:
    centre = (right + Z_95**2 / 2) / (total + Z_95**2)
    reach = Z_95 * math.sqrt(right * (total - right) / total + Z_95**2 / 4) / (total + Z_95**2)
    return (centre - reach if right else 0.0, centre + reach if right < total else 1.0)


def _field_accuracy(votes: Iterable[VoteResult]) -> dict[str, float]:
    marks = defaultdict(list)
    for vote in votes:
        for name, right in (vote.fields or {}).items():
            marks[name].append(right)
    return {name: fmean(rights) for name, rights in marks.items()}
