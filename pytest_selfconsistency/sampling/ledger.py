"""What all of a run's requests share: the limits, the budget, the samples and the books.

Only plain data goes in and out, so that xdist workers can use one Ledger through a proxy.
"""

import itertools
import threading
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from .budget import Budget, Quote
from .faults import Fault, Kind
from .limit import Limit
from .pool import Pool
from .recordings import Heading, Recordings
from .reply import Reply
from .spend import Spend

#: Failed connections, before any success, that mean nothing is listening.
_UNREACHABLE_TRIES = 3
#: How soon to ask again for a turn. Only another process's progress goes unannounced.
POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Bid:
    worker: str
    heading: Heading
    indexes: Sequence[int]
    judge: bool
    timeout: float
    quote: Quote | None


@dataclass(frozen=True)
class Turn:
    """The answer to a bid. With no ticket, wait or refusal, others have or fetch the samples."""

    samples: Mapping[int, Reply]
    ticket: int | None = None
    indexes: Sequence[int] = ()
    wait: float | None = None
    refusal: str | None = None


@dataclass(frozen=True)
class Landing:
    """How a request ended. With neither samples nor a fault, it was abandoned."""

    samples: Mapping[int, Reply] = field(default_factory=dict)
    spend: Spend = field(default_factory=lambda: Spend(requests=1))
    fault: Fault | None = None


@dataclass(frozen=True)
class _Flight:
    bid: Bid
    limit: Limit
    crowd: int
    reserved: float


class Ledger:
    def __init__(
        self,
        recordings: Recordings | None = None,
        concurrency: int | None = None,
        max_cost: float | None = None,
    ) -> None:
        self._lock = threading.RLock()
        self._pool = Pool(recordings)
        self._concurrency = concurrency
        self._budget = None if max_cost is None else Budget(max_cost)
        self._limits: dict[tuple[str, str], Limit] = defaultdict(lambda: Limit(concurrency))
        self._flights: dict[int, _Flight] = {}
        self._tickets = itertools.count()
        self._proven = False
        self._unreachable = 0
        self._stopped: str | None = None
        self._spend: dict[str, Spend] = defaultdict(Spend)
        self._replayed: dict[str, set[int]] = defaultdict(set)
        self._notes: dict[str, None] = {}
        self._scored: dict[str, Heading] = {}
        self._spoilt = False

    def begin(self, bid: Bid) -> Turn:
        with self._lock:
            samples, free = self._pool.look(bid.heading, bid.indexes)
            if not free:
                return Turn(samples)
            limit = self._limits[bid.heading.service, bid.heading.model]
            if refusal := self._stopped or limit.refusal:
                return Turn(samples, refusal=refusal)
            if (pause := limit.paused_until - time.monotonic()) > 0:
                return Turn(samples, wait=pause)
            most = self._concurrency if self._proven else 1
            if limit.in_flight + 1 > limit.size or (most and len(self._flights) >= most):
                return Turn(samples, wait=POLL_SECONDS)
            reserved = 0.0
            if self._budget and bid.quote:
                count = self._budget.affordable(bid.quote, len(free), alone=not self._flights)
                if not count and self._flights:
                    return Turn(samples, wait=POLL_SECONDS)
                if not count:
                    return Turn(samples, refusal=_spent(self._budget))
                free, reserved = free[:count], bid.quote.at_worst(count)
                self._budget.reserved += reserved
            limit.in_flight += 1
            self._pool.claim(bid.heading.key, free)
            ticket = next(self._tickets)
            flight = _Flight(replace(bid, indexes=free), limit, limit.in_flight, reserved)
            self._flights[ticket] = flight
            return Turn(samples, ticket, free)

    def end(self, ticket: int, landing: Landing) -> None:
        with self._lock:
            if (flight := self._flights.pop(ticket, None)) is None:
                return  # abandoned already
            bid, spend = flight.bid, landing.spend
            flight.limit.in_flight -= 1
            if self._budget:
                self._budget.reserved -= flight.reserved
                self._budget.spent += spend.cost_usd or 0
                if bid.quote and landing.fault and landing.fault.kind is Kind.TIMEOUT:
                    self._budget.spent += bid.quote.likely(len(bid.indexes))  # it may be billed
            if landing.fault:
                self._learn_from(landing.fault, flight)
            elif landing.samples:
                self._proven = True
                longest = max(landing.samples.values(), key=lambda reply: reply.output_tokens)
                flight.limit.succeeded(
                    longest.seconds, longest.output_tokens, flight.crowd, bid.timeout
                )
            else:
                self.note("Requests were abandoned in flight. The service may bill them too.")
                spend = replace(spend, estimated=True)
            self._spend[bid.heading.test] += (
                replace(spend, judge_cost_usd=spend.cost_usd) if bid.judge else spend
            )
            try:
                self._pool.deliver(bid.heading, bid.indexes, landing.samples)
            except OSError as error:
                self.spoil()
                self.note(f"Recordings could not be saved: {error.strerror}. Check --sc-cache-dir.")

    def _learn_from(self, fault: Fault, flight: _Flight) -> None:
        limit = flight.limit
        if fault.retry_after:
            limit.paused_until = max(limit.paused_until, time.monotonic() + fault.retry_after)
        self._unreachable += fault.kind is Kind.UNREACHABLE
        if fault.kind is Kind.BUSY:
            limit.refused()
        elif fault.kind is Kind.TIMEOUT:
            limit.timed_out(flight.crowd)
        elif fault.kind is Kind.FATAL or (
            self._unreachable >= _UNREACHABLE_TRIES and not self._proven
        ):
            limit.refusal = fault.message  # the run stops only when a real test meets it

    def abandon(self, worker: str | None = None) -> None:
        """Free all that a worker held, or that any did, as it will not be back."""
        with self._lock:
            for ticket, flight in list(self._flights.items()):
                if worker in (None, flight.bid.worker):
                    self.end(ticket, Landing())

    def close(self, patience: float) -> None:
        """After Ctrl-C, workers are still winding up: wait a moment for what they have paid for."""
        self.stop("The run is over.")
        deadline = time.monotonic() + patience
        while self._flights and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        self.abandon()

    def stop(self, reason: str) -> str:
        """Refuse all further requests. The first reason stands, and is returned."""
        with self._lock:
            self._stopped = self._stopped or reason
            return self._stopped

    def resume(self) -> None:
        with self._lock:
            self._stopped = None
            self._unreachable = 0
            for limit in self._limits.values():
                limit.refusal = None

    def replayed(self, key: str, indexes: Sequence[int], group: str) -> None:
        with self._lock:
            new = set(indexes) - self._replayed[key]
            self._replayed[key] |= new
            self._spend[group] += Spend(replayed=len(new))

    def forget(self, key: str) -> None:
        with self._lock:
            self._pool.forget(key)

    def note(self, sentence: str) -> None:
        self._notes[sentence] = None

    def notes(self) -> list[str]:
        return list(self._notes)

    def spend(self) -> dict[str, Spend]:
        with self._lock:
            return dict(self._spend)

    def samples_in_flight(self) -> int:
        with self._lock:
            return sum(len(flight.bid.indexes) for flight in self._flights.values())

    def scored(self, headings: Sequence[Heading]) -> None:
        """Note the requests of a case that came out correct or wrong."""
        with self._lock:
            self._scored.update((heading.key, heading) for heading in headings)

    def spoil(self) -> None:
        """Keep all earlier recordings, as this run could not get or save all its samples."""
        self._spoilt = True

    def commit(self) -> None:
        with self._lock:
            self._pool.commit({} if self._spoilt else self._scored)

    def __contains__(self, key: object) -> bool:
        """Whether this run used the request with this key."""
        return key in self._replayed or str(key) in self._pool


def _spent(budget: Budget) -> str:
    return (
        f"The budget of ${budget.dollars:g} is spent. Raise --sc-max-cost, or run again with "
        "--sc-cache=reuse to carry on from the samples that were saved."
    )
