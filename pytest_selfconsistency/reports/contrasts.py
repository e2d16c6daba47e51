"""What a summary says about a baseline, a sweep and a comparison."""

from collections.abc import Iterator

from ..scoring.baseline import Entry
from ..scoring.compare import Comparison
from ..scoring.figures import count, dollars, percent
from ..scoring.regression import BaselineComparison, Change
from ..scoring.sweep import Sweep, SweepRow
from .parts import Line, Part, Table, and_more


def baseline(found: BaselineComparison, limit: int) -> Iterator[Part]:
    rates = {"accuracy": found.accuracy, "pass rate": found.pass_rate}
    rows = [[name, *map(percent, pair)] for name, pair in rates.items() if pair]
    if rows:
        yield Table([f"on {count(found.shared, 'shared case')}", "before", "now"], rows)
    for before, after in found.models[:limit]:
        yield Line(f"The model changed from {before} to {after}.", "warn")
    for word, changes in (("broke", found.broke), ("got fixed", found.fixed)):
        if changes:
            title = f"{count(len(changes), 'case')} {word}"
            yield Table([title, "before", "now"], [_change(each) for each in changes[:limit]])
            yield from and_more(len(changes) - limit, "case")
    yield from _not_compared(found)
    if found.shared and found.too_small:
        yield Line(
            "This suite is too small to tell a regression from chance, even if every case broke. "
            "So any drop fails, and may be a false alarm. Add cases that the model can get right.",
            "warn",
        )
    elif found.by_outcome:
        yield Line(
            f"For {count(found.by_outcome, 'case')}, part or all of the evidence is only pass or "
            "fail. That shows a regression only when about 8 more of them break than get fixed."
        )


def _change(change: Change) -> list[str]:
    def side(entry: Entry) -> str:
        if change.by_outcome:
            return "correct" if entry.correct else "wrong"
        return f"{entry.right}/{entry.of} right"

    return [change.id.partition("::")[2] or change.id, side(change.before), side(change.after)]


def _not_compared(found: BaselineComparison) -> Iterator[Line]:
    if found.new:
        kinds = [f"{found.new_wrong:,} wrong"] if found.new_wrong else []
        kinds += [f"{found.relabelled:,} with a changed label"] if found.relabelled else []
        which = f" ({', '.join(kinds)})" if kinds else ""
        text = f"Not judged until the baseline is saved again: {count(found.new, 'new case')}"
        yield Line(f"{text}{which}.", "warn" if found.new_wrong else "plain")
    absent = [f"{count(found.removed, 'case')} removed from the suite"] if found.removed else []
    absent += [f"{count(found.not_run, 'case')} not scored in this run"] if found.not_run else []
    if absent:
        yield Line(f"Only in the baseline: {', and '.join(absent)}.")


def sweep(found: Sweep) -> Iterator[Part]:
    if found.rows:
        last = found.rows[-1]
        headers = [f"on {count(found.cases, 'case')}", "accuracy", "cost"]
        if last.best_of is not None or last.confidence is not None:
            headers[1] = "majority"
        headers += ["best-of", "weighted"] if last.best_of is not None else []
        headers += ["confidence", "its cost"] if last.confidence is not None else []
        yield Table(headers, [_sweep_row(row, last) for row in found.rows])
    if found.partial:
        yield Line("This covers each case's first labelled vote, not its other votes.")
    yield Line(found.advice.text, "good" if found.advice.kind == "vote" else "plain")


def _sweep_row(row: SweepRow, last: SweepRow) -> list[str]:
    name = "greedy" if row.greedy else "one sample" if row.n == 1 else f"n={row.n}"
    cells = [name, percent(row.accuracy), dollars(row.cost_usd)]
    if last.best_of is not None:
        cells += [percent(row.best_of), percent(row.weighted)]
    if last.confidence is not None:
        cells += [percent(row.confidence), "-" if row.greedy else dollars(row.confidence_cost_usd)]
    return cells


def comparison(found: Comparison, limit: int) -> Iterator[Part]:
    if found.cases:
        rows = [
            [
                variant.name,
                percent(variant.accuracy),
                *("-" if n is None else f"{n:,}" for n in (variant.wins, variant.losses)),
                dollars(variant.cost_usd),
                "-" if variant.seconds is None else f"{variant.seconds:.2f} s",
            ]
            for variant in found.variants[:limit]
        ]
        title = f"on {count(found.cases, 'case')}"
        yield Table([title, "accuracy", "wins", "losses", "cost", "latency"], rows)
        yield from and_more(len(found.variants) - limit, "value")
        if len(found.variants) > 1:
            yield Line("Wins and losses are cases, against the first row.")
    yield Line(found.verdict, "good" if found.winner else "plain")
