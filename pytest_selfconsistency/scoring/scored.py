"""A run with its verdict: all that a report shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .baseline import Baseline
from .compare import Comparison, comparisons
from .figures import count
from .gates import Gate, threshold_gates
from .regression import BaselineComparison, baseline_gate, compare_with_baseline
from .results import Run
from .sweep import Sweep, sweeps
from .totals import Group, Totals, add_up


@dataclass(frozen=True)
class ScoredRun:
    run: Run
    totals: Totals
    groups: Sequence[Group]
    gates: Sequence[Gate]
    baseline: BaselineComparison | None = None
    sweeps: Sequence[Sweep] = ()
    comparisons: Sequence[Comparison] = ()

    @property
    def failures(self) -> list[str]:
        """Each reason that the run fails, in a few words."""
        run = self.run
        wrong = sum(case.outcome == "wrong" and not case.tolerated for case in run.cases)
        failed = sum(not gate.passed for gate in self.gates)
        reasons = []
        if run.incomplete:
            reasons.append(f"the run is incomplete ({run.incomplete})")
        if self.totals.errors:
            reasons.append(count(self.totals.errors, "error"))
        if wrong:
            reasons.append(f"{count(wrong, 'wrong case')} that no gate covers")
        if failed:
            reasons.append(f"{count(failed, 'gate')} failed")
        if run.pytest_failed and not (run.incomplete or self.totals.errors or wrong):
            reasons.append("pytest failed for a reason other than these cases")
        return reasons

    @property
    def passed(self) -> bool:
        return not self.failures


def score(run: Run, baseline: Baseline | str | None = None) -> ScoredRun:
    """`baseline` is the one to gate against, or the reason that it could not be loaded."""
    if not run.incomplete and (lost := set(run.suite.selected) - {case.id for case in run.cases}):
        run = replace(run, incomplete=f"{count(len(lost), 'selected case')} gave no result")
    totals, groups = add_up(run)
    gates = list(threshold_gates(run, groups))
    found = None
    if isinstance(baseline, str):
        gates.append(Gate("--sc-baseline", False, baseline))
    elif baseline is not None:
        found = compare_with_baseline(run, baseline)
        gates.append(baseline_gate("--sc-baseline", run, found))
    if run.incomplete:
        gates = [Gate(gate.name, False, "the run is incomplete") for gate in gates]
    return ScoredRun(
        run, totals, groups, gates, found, sweeps(groups, run.rules.sweep), comparisons(run.cases)
    )
