"""What a summary says, worded once for the terminal, Markdown and HTML.

`limit` is how many entries a list may have before the rest are only counted.
"""

import os
from collections import Counter
from collections.abc import Iterator, Sequence

from ..scoring.figures import count, dollars, percent
from ..scoring.patterns import consistently_wrong
from ..scoring.results import CaseResult, VoteResult
from ..scoring.scored import ScoredRun
from ..scoring.totals import Group, Totals, gradable, winner_right
from . import contrasts
from .parts import Item, Line, Part, Section, Table, and_more
from .remarks import remarks
from .text import printable


def sections(scored: ScoredRun, limit: int) -> list[Section]:
    """All but the closing part. Sections with nothing to say are left out."""
    found = [
        Section("", [*group_table(scored, 2 * limit), *remarks(scored, limit)]),
        Section("Accuracy by field", list(field_tables(scored.groups, limit))),
        Section("Wrong cases", list(wrong_cases(scored.run.cases, limit))),
        Section("Errors", list(errors(scored.run.cases, limit))),
    ]
    if scored.baseline and (scored.totals.correct or scored.totals.wrong):
        parts = list(contrasts.baseline(scored.baseline, limit))
        found.append(Section(f"Against the baseline {scored.run.rules.baseline}", parts))
    found += _sweeps(scored, limit) + _comparisons(scored, limit)
    return [section for section in found if section.parts]


def _sweeps(scored: ScoredRun, limit: int) -> list[Section]:
    names = short_names([sweep.group for sweep in scored.sweeps])
    shown = [
        Section(f"Sweep of {names[sweep.group]}", list(contrasts.sweep(sweep)))
        for sweep in scored.sweeps[:limit]
    ]
    return [*shown, Section("", and_more(len(scored.sweeps) - limit, "sweep"))]


def _comparisons(scored: ScoredRun, limit: int) -> list[Section]:
    names = short_names([each.function for each in scored.comparisons])
    shown = [
        Section(
            f"Comparison of {scored.run.rules.compare} in {names[each.function]}",
            list(contrasts.comparison(each, limit)),
        )
        for each in scored.comparisons[:limit]
    ]
    return [*shown, Section("", and_more(len(scored.comparisons) - limit, "comparison"))]


def group_table(scored: ScoredRun, limit: int) -> Iterator[Part]:
    groups = [group for group in scored.groups if _says_something(group.totals)]
    if not groups:
        return
    names = short_names([group.id for group in groups])
    shown = groups if len(groups) <= limit else sorted(groups, key=_worst_first)[:limit]
    rows = [_group_row(names[group.id], group.totals) for group in shown]
    if len(scored.groups) > 1:
        rows.append(_group_row("total", scored.totals))
    yield Table(
        ["group", "cases", "accuracy", "95% range", "pass rate", "agree", "samples", "cost"], rows
    )
    if len(shown) < len(groups):
        yield Line(f"These are the {limit} least accurate of {len(groups):,} groups.")


def short_names(ids: Sequence[str]) -> dict[str, str]:
    """Node ids without their file, unless that is needed to tell them apart."""
    short = {name: name.partition("::")[2] or name for name in ids}
    uses = Counter(short.values())
    return {name: tail if uses[tail] == 1 else name for name, tail in short.items()}


def _says_something(totals: Totals) -> bool:
    spend = totals.spend
    return bool(totals.correct or totals.wrong or spend.samples or spend.replayed)


def _worst_first(group: Group) -> tuple[float, int]:
    return group.totals.accuracy or 0.0, -group.totals.wrong


def _group_row(name: str, totals: Totals) -> list[str]:
    low, high = totals.interval or (None, None)
    spend = totals.spend
    return [
        name,
        f"{totals.cases:,}",
        percent(totals.accuracy),
        f"{percent(low, 0)[:-1]}-{percent(high, 0)}" if totals.interval else "-",
        percent(totals.pass_rate),
        percent(totals.agreement, 0),
        f"{spend.samples + spend.replayed:,}",
        ("~" if spend.estimated and spend.cost_usd else "") + dollars(spend.cost_usd),
    ]


def field_tables(groups: Sequence[Group], limit: int) -> Iterator[Part]:
    names = short_names([group.id for group in groups])
    rates = [
        (rate, f"{names[group.id]}: {field}")
        for group in groups
        for field, rate in group.totals.fields.items()
    ]
    if rates:
        worst = sorted(rates)[:limit]
        yield Table(["field", "accuracy"], [[name, percent(rate)] for rate, name in worst])
        yield from and_more(len(rates) - limit, "field")


def wrong_cases(cases: Sequence[CaseResult], limit: int) -> Iterator[Part]:
    wrong = [case for case in cases if case.outcome == "wrong"]
    wrong.sort(key=lambda case: (case.tolerated, not consistently_wrong(case)))
    for case in wrong[:limit]:
        yield Item(case.id, why_wrong(case), "plain" if case.tolerated else "bad")
    yield from and_more(len(wrong) - limit, "wrong case")


def why_wrong(case: CaseResult) -> list[str]:
    """The tally of the vote that missed its label, or else the last tally and the assertion."""
    missed = [vote for vote in case.votes if gradable(vote) and not winner_right(vote)]
    if missed:
        mark = "consistently wrong: " if consistently_wrong(case) else ""
        return [mark + tally(missed[-1])]
    return [*(tally(vote) for vote in case.votes[-1:]), printable(case.message, 200)]


def tally(vote: VoteResult) -> str:
    """Such as "expected 18, got 20 (3), 18 (2)"."""
    # Long answers, such as code, often start alike: show them from where they differ.
    rivals = [*vote.tally, *([] if vote.label is None else [vote.label])]
    alike = len(os.path.commonprefix(rivals)) if len(set(rivals)) > 1 else 0  # noqa: RUF071

    def brief(answer: str) -> str:
        return printable(f"...{answer[alike - 10 :]}" if alike > 20 else answer, 30)

    counts = [f"{brief(answer)} ({votes})" for answer, votes in vote.tally.items()]
    abstained = Counter(s.abstained for s in vote.samples[: vote.n] if s.abstained)
    if len(counts) > 4:
        counts[3:] = [count(len(counts) - 3, "other")]
    counts += [f"{votes} {reason}" for reason, votes in abstained.items()]
    got = ", ".join(counts) or "nothing"
    if vote.kind == "judge":
        return f"the judge said {got}"
    if vote.winner is None:
        return f"no answer: {got}"
    expected = "" if vote.label is None else f"expected {brief(vote.label)}, "
    if vote.selection != "majority":
        return f"{expected}the scores picked {brief(vote.winner)} from {got}"
    return f"{expected}got {got}{', a tie' if vote.tied else ''}"


def errors(cases: Sequence[CaseResult], limit: int) -> Iterator[Part]:
    failed = [case for case in cases if case.outcome == "error" and not case.stopped]
    for case in failed[:limit]:
        yield Item(case.id, [printable(case.message, 150)], "bad")
    yield from and_more(len(failed) - limit, "error")
