"""Watches collection, checks the cases before anything is spent, and sets up running them."""

import fnmatch
import os
import re
from collections.abc import Generator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .markers import function_of, has_fixture, is_case, marker_problem
from .options import Options

if TYPE_CHECKING:
    from ..sampling.ledger import Ledger
    from .outcomes import Outcomes

_HOLDS_CASES = re.compile(rb"def test\w*\([^)]{0,500}\bsc_model\b|mark\.self_consistency\b")


class Collection:
    def __init__(self, config: pytest.Config, options: Options) -> None:
        self._config = config
        self.options = options
        self._known: list[pytest.Item] = []
        self._selected: list[pytest.Item] = []
        self._files: set[Path] = set()
        self._worker_output: dict[str, Any] | None = getattr(config, "workeroutput", None)

    @cached_property
    def ledger(self) -> "Ledger":
        from .supply import open_ledger
        from .workers import controllers_ledger

        if self._worker_output is not None:
            return controllers_ledger(self._config)
        return open_ledger(self._config, self.options)

    @property
    def has_ledger(self) -> bool:
        return "ledger" in vars(self)

    @property
    def size(self) -> int:
        return len(self._selected)

    @cached_property
    def outcomes(self) -> "Outcomes":
        from .outcomes import Outcomes
        from .supply import Supply

        outcomes = Outcomes(self.options, Supply(self._config, self.options, self.ledger))
        self._config.pluginmanager.register(outcomes, "selfconsistency-outcomes")
        return outcomes

    # Before node ids on the command line, --lf or -k have narrowed anything.
    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        made = yield
        self._files.add(collector.path)
        nodes = made if isinstance(made, list) else [made]
        self._known += (n for n in nodes if isinstance(n, pytest.Item) and is_case(n))
        return made

    # First, as an xdist worker tells the controller its tests in this hook.
    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._selected = [item for item in session.items if is_case(item)]
        if problem := self._problem():
            if self._worker_output is None:
                raise pytest.UsageError(problem)
            self._worker_output["sc_usage_error"] = problem
            session.items.clear()
            return
        if self._worker_output is not None:
            self._worker_output["sc_suite"] = self.suite()
        if self._selected and not self._config.option.collectonly:
            self.outcomes.prepare(session, self._selected)

    def _problem(self) -> str | None:
        options, selected = self.options, self._selected
        if problem := next(filter(None, map(marker_problem, selected)), None):
            return problem
        compared = options.typed.get("compare")
        names = {name for item in selected for name in parameters_of(item)} if compared else ()
        if compared and selected and compared not in names:
            known = f"Choose from {', '.join(sorted(names))}." if names else "They have none."
            return f"--sc-compare={compared} names no parameter of the selected cases. {known}"
        unseen = next((item for item in selected if not has_fixture(item)), None)
        if unseen and options.get("max_cost"):
            return (
                f"--sc-max-cost cannot hold {function_of(unseen)}, which calls its model without "
                "the sc_model fixture. Hand it sc_model.client, or deselect it."
            )
        nowhere = not (options.get("cache_dir") or hasattr(self._config, "cache"))
        if selected and nowhere and options.get("cache") in ("reuse", "replay"):
            return "With pytest's cache turned off, recordings need --sc-cache-dir."
        return None

    def suite(self) -> dict[str, list[str]]:
        """The fields of a scoring Suite, as plain data that can leave a worker."""
        selected = [item.nodeid for item in self._selected]
        return {
            "known": list(dict.fromkeys([*(item.nodeid for item in self._known), *selected])),
            "selected": selected,
            "uncollected_files": self._uncollected() if self.options.get("defer_gates") else [],
        }

    def _uncollected(self) -> list[str]:
        """Test files that seem to hold cases but were not collected: another shard's, we hope."""
        root, getini = self._config.rootpath, self._config.getini
        found = []
        for folder, folders, names in os.walk(root):
            folders[:] = [
                name
                for name in folders
                if not _matches(name, getini("norecursedirs"))
                and not Path(folder, name, "pyvenv.cfg").exists()
            ]
            for path in (Path(folder, n) for n in names if _matches(n, getini("python_files"))):
                unseen = path not in self._files and os.access(path, os.R_OK)
                if unseen and _HOLDS_CASES.search(path.read_bytes()):
                    found.append(path.relative_to(root).as_posix())
        return sorted(found)


def parameters_of(item: pytest.Item) -> dict[str, Any]:
    return getattr(getattr(item, "callspec", None), "params", {})


def _matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatch.fnmatch(name, pattern) for pattern in patterns)
