"""A baseline: how each case did in a run that the user accepts."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from .results import CaseResult, Run, VoteResult
from .totals import function_of, gradable, own_votes, scored_cases, winner_right

_LONGEST_LABEL = 40


@dataclass(frozen=True)
class Entry:
    """How one case did."""

    correct: bool
    #: Right samples, out of those always drawn. 0 of 0 where its samples could not be graded.
    right: int = 0
    of: int = 0
    #: The outcome rests on more than those samples: on a later vote, a judge or another assertion.
    other_checks: bool = False
    #: One for each vote; None where no label was seen.
    labels: Sequence[str | None] = ()
    #: Such as "gpt-4o-mini at temperature 0.7".
    model: str = ""
    #: Where several cases had the same samples: the first of their keys.
    shares: str = ""

    def relabelled(self, other: "Entry") -> bool:
        """A vote that was never reached, or in which all abstained, shows no label: no change."""
        pairs = zip(self.labels, other.labels, strict=False)
        return any(None not in pair and pair[0] != pair[1] for pair in pairs)


#: By `CaseResult.key`.
Baseline = Mapping[str, Entry]


def entries_of(run: Run) -> dict[str, Entry]:
    cases = sorted(scored_cases(run.cases), key=lambda case: case.key)
    entries = {case.key: entry_of(case) for case in cases}
    sharers = defaultdict(list)
    for case in cases:
        if case.votes and case.votes[0].request:
            sharers[case.votes[0].request].append(case.key)
    for keys in sharers.values():
        if len(keys) > 1:
            entries |= {key: replace(entries[key], shares=keys[0]) for key in keys}
    return entries


def entry_of(case: CaseResult) -> Entry:
    correct = case.outcome == "correct"
    votes = own_votes(case)
    labels = [_short(vote.label) for vote in votes]
    while labels and labels[-1] is None:
        labels.pop()
    model = ", ".join(dict.fromkeys(_model(vote) for vote in case.votes if vote.model))
    # A later vote's prompt may hold an earlier answer. Its samples would then rise and fall
    # together by chance, which looks just like a regression.
    if not votes or not gradable(first := votes[0]):
        return Entry(correct, labels=tuple(labels), model=model)
    marks = [s.right for s in first.samples[: first.always_drawn] if s.right is not None]
    other_checks = (
        len(case.votes) > 1 or first.selection != "majority" or correct != winner_right(first)
    )
    return Entry(correct, sum(marks), len(marks), other_checks, tuple(labels), model)


def gone(run: Run, baseline: Baseline) -> set[str]:
    """The keys of cases that certainly no longer exist.

    Only a case with a result shows its key, so all of its function's cases must have one.
    """
    with_result = {case.id for case in run.cases}
    seen_whole = {function_of(case.id) for case in scored_cases(run.cases)}
    seen_whole &= {function_of(name) for name in run.suite.known}
    seen_whole -= {function_of(name) for name in run.suite.known if name not in with_result}
    keys = {case.key for case in run.cases}
    return {key for key in baseline if key not in keys and function_of(key) in seen_whole}


def updated(baseline: Baseline, run: Run) -> Baseline:
    """The run's scored cases, and the old entries of all others that may still exist."""
    dropped = gone(run, baseline)
    kept = {key: entry for key, entry in baseline.items() if key not in dropped}
    return kept | entries_of(run)


def _short(label: str | None) -> str | None:
    if label is None or len(label) <= _LONGEST_LABEL:
        return label
    digest = hashlib.sha256(label.encode(errors="backslashreplace")).hexdigest()
    return f"{label[: _LONGEST_LABEL - 13]}#{digest[:12]}"


def _model(vote: VoteResult) -> str:
    role = "judge " if vote.kind == "judge" else ""
    warmth = "" if vote.temperature is None else f" at temperature {vote.temperature:g}"
    return f"{role}{vote.model}{warmth}"
