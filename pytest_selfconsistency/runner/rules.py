"""The options that scoring needs."""

import os

from ..scoring.results import Rules
from .options import Options


def rules_of(options: Options) -> Rules:
    def as_typed(name: str) -> str | None:
        if (path := options.path(name)) is None:
            return None
        inside = path.is_relative_to(options.here)
        return path.relative_to(options.here).as_posix() if inside else os.fspath(path)

    gates = ("min_accuracy", "baseline", "save_baseline")
    return Rules(
        options.get("min_accuracy"),
        as_typed("baseline"),
        as_typed("save_baseline"),
        [name for name in gates if name in options.ini and name not in options.typed],
        list(options.get("sweep")),
        options.get("compare"),
        bool(options.get("defer_gates")),
    )
