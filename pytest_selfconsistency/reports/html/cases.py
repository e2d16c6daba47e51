"""The cases, worst first, as the JSON that report.js draws."""

import json
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from ...scoring.figures import count, dollars, percent
from ...scoring.patterns import consistently_wrong
from ...scoring.results import CaseResult, SampleResult, VoteResult
from ...scoring.scored import ScoredRun
from ..outline import short_names, tally, why_wrong
from ..text import printable
from .markup import excerpt


@dataclass(frozen=True)
class _Detail:
    """How much of a case is kept, until the cases so far take up `until` bytes."""

    until: float
    characters: int
    votes: int
    answers: int
    replies_each: int


_DETAILS = (
    _Detail(until=10e6, characters=20_000, votes=50, answers=50, replies_each=100),
    _Detail(until=20e6, characters=600, votes=3, answers=5, replies_each=1),
    _Detail(until=float("inf"), characters=200, votes=1, answers=5, replies_each=0),
)
_KINDS = {
    "prompt": "Vote",
    "function": "Vote on a function",
    "judge": "The judge's vote",
    "repeat": "Repeats of the test",
}


def cases_json(scored: ScoredRun) -> Iterator[str]:
    """Safe inside a script element. The worst cases get the most room."""
    broke = {change.id for change in scored.baseline.broke} if scored.baseline else set()
    names = short_names([case.id for case in scored.run.cases])
    used = 0
    yield "["
    for case in sorted(scored.run.cases, key=lambda case: _worst_first(case, broke)):
        # One that is nearly full is not tried, or every later case would be drafted in vain.
        for detail in (each for each in _DETAILS if used < 0.9 * each.until):
            plain = _case(case, names[case.id], case.id in broke, detail)
            text = json.dumps(plain, ensure_ascii=False, separators=(",", ":"))
            text = text.replace("<", r"\u003c")
            if used + (size := len(text.encode())) <= detail.until:
                break
        yield f",\n{text}" if used else text
        used += size
    yield "]"


def _worst_first(case: CaseResult, broke: Container[str]) -> tuple[int, bool, bool, float]:
    if case.outcome == "wrong":
        rank = 2 if case.tolerated else 1
    elif case.outcome == "error":
        rank = 3 if case.stopped else 0  # Those stopped are all alike, and the verdict says why.
    else:
        rank = 4 if case.outcome == "correct" else 5
    agreement = min((vote.agreement for vote in case.votes), default=1.0)
    return rank, case.id not in broke, not consistently_wrong(case), agreement


def _case(case: CaseResult, name: str, broke: bool, detail: _Detail) -> dict[str, Any]:
    # A test ends at the vote that fails it, so the last ones say the most.
    votes = case.votes[-detail.votes :]
    return {
        "id": excerpt(case.id, 400),
        "name": excerpt(name, 200),
        "outcome": case.outcome,
        "gist": ("broke since the baseline; " if broke else "") + excerpt(_gist(case), 400),
        "message": excerpt(case.message, detail.characters),
        "note": _left_out(len(case.votes) - len(votes), "earlier vote"),
        "votes": [_vote(vote, detail) for vote in votes],
    }


def _gist(case: CaseResult) -> str:
    if case.outcome == "wrong":
        return "; ".join(filter(None, why_wrong(case)))
    if case.outcome == "correct" and case.votes:
        return tally(case.votes[-1])
    return printable(case.message, 150)


def _vote(vote: VoteResult, detail: _Detail) -> dict[str, Any]:
    samples = {f"#{at + 1}": sample for at, sample in enumerate(vote.samples)}
    spare = set(islice(samples, vote.n, None))
    if vote.greedy:
        samples["greedy"] = vote.greedy
    by_answer: dict[str | None, list[str]] = {answer: [] for answer in vote.tally}
    for name, sample in samples.items():
        by_answer.setdefault(sample.answer, []).append(name)
    kept = [names[: detail.replies_each] for names in islice(by_answer.values(), detail.answers)]
    replies = [
        _reply(name, samples[name], name in spare, detail) | {"open": name == names[0]}
        for names in kept
        for name in names
    ]
    return {
        "title": _KINDS[vote.kind],
        "facts": excerpt(" · ".join(_facts(vote)), 400),
        "prompt": excerpt(vote.prompt, detail.characters),
        "tally": _bars(vote, detail),
        "replies": replies,
        "note": _left_out(len(samples) - len(replies), "sample"),
    }


def _facts(vote: VoteResult) -> Iterator[str]:
    if vote.model:
        yield vote.model
    if vote.temperature is not None:
        yield f"temperature {vote.temperature:g}"
    if vote.label is not None:
        yield f"expected {printable(vote.label, 100)}"
    if vote.selection != "majority" and vote.winner is not None:
        yield f"{vote.selection.replace('_', '-')} chose {printable(vote.winner, 30)}"
    if vote.confidence is not None and vote.probability is not None:
        yield f"first sample {percent(vote.probability)} sure, bar {percent(vote.confidence, 0)}"
    if wrong := [name for name, right in (vote.fields or {}).items() if not right]:
        yield f"wrong fields: {', '.join(wrong)}"
    yield f"{percent(vote.agreement, 0)} agree"
    yield f"cost {dollars(vote.cost_usd)}"


def _bars(vote: VoteResult, detail: _Detail) -> list[Sequence[object]]:
    """Each is an answer, its votes, the samples that voted, and whether it is right."""
    voters = vote.samples[: vote.n]
    right = {sample.answer: sample.right for sample in voters}
    bars: list[Sequence[object]] = [
        (excerpt(answer, detail.characters), votes, len(voters), right.get(answer))
        for answer, votes in islice(vote.tally.items(), detail.answers)
    ]
    if others := list(vote.tally.values())[detail.answers :]:
        bars.append((f"({count(len(others), 'other')})", sum(others), len(voters), None))
    if abstained := sum(sample.answer is None for sample in voters):
        bars.append(("(abstained)", abstained, len(voters), None))
    return bars


def _reply(name: str, sample: SampleResult, spare: bool, detail: _Detail) -> dict[str, Any]:
    answer = f"abstained: {sample.abstained}" if sample.answer is None else sample.answer
    about = [name]
    about += [] if sample.score is None else [f"score {sample.score:.4g}"]
    about += ["did not vote"] if spare else []
    return {
        "answer": printable(answer, 80),
        "right": sample.right,
        "about": " · ".join(about),
        "text": excerpt(sample.text, detail.characters),
    }


def _left_out(number: int, noun: str) -> str:
    return f"{count(number, noun)} left out for size: see --sc-json." if number else ""
