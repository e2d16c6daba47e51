"""A run beside its baseline: what broke, what was fixed, and whether it is worse."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from .baseline import Baseline, Entry, entries_of, gone
from .chance import Counts, broad_loss, net_loss, sign_test, some_broke
from .figures import count
from .gates import Gate, nothing_scored
from .results import Run
from .totals import function_of, scored_cases

# The share of unchanged runs that each test may fail. Together they make 1%.
_SOME_BROKE = 0.004
_BROAD_LOSS = 0.002
_OUTCOMES = 0.004
#: A test function with no correct case left fails the gate, if it had this many.
_WIPED_OUT = 5


@dataclass(frozen=True)
class Change:
    id: str
    before: Entry
    after: Entry

    @property
    def sampled(self) -> bool:
        return bool(self.before.of and self.after.of)

    @property
    def by_outcome(self) -> bool:
        """Its samples do not tell the whole story. The same rule on both sides keeps it fair."""
        return not self.sampled or self.before.other_checks or self.after.other_checks

    @property
    def size(self) -> float:
        if self.by_outcome:
            return 1.0
        return abs(self.after.right / self.after.of - self.before.right / self.before.of)


@dataclass(frozen=True)
class BaselineComparison:
    #: Cases scored on both sides, with the same label. The rates below are of these alone.
    shared: int
    #: Shared cases whose outcome counts, as their samples have no label or are not all it checks.
    by_outcome: int
    #: Cases that the baseline lacks; `relabelled` of them are there under another label.
    new: int
    new_wrong: int
    relabelled: int
    #: Entries whose case no longer exists, and those whose case was not scored in this run.
    removed: int
    not_run: int
    #: Before and after.
    accuracy: tuple[float, float] | None
    pass_rate: tuple[float, float] | None
    #: The largest change first.
    broke: Sequence[Change]
    fixed: Sequence[Change]
    #: Each distinct change of model or temperature, before and after.
    models: Sequence[tuple[str, str]]
    worse: bool
    #: What shows that it is worse.
    why: str | None
    #: Even the loss of every case could be put down to chance, so any net drop counts as worse.
    too_small: bool


def compare_with_baseline(run: Run, baseline: Baseline) -> BaselineComparison:
    cases = {case.key: case for case in scored_cases(run.cases)}
    shared, new, entries = [], [], entries_of(run)
    for key, case in cases.items():
        entry = entries[key]
        if key in baseline and not entry.relabelled(baseline[key]):
            shared.append(Change(case.id, baseline[key], entry))
        else:
            new.append(case)
    broke, fixed = _flips(shared)
    too_small = not beyond_chance([_collapsed(change) for change in shared])
    why = beyond_chance(shared) or _wiped_out(shared) or _renamed_and_worse(entries, baseline)
    if not why and too_small and len(broke) > len(fixed):
        why = "with too few cases to tell a drop from chance, any drop fails"
    sampled = [change for change in shared if change.sampled]
    models = {(change.before.model, change.after.model) for change in shared}
    removed = len(gone(run, baseline))
    return BaselineComparison(
        shared=len(shared),
        by_outcome=sum(change.by_outcome for change in shared),
        new=len(new),
        new_wrong=sum(case.outcome == "wrong" for case in new),
        relabelled=sum(case.key in baseline for case in new),
        removed=removed,
        not_run=sum(key not in cases for key in baseline) - removed,
        accuracy=_means([(c.before.correct, c.after.correct) for c in shared]),
        pass_rate=_means(
            [(c.before.right / c.before.of, c.after.right / c.after.of) for c in sampled]
        ),
        broke=broke,
        fixed=fixed,
        models=sorted(pair for pair in models if _model_changed(*pair)),
        worse=why is not None,
        why=why,
        too_small=too_small,
    )


def baseline_gate(name: str, run: Run, found: BaselineComparison) -> Gate:
    if not scored_cases(run.cases):
        return Gate(name, False, nothing_scored(run.cases))
    if not found.shared:
        fix = "If tests were renamed or labels changed, save it again with --sc-save-baseline"
        return Gate(name, False, f"{run.rules.baseline} shares no case with this run. {fix}")
    flips = f"of {count(found.shared, 'case')}, {len(found.broke):,} broke"
    flips += f" and {len(found.fixed):,} got fixed"
    if found.worse:
        return Gate(name, False, f"worse than the baseline: {found.why} ({flips})")
    if len(found.broke) > len(found.fixed):
        return Gate(name, True, f"not clearly worse: {flips}, which could be chance")
    return Gate(name, True, f"no sign that it is worse than the baseline: {flips}")


def beyond_chance(changes: Sequence[Change]) -> str | None:
    """What got worse by more than chance explains, if anything did."""
    layers = _independent_layers(changes)
    return next(filter(None, (_worse(layer, len(layers)) for layer in layers)), None)


def _independent_layers(changes: Sequence[Change]) -> list[list[Change]]:
    """Cases with the same samples have the same luck, so each goes to a different layer.

    They must share on both sides: a template that drops its question is a change to catch.
    """
    layers: dict[int, list[Change]] = defaultdict(list)
    placed = Counter[tuple[str, str]]()
    for change in sorted(changes, key=lambda change: change.id):
        twins = (change.before.shares, change.after.shares)
        layers[placed[twins]].append(change)
        placed[twins] += all(twins)
    return list(layers.values())


def _worse(changes: Sequence[Change], layers: int) -> str | None:
    """The layers split the allowance of false alarms between them."""
    counts = Counter(
        Counts(c.before.of - c.before.right, c.before.of, c.after.of - c.after.right, c.after.of)
        for c in changes
        if c.sampled
    )
    loss = net_loss(counts)
    if some_broke(counts) * layers <= _SOME_BROKE and not _made_up_for(counts, loss):
        return "some cases lost far more right samples than chance explains"
    if loss > 0 and broad_loss(counts) * layers <= _BROAD_LOSS:
        return "fewer samples are right across the suite, by more than chance explains"
    broke, fixed = _flips([change for change in changes if change.by_outcome])
    level = _OUTCOMES if counts else _OUTCOMES + _SOME_BROKE + _BROAD_LOSS
    if sign_test(len(broke), len(fixed)) * layers <= level:
        return "more cases broke than chance explains"
    return None


def _made_up_for(counts: Counter[Counts], loss: float) -> bool:
    """Whether gains elsewhere outweigh the broken cases. A little luck elsewhere must not."""
    mirrored = Counter({each.mirrored(): times for each, times in counts.items()})
    return loss <= -1 or (loss <= 0 and some_broke(mirrored) <= _SOME_BROKE)


def _wiped_out(changes: Sequence[Change]) -> str | None:
    """Losing everything never passes, however few the cases or however well others did."""
    before = Counter(function_of(change.id) for change in changes if change.before.correct)
    alive = {function_of(change.id) for change in changes if change.after.correct}
    if before and not alive:
        return "every case that was correct is now wrong"
    lost = [name for name, cases in before.items() if cases >= _WIPED_OUT and name not in alive]
    return f"every case of {min(lost)} is now wrong" if lost else None


def _renamed_and_worse(entries: Baseline, baseline: Baseline) -> str | None:
    """A prompt that is a test parameter is in each case's id, so editing it renames them all."""
    sides: dict[str, tuple[list[bool], list[bool]]] = defaultdict(lambda: ([], []))
    for side, cases in enumerate((baseline, entries)):
        for key, entry in cases.items():
            sides[function_of(key)][side].append(entry.correct)
    compared = {function_of(key) for key in entries if key in baseline}
    for name, (before, now) in sorted(sides.items()):
        if name not in compared and before and now and fmean(now) < fmean(before):
            return (
                f"{name} is less accurate, and shares no case with it. Keep case ids the same "
                "when a prompt changes, with `ids=`, or save the baseline again"
            )
    return None


def _collapsed(change: Change) -> Change:
    return replace(change, after=replace(change.after, correct=False, right=0))


def _flips(changes: Sequence[Change]) -> tuple[list[Change], list[Change]]:
    flipped = [change for change in changes if change.before.correct != change.after.correct]
    flipped.sort(key=lambda change: (-change.size, change.id))
    return [c for c in flipped if c.before.correct], [c for c in flipped if c.after.correct]


def _means(pairs: Sequence[tuple[float, float]]) -> tuple[float, float] | None:
    return (fmean(a for a, _ in pairs), fmean(b for _, b in pairs)) if pairs else None


def _model_changed(before: str, after: str) -> bool:
    """A case that fails early never reaches its later models, which is no change."""
    old, new = before.split(", "), after.split(", ")
    return bool(before and after) and any(a != b for a, b in zip(old, new, strict=False))
