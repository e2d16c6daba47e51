"""Writing the report files that the user asked for."""

import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from ..sampling.whole_file import write_whole
from ..scoring.scored import ScoredRun
from . import json_report
from .errors import ReportError
from .markdown import render as render_markdown


def write_reports(
    scored: ScoredRun, *, json: Path | None, html: Path | None, markdown: Path | None
) -> None:
    """One that cannot be written does not cost the user the others."""
    wanted: list[tuple[str, Path | None, Callable[[ScoredRun], Iterable[str]]]] = [
        ("Markdown", markdown, render_markdown),
        ("HTML", html, _html),
        ("JSON", json, json_report.render),  # last, so that it can say that the others failed
    ]
    problems = []
    for kind, path, render in wanted:
        if path is not None:
            try:
                _write(path, render(scored))
            except OSError as error:
                scored = replace(scored, run=replace(scored.run, pytest_failed=True))
                why = error.strerror or error
                problems.append(f"Could not write the {kind} report to {path}: {why}.")
    if problems:
        raise ReportError(" ".join([*problems, "Give the path of a file that can be written."]))


def _html(scored: ScoredRun) -> Iterable[str]:
    from .html import render

    return render(scored)


def _write(path: Path, chunks: Iterable[str]) -> None:
    if _is_shared(path):
        sys.stdout.flush()
        with path.open("a", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            file.writelines(chunks)
    else:
        write_whole(Path(os.path.realpath(path)), chunks)


def _is_shared(path: Path) -> bool:
    """A device, a pipe or GitHub's step summary: others write there too, so never replace it."""
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    if summary and os.path.realpath(summary) == os.path.realpath(path):
        return True
    # These lead to an ordinary file when the shell has redirected them.
    if os.path.abspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/")):
        return True
    return path.exists() and not path.is_file()
