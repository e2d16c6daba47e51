"""Sends out scouts between tests, and while a test waits for its samples."""

import asyncio
import platform
import threading
import time
from collections.abc import Generator, Sequence
from functools import partial

import pytest

from ...sampling.reply import Reply
from ...sampling.request import Want
from ..supply import Supply
from .pace import Pace
from .planner import Planner
from .scout import Scout, Sighting
from .sortie import Sortie

#: Cases that may be fetched ahead. Under -x, the rest of the window is what a failure wastes.
_WINDOW, _WINDOW_UNDER_X = 512, 32
#: Seconds to hold a test back for a silent scout, and for its samples. Between tests, no time
#: limit of the user's applies, so this wait has its own.
_WAIT_FOR_SCOUT, _WAIT_FOR_SAMPLES = 0.3, 10.0
#: Seconds between forks, so that a wave of replies makes one trip and not one each.
_BETWEEN_SORTIES = 0.015


class _BecameScout(BaseException):
    """Takes the child of a fork out of the wait that its parent is in."""


class Lookahead:
    def __init__(
        self,
        config: pytest.Config,
        items: Sequence[pytest.Item],
        supply: Supply,
        concurrency: int | None,
    ) -> None:
        self._items = items
        self._places = {item: place for place, item in enumerate(items)}
        self._supply = supply
        stops_early = config.getoption("maxfail") or config.getoption("stepwise", False)
        window = _WINDOW_UNDER_X if stops_early else max(_WINDOW, 2 * (concurrency or 0))
        self._planner = Planner(items, supply, window)
        # One lock and one bell for replies and sightings alike.
        self._news = supply.sampler.news
        self._sorties: list[Sortie] = []
        self._pace = Pace()
        self._last_look = 0.0
        self._waited = 0.0
        self._calling: pytest.Item | None = None
        self._may_fork = self._may_fork_mid_test = True
        self._scout: Scout | None = None
        # The SDK asks for this too. The first call starts a process, which a scout may not.
        platform.platform()

    @property
    def is_scout(self) -> bool:
        return self._scout is not None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        if (place := self._places.get(item)) is None:
            return (yield)
        with self._news:
            self._planner.arrive(place)
        if self._pace.slow:
            self._hold_until_ready(place)
        self._waited = 0.0
        try:
            return (yield)
        finally:
            with self._news:
                self._planner.leave(place, self._waited)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        if self._scout:
            return (yield)
        self._calling = item
        try:
            return (yield)
        finally:
            self._calling = None
            if self._scout:  # forked during this test, and now out of it
                self._scout.run()

    def take(self, item: pytest.Item, want: Want) -> list[Reply]:
        if self._scout:
            return self._scout.take(item, want)
        sampler, service = self._supply.sampler, self._supply.service(item)
        if (place := self._places.get(item)) is None:
            return sampler.take(want, service)
        with self._news:
            self._planner.really_asked(place, want.request.key)
        started = time.monotonic()
        try:
            meanwhile = partial(self._while_waiting, place) if self._can_fork_in(item) else None
            replies = sampler.take(want, service, meanwhile)
        except _BecameScout:
            return self.take(item, want)
        waited = time.monotonic() - started
        self._waited += waited
        self._pace.took(None if sampler.was_recorded(want) else replies[-1].seconds, waited)
        return replies

    def _hold_until_ready(self, place: int) -> None:
        """Wait here rather than in the test, as between tests is the cleanest place to fork."""
        planner, arrived, waiting = self._planner, time.monotonic(), False
        while True:
            self._send_scouts(place, waiting=waiting, mid_test=False)
            if self._scout:
                self._scout.run()
            with self._news:
                guess, now = planner.guess(place), time.monotonic()
                if guess.done or not planner.trust.may_pay(guess.record, place):
                    return
                if planner.in_flight(guess):
                    deadline = arrived + _WAIT_FOR_SAMPLES
                elif self._may_fork and planner.due(guess):
                    heard = (sortie.last_heard for sortie in self._sorties)
                    deadline = max(heard, default=now) + _WAIT_FOR_SCOUT
                else:
                    return
                if now >= min(deadline, arrived + _WAIT_FOR_SAMPLES):
                    return
                if waiting:
                    self._news.wait(_BETWEEN_SORTIES)
                waiting = True

    def _can_fork_in(self, item: pytest.Item) -> bool:
        """A child must be able to unwind the test, which it cannot from a thread or a loop."""
        in_call = threading.current_thread() is threading.main_thread() and self._calling is item
        return in_call and asyncio._get_running_loop() is None

    def _while_waiting(self, place: int) -> None:
        if self._may_fork_mid_test and self._pace.slow:
            self._send_scouts(place + 1, waiting=True, mid_test=True)
            if self._scout:
                raise _BecameScout

    def _send_scouts(self, start: int, *, waiting: bool, mid_test: bool) -> None:
        """Fork if there is something to learn. In the child, `_scout` is then set."""
        planner, now = self._planner, time.monotonic()
        with self._news:
            for sortie in self._sorties:
                place = sortie.next_place
                behind = place is not None and place < start - 1 and not sortie.over
                if behind and now > sortie.last_heard + 1 and not sortie.recalled:
                    self._lost(sortie)  # stuck on a test that is already over
                    sortie.recall()
            if not self._may_fork or any(not sortie.over for sortie in self._sorties):
                return
            proving = mid_test and planner.could_prove(start - 1)
            if not proving and now < self._last_look + _BETWEEN_SORTIES:
                return
            first, self._last_look = not self._last_look, now
            if proving:
                planner.guess(start - 1).rehearsed = True
                places = [start]
            else:
                needed = waiting or (not mid_test and planner.due(planner.guess(start)))
                places = planner.route(start, 1 if needed else planner.window // 4)
            routes = [places, planner.second_opinion(places)]
        if not first:  # the first scouts run while the real process imports the SDK
            self._connect_services(start)
        self._fork(routes, mid_test=mid_test, finishing=proving)

    def _fork(self, routes: list[list[int]], *, mid_test: bool, finishing: bool) -> None:
        self._sorties = [sortie for sortie in self._sorties if not sortie.reaped]
        for places in filter(None, routes):
            sortie = Sortie([(place, self._items[place]) for place in places], mid_test)
            try:
                self._scout = sortie.launch(self._supply, self._hear)
            except OSError:  # out of memory or of processes
                self._may_fork = False
                return
            if self._scout:
                self._scout.finishing = finishing
                return
            self._sorties.append(sortie)

    def _connect_services(self, start: int) -> None:
        """Call the hooks for tests whose guesses are ready, which only this thread may do."""
        with self._news:
            unpaid = self._planner.awaiting_service(start)
        for item in unpaid:
            self._supply.connect(item)
        with self._news:
            self._planner.pay_all()

    def _hear(self, sortie: Sortie, sighting: Sighting | None) -> None:
        with self._news:
            self._news.notify_all()
            if sortie.recalled:
                return
            if sighting is None:
                self._lost(sortie)
            elif not self._planner.hear(sighting, sortie.forked_at):
                for sibling in (*self._sorties, sortie):
                    sibling.recall()

    def _lost(self, sortie: Sortie) -> None:
        if sortie.next_place is None:
            return
        if sortie.mid_test:
            self._may_fork_mid_test = False
        else:
            self._planner.died(sortie.next_place, sortie.forked_at)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        for sortie in self._sorties:
            sortie.recall()
            sortie.join()
        for sentence in self._planner.trust.notes():
            self._supply.sampler.terms.ledger.note(sentence)
