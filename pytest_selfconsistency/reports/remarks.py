"""Sentences that say how to read the figures: a replay, a subset, odd samples."""

from collections.abc import Iterator

from ..scoring.figures import count, dollars, percent
from ..scoring.patterns import all_samples_alike, many_abstentions, voting_gains_little
from ..scoring.scored import ScoredRun
from .parts import Item, Line, Part, and_more
from .text import printable, printable_name

_ABSTENTION_FIXES = {
    "cut off": " Raise max_tokens, or ask for a shorter reply.",
    "unreadable": " Ask for the answer in a fixed form, or pass another extract=.",
}


def remarks(scored: ScoredRun, limit: int) -> Iterator[Part]:
    yield from _coverage(scored)
    yield from _spending(scored)
    yield from _samples(scored)
    notes = list(dict.fromkeys(scored.run.notes))
    yield from (Line(note, "warn") for note in notes[: 2 * limit])
    yield from and_more(len(notes) - 2 * limit, "note")


def _coverage(scored: ScoredRun) -> Iterator[Line]:
    totals, suite = scored.totals, scored.run.suite
    if totals.correct or totals.wrong:
        if totals.pass_rate is not None:
            yield Line("Accuracy is what the vote gets right; pass rate is what one sample does.")
        left_out = [count(totals.errors, "error")] if totals.errors else []
        left_out += [count(totals.skipped, "skipped case")] if totals.skipped else []
        if left_out:
            yield Line(f"Accuracy leaves out {' and '.join(left_out)}.", "warn")
    silent = (c for c in scored.run.cases if c.outcome == "correct" and not c.votes)
    if unvoted := sum(1 for _ in silent):
        yield Line(f"Accuracy includes {count(unvoted, 'case')} that passed with no vote.", "warn")
    if len(suite.selected) < len(suite.known):
        selected = f"{len(suite.selected):,} of {count(len(suite.known), 'case')}"
        yield Line(f"This run is a subset: {selected} selected.", "warn")
    if scored.run.rules.compare and scored.run.cases and not scored.comparisons:
        yield Line(
            f"Nothing to compare: no case has a parameter {scored.run.rules.compare}.", "warn"
        )


def _spending(scored: ScoredRun) -> Iterator[Line]:
    spend = scored.totals.spend
    if spend.replayed and not spend.samples:
        yield Line("This run is a replay: every sample came from recordings.", "warn")
    elif spend.replayed:
        yield Line(f"Samples: {spend.samples:,} fresh, and {spend.replayed:,} from recordings.")
    if any(case.unseen_cost for case in scored.run.cases):
        yield Line(
            "The cost is unknown, as some cases ran code whose calls we cannot see. "
            "Hand that code sc_model.client to have them counted."
        )
    elif spend.cost_usd is None:
        yield Line("The cost is unknown: give dollars a million tokens with --sc-price=IN,OUT.")
    if spend.estimated:
        yield Line("Tokens and cost are an estimate: the service left out some token counts.")
    if spend.judge_cost_usd != 0:
        yield Line(f"The judge's part of the cost: {dollars(spend.judge_cost_usd)}.")


def _samples(scored: ScoredRun) -> Iterator[Part]:
    cases = scored.run.cases
    if all_samples_alike(cases):
        yield Line(
            "Every sample of every case was the same text, so voting changed nothing. "
            "The server may be ignoring the temperature, or caching its replies.",
            "warn",
        )
    elif not scored.sweeps and (flat := [g.id for g in scored.groups if voting_gains_little(g)]):
        where = printable_name(flat[0].partition("::")[2] or flat[0], 50)
        where += f" and {count(len(flat) - 1, 'other group')}" if flat[1:] else ""
        yield Line(
            f"Voting gains little over one sample in {where}, because the errors are "
            "consistent. Work on the prompt, the model or the labels rather than on n."
        )
    if found := many_abstentions(cases):
        reasons = ", ".join(f"{number:,} {why}" for why, number in list(found.reasons.items())[:4])
        fix = _ABSTENTION_FIXES.get(found.example.abstained or "", "")
        yield Line(f"{percent(found.share, 0)} of samples abstained: {reasons}.{fix}", "warn")
        # The answer, or the cut, is at the end of a reply.
        text = " ".join(found.example.text.split())
        ending = printable(text if len(text) <= 140 else f"...{text[-137:]}", 200)
        yield Item(found.case, [ending or "(an empty reply)"], mark="For example,")
