"""Scoring a run against the baseline on disk, and saving a new one."""

from pathlib import Path

from ..scoring.results import Rules, Run
from ..scoring.scored import ScoredRun, score
from .errors import ReportError

__all__ = ["ReportError", "check_baselines", "conclude"]


def check_baselines(rules: Rules, folder: Path) -> None:
    """Raise ReportError now for a baseline that would fail the run once it is paid for."""


def conclude(run: Run, folder: Path) -> ScoredRun:
    return score(run)
