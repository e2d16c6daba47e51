"""What is known of each coming test, which to scout next, and which guesses to pay for."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import pytest

from ...sampling.errors import SamplingError
from ...sampling.request import Want
from ..markers import function_of
from ..supply import Supply
from .scout import Sighting
from .trust import UNSTABLE, Record, Trust


@dataclass
class Guess:
    """Of one case's requests."""

    record: Record
    seen: bool = False
    #: The keys that the last scout named, and those that two scouts agree on. Only the latter are
    #: paid for, so a prompt with a timestamp or a random id in it costs nothing.
    named: set[str] = field(default_factory=set)
    confirmed: set[str] = field(default_factory=set)
    wants: list[Want] = field(default_factory=list)
    asked: bool = False
    paid: set[str] = field(default_factory=set)
    #: Scouts have nothing more to tell.
    done: bool = False
    obstacle: str | None = None
    #: It got nowhere, perhaps for want of a fixture that the real process will set up.
    deferred: bool = False
    #: What the test really asked for.
    real: set[str] = field(default_factory=set)
    matched: bool = False
    rehearsed: bool = False

    @property
    def unconfirmed(self) -> bool:
        return any(want.request.key not in self.confirmed for want in self.wants)


class Planner:
    """Not thread-safe: the caller holds a lock."""

    def __init__(self, items: Sequence[pytest.Item], supply: Supply, window: int) -> None:
        self._items = items
        self._supply = supply
        self.window = window
        names = [function_of(item) for item in items]
        self.trust = Trust(names)
        self._records = [self.trust.records[name] for name in names]
        self._guesses: dict[int, Guess] = {}
        self._now = 0
        #: A scout died here. None goes further until the real process has come this far.
        self._barrier = 0
        #: Prompts depend on the tests before, as with a shared iterator, so scouts skip none.
        self._in_step = False

    def guess(self, place: int) -> Guess:
        if place not in self._guesses:
            self._guesses[place] = Guess(self._records[place])
        return self._guesses[place]

    def _ahead(self, start: int) -> range:
        # In steps, so that new cases come in batches that are worth a fork.
        end = min(self._now - self._now % (self.window // 4) + self.window, len(self._items))
        return range(start, min(end, self._barrier) if self._barrier > self._now else end)

    # The real run.

    def arrive(self, place: int) -> None:
        self._now = place

    def really_asked(self, place: int, key: str) -> None:
        guess = self.guess(place)
        guess.real.add(key)
        self._check_match(guess)

    def _check_match(self, guess: Guess) -> None:
        if not guess.matched and not guess.real.isdisjoint(guess.named):
            guess.matched, was_proven = True, guess.record.proven
            self.trust.matched(guess.record)
            if not was_proven:
                self.pay_all()

    def leave(self, place: int, waited: float) -> None:
        guess = self._guesses.pop(place, None) or Guess(self._records[place])
        record = guess.record
        if guess.paid - guess.real or (guess.real and guess.named and not guess.matched):
            self.trust.missed(record, paid=bool(guess.paid - guess.real))
        unhelped = guess.obstacle or (record.reason and not guess.paid & guess.real)
        if record.started_at and unhelped:
            record.reason = guess.obstacle or record.reason
            record.waited += waited
        for key in guess.paid - guess.real:
            self._supply.sampler.withdraw(key)
        if record.given_up:
            self._drop(record)
        record.started_at = record.started_at or time.monotonic()

    def _drop(self, record: Record) -> None:
        for guess in self._guesses.values():
            if guess.record is record and not guess.done:
                guess.done = True
                for key in guess.paid:
                    self._supply.sampler.withdraw(key)

    # Scouts.

    def in_flight(self, guess: Guess) -> bool:
        sampler = self._supply.sampler
        return guess.asked and any(
            sampler.peek(want, None) is None and not sampler.failed(want) for want in guess.wants
        )

    def due(self, guess: Guess) -> bool:
        """Whether a scout could learn something new of this case."""
        record = guess.record
        if guess.done or record.given_up or (guess.deferred and not record.started_at):
            return False
        return not guess.seen or guess.unconfirmed or (guess.asked and not self.in_flight(guess))

    def route(self, start: int, fewest: int) -> list[int]:
        """The cases for the next scout, or none if there are too few to be worth a fork."""
        due = [place for place in self._ahead(start) if self.due(self.guess(place))]
        if len(due) < fewest:
            return []
        if self._in_step:
            return list(range(start, due[-1] + 1))
        # Go over one known case again before the new ones: if its request has changed, then
        # skipping tests misleads, and this shows it before anything is paid for.
        known = next((place - 1 for place in due if not self._guesses[place].seen), -1)
        return sorted({*due, known}) if known >= start and self.guess(known).confirmed else due

    def second_opinion(self, route: list[int]) -> list[int]:
        """A new guess needs two scouts to agree, so a second sets out with the first."""
        new = [place for place in route if not self.guess(place).seen]
        return route if new and self._in_step else new

    def could_prove(self, place: int) -> bool:
        """Whether to have a scout finish this running case and check the next one's guess.

        That shows, rounds before the real run would, whether one case changes the next's prompt.
        """
        guess = self.guess(place)
        record, held = guess.record, self._supply.sampler.held
        if record.proven or record.given_up or guess.rehearsed or place + 1 >= len(self._items):
            return False
        following = self.guess(place + 1)
        answered = guess.matched and all(map(held, guess.real))
        return answered and following.record is record and bool(following.confirmed)

    def hear(self, sighting: Sighting, forked_at: float) -> bool:
        """Take in a sighting. False if the scout's further ones cannot be believed."""
        if sighting.place < self._now:
            return True
        guess = self.guess(sighting.place)
        if guess.record.given_up or (guess.done and not guess.confirmed):
            return True
        if sighting.obstacle and not sighting.keys and self._defer(guess, forked_at):
            return True
        if guess.named <= sighting.keys:
            guess.confirmed |= guess.named
            unproven = guess.record.matches and not guess.record.proven
            if sighting.after_whole_test and guess.confirmed and unproven:
                self.trust.prove(guess.record)
                self.pay_all()
        elif guess.confirmed and sighting.after_whole_test and not guess.record.proven:
            guess.record.given_up = True
            guess.record.reason = "its prompts depend on the results of the tests before"
            self._drop(guess.record)
            return False
        elif guess.named <= guess.confirmed and not self._in_step and not sighting.obstacle:
            self._in_step = True
            return False
        else:
            guess.done = True
            guess.obstacle = sighting.obstacle or UNSTABLE
            return True
        if guess.done or (guess.asked and _spans(guess.wants) == _spans(sighting.wants)):
            guess.done = guess.done or any(map(self._supply.sampler.failed, guess.wants))
            return True
        guess.seen, guess.named, guess.obstacle = True, sighting.keys, sighting.obstacle
        guess.wants, guess.asked, guess.done = sighting.wants, False, not sighting.wants
        self._check_match(guess)
        self._pay(sighting.place, guess)
        return True

    def _defer(self, guess: Guess, forked_at: float) -> bool:
        too_early = forked_at < (guess.record.started_at or math.inf)
        guess.deferred = guess.deferred or too_early
        return too_early

    def died(self, place: int, forked_at: float) -> None:
        """A scout crashed on this case, or was stuck on it."""
        record = self._records[place]
        if place >= self._now:
            guess, self._barrier = self.guess(place), place
            if guess.done or self._defer(guess, forked_at):
                return
            guess.done = True
        self.trust.died(record, place)

    # Money.

    def awaiting_service(self, start: int) -> list[pytest.Item]:
        ahead = ((self._items[place], self.guess(place)) for place in self._ahead(start))
        waiting = (item for item, guess in ahead if guess.wants and not guess.asked)
        return [item for item in waiting if self._supply.known_service(item) is None]

    def pay_all(self) -> None:
        for place in self._ahead(self._now):
            if place in self._guesses:
                self._pay(place, self._guesses[place])

    def _pay(self, place: int, guess: Guess) -> None:
        if guess.asked or guess.done or not guess.wants or guess.unconfirmed:
            return
        service = self._supply.known_service(self._items[place])
        if service is None or not self.trust.may_pay(guess.record, place):
            return
        guess.asked = True
        if not guess.record.proven:
            guess.record.paid.add(place)
        try:
            for want in guess.wants:
                guess.paid.add(want.request.key)
                if self._supply.sampler.peek(want, service) is None:
                    self._supply.sampler.ask(want, service, place)
        except SamplingError:  # such as a damaged recording, which is for its own case to report
            guess.done = True


def _spans(wants: Sequence[Want]) -> set[tuple[str, int]]:
    return {(want.request.key, want.stop) for want in wants}
