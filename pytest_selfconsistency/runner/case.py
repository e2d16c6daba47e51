"""One attempt at one case: its settings, its source of samples, and how it is going."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Protocol

import pytest

from ..model import Model
from ..model.settings import Settings
from ..model.trail import Trail
from ..sampling.errors import RunStopped
from ..sampling.recordings import Heading
from ..sampling.reply import Reply
from ..sampling.request import Want
from ..scoring.results import Outcome
from .markers import marker_of
from .naming import group_of
from .options import WHOLE_RUN_GATES, Options
from .supply import Supply

#: The samples of each case that a baseline holds, and that a run needs to be judged against one.
_BASELINE_SAMPLES = 10
_GATED_SAMPLES = 5


class Fetcher(Protocol):
    """Look-ahead, which stands between a case and the sampler."""

    @property
    def is_scout(self) -> bool: ...
    def take(self, item: pytest.Item, want: Want) -> list[Reply]: ...


class Case:
    def __init__(
        self,
        item: pytest.Item,
        options: Options,
        supply: Supply,
        fetcher: Fetcher | None,
        occurrences: dict[str, Iterator[int]],
        running: Callable[[], "Case"],
    ) -> None:
        self.item = item
        self.marker = marker_of(item)
        self.group = group_of(item, options.get("compare"))
        self.route = supply.route(item).name
        self.trail = Trail(self, occurrences=occurrences)
        self.outcome: Outcome | None = None
        self.message = ""
        self.tolerated = False
        self.stopped = False
        self.unseen_cost = False
        #: The recordings that its live samples belong in.
        self.headings: set[Heading] = set()
        self._options = options
        self._supply = supply
        self._fetcher = fetcher
        self._running = running

    @cached_property
    def settings(self) -> Settings:
        get, marker = self._options.get, self.marker
        at_least = max(
            _BASELINE_SAMPLES if get("save_baseline") else 0,
            _GATED_SAMPLES if get("baseline") else 0,
            *get("sweep"),
        )
        return Settings(
            get("model", marker),
            get("n", marker),
            get("temperature", marker),
            get("stop"),
            marker.get("min_agreement"),
            get("judge_model"),
            at_least,
            greedy=bool(get("sweep")),
        )

    @cached_property
    def model(self) -> Model:
        return Model.on(self.trail, self.settings)

    @property
    def superseded(self) -> bool:
        """A test that looked like one to repeat has asked for the fixture after all."""
        return self._running() is not self

    @property
    def covered(self) -> bool:
        """Whether a gate, not this case alone, decides if a wrong answer fails the build."""
        if self.marker.get("must_pass"):
            return False
        if "min_accuracy" in self.marker or any(
            self._options.get(name) is not None for name in WHOLE_RUN_GATES
        ):
            return True
        # A pass rate sees only labels, so it cannot answer for any other assertion.
        return "min_pass_rate" in self.marker and any(vote.missed for vote in self.trail.votes)

    @property
    def _in_scout(self) -> bool:
        return self._fetcher is not None and self._fetcher.is_scout

    # As the Model's source.

    def live_trail(self) -> Trail:
        return self._running().trail

    def must_wait(self, want: Want) -> bool:
        if self._supply.replaying or self._in_scout:
            return False
        return self._supply.sampler.peek(want, self._supply.service(self.item)) is None

    def take(self, want: Want) -> list[Reply]:
        if self._fetcher:
            replies = self._fetcher.take(self.item, want)
        else:
            replies = self._supply.sampler.take(want, self._supply.service(self.item))
        if service := self._supply.known_service(self.item):
            self.headings.add(Heading.of(want, service))
        return replies

    def note(self, sentence: str) -> None:
        if not self._in_scout:
            self._supply.sampler.terms.ledger.note(sentence)

    def finished_with(self, keys: list[str]) -> None:
        """Nothing is freed, as a later test may make the same requests."""

    def ran_unseen_code(self) -> None:
        self.unseen_cost = True
        if self._options.get("max_cost") and not self._in_scout:
            raise RunStopped(
                self._supply.sampler.terms.ledger.stop(
                    f"--sc-max-cost cannot hold {self.group}: the function that it votes on made "
                    "no call through sc_model.client, so its cost is unknown."
                )
            )
