"""A run beside its baseline: what broke, what was fixed, and whether it is worse."""

from collections.abc import Sequence
from dataclasses import dataclass

from .baseline import Entry


@dataclass(frozen=True)
class Change:
    id: str
    before: Entry
    after: Entry


@dataclass(frozen=True)
class BaselineComparison:
    #: Cases scored on both sides, with the same label. The rates below are of these alone.
    shared: int
    #: Cases that the baseline lacks; `relabelled` of them are there under another label.
    new: int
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
    #: Even the loss of every case could be put down to chance, so any net drop counts as worse.
    too_small: bool
