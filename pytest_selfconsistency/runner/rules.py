"""The options that scoring needs."""

import os

from ..scoring.results import Rules
from .options import WHOLE_RUN_GATES, Options


def rules_of(options: Options) -> Rules:
    def as_typed(name: str) -> str | None:
        if (path := options.path(name)) is None:
            return None
        inside = path.is_relative_to(options.here)
        return path.relative_to(options.here).as_posix() if inside else os.fspath(path)

    return Rules(
        options.get("min_accuracy"),
        as_typed("baseline"),
        as_typed("save_baseline"),
        [name for name in WHOLE_RUN_GATES if name in options.ini and name not in options.typed],
        list(options.get("sweep")),
        options.get("compare"),
        bool(options.get("defer_gates")),
    )


def baseline_problem(options: Options) -> str | None:
    """What would fail the run at its end, found before anything is spent."""
    if options.get("baseline") or options.get("save_baseline"):
        from ..reports.verdict import ReportError, check_baselines

        try:
            check_baselines(rules_of(options), options.here)
        except ReportError as error:
            return str(error)
    return None
