"""The JSON report: the verdict for other tools to read, and the whole run for `merge`."""

import json
import math
import secrets
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from ..scoring.scored import ScoredRun
from ..scoring.totals import Totals

SCHEMA = 1


def render(scored: ScoredRun) -> Iterator[str]:
    """A line for each field and each case, so that a large run is never one string."""
    run = scored.run
    fields = {
        "schema": SCHEMA,
        "passed": scored.passed,
        "failures": scored.failures,
        "totals": _totals(scored.totals),
        "groups": [{"id": group.id, **_totals(group.totals)} for group in scored.groups],
        "gates": [vars(gate) for gate in scored.gates],
        "baseline": scored.baseline and asdict(scored.baseline),
        "sweep": [vars(row) for sweep in scored.sweeps for row in sweep.rows],
        "advice": [{"group": s.group, "cases": s.cases, **vars(s.advice)} for s in scored.sweeps],
        "comparisons": [asdict(comparison) for comparison in scored.comparisons],
        # Two empty shards are alike in all else; this tells them from one shard given twice.
        "shard": secrets.token_hex(8) if run.rules.defer_gates else None,
        "incomplete": run.incomplete,
        "pytest_failed": run.pytest_failed,
        "notes": run.notes,
        "rules": vars(run.rules),
        "spend": {group: vars(spend) for group, spend in run.spend.items()},
        "suite": vars(run.suite),
    }
    yield "{\n"
    for name, value in fields.items():
        yield f'"{name}": {_dumps(value)},\n'
    yield '"cases": ['
    for index, case in enumerate(run.cases):
        yield f"{',' if index else ''}\n{_dumps(case.to_plain())}"
    yield "\n]\n}\n"


def _totals(totals: Totals) -> dict[str, Any]:
    figures = {name: value for name, value in vars(totals).items() if name != "spend"}
    return {**figures, **vars(totals.spend)}


def _dumps(value: Any) -> str:
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return json.dumps(_finite(value))


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, which an answer or a score may be: spell them as strings."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
