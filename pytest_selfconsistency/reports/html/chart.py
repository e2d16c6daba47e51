"""Accuracy and cost against n, as inline SVG.

Positions are percentages, with no viewBox, so the plot fits any width and its text keeps its size.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ...scoring.figures import dollars, percent
from ...scoring.sweep import Sweep, SweepRow
from ..outline import short_names
from ..parts import and_more
from .axes import Axis, accuracy_axis, cost_axis
from .markup import escaped, parts

#: As many as report.css has, and the eye can tell apart.
_COLOURS = 10
#: In percent of the width: where greedy stands, and the room that a label needs on a phone.
_GREEDY_X = 6
_LABEL_ROOM = 7


@dataclass(frozen=True)
class _Plot:
    ns: Sequence[int]
    greedy: bool
    accuracy: Axis
    #: None when no cost is known.
    cost: Axis | None

    def x(self, n: int) -> float:
        start = 20 if self.greedy else 4
        if len(self.ns) == 1:
            return 50
        return start + (96 - start) * (n - self.ns[0]) / (self.ns[-1] - self.ns[0])


def chart(sweeps: Sequence[Sweep]) -> Iterator[str]:
    swept = [sweep for sweep in sweeps if sweep.rows]
    if not swept:
        return
    shown = swept[:_COLOURS]
    names = short_names([sweep.group for sweep in sweeps])
    plot = _plot([row for sweep in shown for row in sweep.rows])
    yield '<section class="chart"><h2>Accuracy and cost at each n</h2>\n<div class="plot">'
    yield '<svg role="img" aria-label="Accuracy and cost at each n. The tables below hold them.">\n'
    yield from _frame(plot)
    for colour, sweep in enumerate(shown):
        yield f'<g class="series colour-{colour}">\n'
        yield from _series(plot, sweep.rows, names[sweep.group], labelled=len(shown) == 1)
        yield "</g>\n"
    yield '</svg></div>\n<ul class="legend">'
    for colour, sweep in enumerate(shown):
        unknown = " (cost unknown)" if any(row.cost_usd is None for row in sweep.rows) else ""
        name = escaped(names[sweep.group])
        yield f'<li><i class="swatch colour-{colour}"></i>{name}{unknown}</li>'
    yield '<li><i class="solid"></i>accuracy</li>'
    if plot.greedy:
        yield '<li><i class="dotted"></i>greedy accuracy</li>'
    if plot.cost:
        yield '<li><i class="dashed"></i>cost of one run</li>'
    yield "</ul>\n"
    yield from parts(and_more(len(swept) - len(shown), "group"))
    yield "</section>\n"


def _plot(rows: Sequence[SweepRow]) -> _Plot:
    accuracy = accuracy_axis([row.accuracy for row in rows])
    costs = [row.cost_usd for row in rows if row.cost_usd is not None]
    return _Plot(
        ns=sorted({row.n for row in rows}),
        greedy=any(row.greedy for row in rows),
        accuracy=accuracy,
        cost=cost_axis(costs, accuracy.steps) if costs else None,
    )


def _frame(plot: _Plot) -> Iterator[str]:
    yield _text("left title", 0, 0, "accuracy")
    for tick in plot.accuracy.ticks:
        y = plot.accuracy.y(tick)
        yield _line("grid", (0, y), (100, y)) + _text("left", 0, y, f"{tick:.0f}%")
    if plot.cost:
        yield _text("right title", 100, 0, "cost")
        for tick in plot.cost.ticks:
            yield _text("right", 100, plot.cost.y(tick), dollars(tick))
    if plot.greedy:
        yield _text("below", _GREEDY_X, 100, "greedy")
    for n in _spaced(plot):
        yield _text("below", plot.x(n), 100, str(n))
    yield _text("below title", 50, 100, "samples a vote (n)")


def _spaced(plot: _Plot) -> list[int]:
    """The values of n whose labels do not run into each other."""
    kept = [plot.ns[0]]
    for n in plot.ns[1:]:
        if plot.x(n) - plot.x(kept[-1]) >= _LABEL_ROOM:
            kept.append(n)
    return kept


def _series(plot: _Plot, rows: Sequence[SweepRow], name: str, labelled: bool) -> Iterator[str]:
    def x(row: SweepRow) -> float:
        return _GREEDY_X if row.greedy else plot.x(row.n)

    if plot.cost:
        costs = [(row, plot.cost.y(row.cost_usd)) for row in rows if row.cost_usd is not None]
        yield from _trace("cost", [(row, x(row), y) for row, y in costs], name)
    points = [(row, x(row), plot.accuracy.y(100 * row.accuracy)) for row in rows]
    for row, at, y in points:
        if row.greedy:  # The level that voting has to beat.
            yield _line("level", (at, y), (100, y))
        if labelled and (row.greedy or row.n in _spaced(plot)):
            yield _text("value", at, y, percent(row.accuracy))
    yield from _trace("accuracy", points, name)


def _trace(kind: str, points: Sequence[tuple[SweepRow, float, float]], name: str) -> Iterator[str]:
    for start, end in pairwise((x, y) for row, x, y in points if not row.greedy):
        yield _line(kind, start, end)
    for row, x, y in points:
        where = "greedy" if row.greedy else f"n={row.n}"
        tip = f"{name}, {where}: {percent(row.accuracy)}, cost {dollars(row.cost_usd)}"
        yield (
            f'<circle class="{kind}" cx="{x:.2f}%" cy="{y:.2f}%" r="4">'
            f"<title>{escaped(tip)}</title></circle>\n"
        )


def _line(kind: str, start: tuple[float, float], end: tuple[float, float]) -> str:
    (x1, y1), (x2, y2) = start, end
    return f'<line class="{kind}" x1="{x1:.2f}%" y1="{y1:.2f}%" x2="{x2:.2f}%" y2="{y2:.2f}%"/>\n'


def _text(kind: str, x: float, y: float, text: str) -> str:
    return f'<text class="{kind}" x="{x:.2f}%" y="{y:.2f}%">{escaped(text)}</text>\n'
