"""Gates on a threshold: the run's accuracy, and each marker's accuracy and pass rate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from .figures import count, percent
from .results import CaseResult, Run
from .totals import Group, exact_mean, grouped, pass_rates, scored_cases


@dataclass(frozen=True)
class Gate:
    name: str
    passed: bool
    detail: str


def applies(run: Run, rule: str) -> bool:
    """Whether this run is to be judged by the field of `Rules` with that name."""
    if getattr(run.rules, rule) is None or run.rules.defer_gates:
        return False
    return bool(run.cases or run.suite.selected) or rule not in run.rules.from_ini


def threshold_gates(run: Run, groups: Sequence[Group]) -> Iterator[Gate]:
    if run.rules.defer_gates:
        return
    if run.rules.min_accuracy is not None and applies(run, "min_accuracy"):
        yield _accuracy_gate("--sc-min-accuracy", run.cases, run.rules.min_accuracy)
    for group in groups:
        for bar, cases in grouped(group.cases, lambda case: case.min_accuracy).items():
            if bar is not None:
                yield _accuracy_gate(f"min_accuracy of {group.id}", cases, bar)
        rates = pass_rates(group.cases)
        for bar, cases in grouped(group.cases, lambda case: case.min_pass_rate).items():
            if bar is not None:
                known = [rates[case.id] for case in cases if case.id in rates]
                yield _pass_rate_gate(f"min_pass_rate of {group.id}", cases, known, bar)


def nothing_scored(cases: Sequence[CaseResult]) -> str:
    """Why a gate has nothing to judge."""
    if not cases:
        return "no case ran"
    if all(case.outcome == "skipped" for case in cases):
        return "every case was skipped"
    return "no case was scored, because of errors"


def _accuracy_gate(name: str, cases: Sequence[CaseResult], bar: float) -> Gate:
    scored = scored_cases(cases)
    if not scored:
        return Gate(name, False, nothing_scored(cases))
    correct = sum(case.outcome == "correct" for case in scored)
    passed, words = _measure(Fraction(correct, len(scored)), bar)
    return Gate(name, passed, f"accuracy {words} ({correct:,} of {len(scored):,} correct)")


def _pass_rate_gate(
    name: str, cases: Sequence[CaseResult], rates: Sequence[Fraction], bar: float
) -> Gate:
    scored = scored_cases(cases)
    if not scored:
        return Gate(name, False, nothing_scored(cases))
    if (rate := exact_mean(rates)) is None:
        fix = "compare the vote itself with one, as in `assert vote == expected`"
        return Gate(name, False, f"the pass rate is unknown, as no label was seen: {fix}")
    passed, words = _measure(rate, bar)
    detail = f"pass rate {words}"
    if unlabelled := len(scored) - len(rates):
        detail += f", not counting {count(unlabelled, 'case')} with no label"
    return Gate(name, passed, detail)


def _measure(rate: Fraction, bar: float) -> tuple[bool, str]:
    # The float 0.87 is a hair off 87/100, and 5/6 off five sixths: recover what was meant.
    meant = Fraction(bar).limit_denominator(10**7)
    if float(meant) != bar:
        meant = Fraction(repr(bar))
    if rate >= meant:
        return True, f"{percent(rate)} meets {percent(meant)}"
    places = next((p for p in range(1, 9) if percent(rate, p) != percent(meant, p)), 9)
    return False, f"{percent(rate, places)} is below {percent(meant, places)}"
