"""The end of a summary: what stopped the run, the gates, and the verdict."""

from collections import Counter
from collections.abc import Iterator

from ..scoring.figures import count
from ..scoring.scored import ScoredRun
from .parts import Item, Line, Message, Part, and_more


def stops(scored: ScoredRun) -> Iterator[Part]:
    """Each error that many cases share, once."""
    messages = Counter(case.message for case in scored.run.cases if case.stopped)
    for message, cases in messages.items():
        yield Line(f"{count(cases, 'case')} stopped:", "bad")
        yield Message(message)


def gates(scored: ScoredRun, limit: int) -> Iterator[Part]:
    failed = [gate for gate in scored.gates if not gate.passed]
    passed = [gate for gate in scored.gates if gate.passed]
    if scored.run.incomplete and len(failed) > 1:
        yield Line(f"None of the {len(failed):,} gates can pass: the run is incomplete.", "bad")
        return
    for gate in passed[:limit]:
        yield Item(gate.name, [gate.detail], "good", "Gate passed:")
    yield from and_more(len(passed) - limit, "passed gate")
    for gate in failed[:limit]:
        yield Item(gate.name, [gate.detail], "bad", "Gate FAILED:")
    yield from and_more(len(failed) - limit, "failed gate")


def headline(scored: ScoredRun) -> Line:
    """The verdict, and why."""
    if failures := scored.failures:
        ungated = not scored.gates and scored.totals.wrong and not scored.run.incomplete
        hint = " To allow for some, set min_accuracy or save a baseline." if ungated else ""
        return Line(f"FAILED: {'; '.join(failures)}.{hint}", "bad")
    totals = scored.totals
    judged = totals.correct + totals.wrong
    result = f"{totals.correct:,} of {count(judged, 'case')} correct"
    if not judged:
        result = "no case was scored"
    if scored.run.rules.defer_gates:
        return Line(f"Shard done: {result}. Gates are left to the merge.")
    return Line(f"PASSED: {result}.", "good" if judged else "warn")
