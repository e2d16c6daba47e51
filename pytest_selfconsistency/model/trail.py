"""Where a Model's samples come from, and the record that it keeps for one test."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Protocol

from ..sampling.reply import Reply
from ..sampling.request import Want
from .vote import Vote


class Source(Protocol):
    """Samples for one test, or for a Model outside pytest."""

    @property
    def route(self) -> str: ...
    @property
    def group(self) -> str: ...

    def live_trail(self) -> "Trail | None":
        """The running test's. An app may keep a client from an earlier test, and use it now."""

    def must_wait(self, want: Want) -> bool: ...
    def take(self, want: Want) -> list[Reply]: ...
    def note(self, sentence: str) -> None: ...
    def finished_with(self, keys: list[str]) -> None: ...
    def ran_unseen_code(self) -> None:
        """Some code made no call through us, so what it cost is unknown."""


@dataclass
class Trail:
    """What happened in one test, or in one repeat of a function that it votes on."""

    source: Source
    #: Which `vote(fn)` this is a repeat of, and which repeat.
    path: str = ""
    repeat: int | None = None
    votes: list[Vote] = field(default_factory=list)
    replies: list[Reply] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    #: Errors that user code may have swallowed, or raised as assertions. They are never "wrong".
    failures: list[BaseException] = field(default_factory=list)
    unawaited: set[object] = field(default_factory=set)
    #: How often each request was made. A rerun of the test carries on from here.
    occurrences: dict[str, Iterator[int]] = field(default_factory=dict)

    def series(self, key: str, *, one_sample: bool = False) -> str:
        """A name for this occurrence of a request that is the same in every run.

        The repeats of a function share the series of a call for one sample, each taking its own
        index, so that one request can serve them all.
        """
        occurrence = next(self.occurrences.setdefault(key, itertools.count()))
        repeat = "" if one_sample or self.repeat is None else f"#{self.repeat}."
        return f"{self.path}{repeat}{occurrence}"

    def take(self, want: Want) -> list[Reply]:
        self.keys.append(want.request.key)
        with self.noting_failures():
            replies = self.source.take(want)
        self.replies += replies
        return replies

    @contextmanager
    def noting_failures(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.failures.append(error)
            raise

    def absorb(self, repeat: "Trail") -> None:
        self.votes += repeat.votes
        self.replies += repeat.replies
        self.keys += repeat.keys


#: The repeat of a function that is running in this thread or task.
current_repeat: ContextVar[Trail | None] = ContextVar("current_repeat", default=None)
