"""How far each test function's guesses can be trusted with money."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

#: Waiting for less than this, in seconds, is not worth a line in the summary.
_WORTH_A_NOTE = 1.0
UNSTABLE = "its requests are not the same from one run of a test to the next"


@dataclass
class Record:
    """Of one test function."""

    size: int
    #: When its first case ended. Scouts forked since then inherit its wide fixtures.
    started_at: float | None = None
    #: Cases that made the request guessed for them, and cases whose paid guess was of no use.
    matches: int = 0
    wasted: int = 0
    misses_in_a_row: int = 0
    #: A guess held for a case that came after another one had run to its end.
    proven: bool = False
    paid: set[int] = field(default_factory=set)
    deaths: set[int] = field(default_factory=set)
    given_up: bool = False
    #: Why look-ahead did not help, and the seconds that this cost.
    reason: str | None = None
    waited: float = 0.0


class Trust:
    def __init__(self, functions: Iterable[str]) -> None:
        self.records = {name: Record(size) for name, size in Counter(functions).items()}
        self._proven = 0
        self._wasteful = 0

    def may_pay(self, record: Record, place: int) -> bool:
        if record.given_up:
            return False
        if record.proven or place in record.paid:
            return True
        # Until then, a fifth at the most is at stake. In a suite of many small functions, waiting
        # for each to prove itself would leave nothing to gain, so their record vouches for it.
        if self._proven > 4 * self._wasteful:
            return len(record.paid) < max(8, record.size // 5)
        return record.matches > 0 and len(record.paid) < max(3, record.size // 5)

    def matched(self, record: Record) -> None:
        record.matches += 1
        record.misses_in_a_row = 0
        if record.matches >= min(2, record.size):
            self.prove(record)

    def prove(self, record: Record) -> None:
        self._proven += not record.proven
        record.proven = True

    def missed(self, record: Record, *, paid: bool) -> None:
        record.misses_in_a_row += 1
        self._wasteful += paid and not record.wasted
        record.wasted += paid
        record.reason = UNSTABLE
        if record.misses_in_a_row >= 3 or record.wasted > record.matches / 5:
            record.given_up = True

    def died(self, record: Record, place: int) -> None:
        record.deaths.add(place)
        record.reason = "it hangs or crashes in a forked copy of the process"
        record.given_up |= len(record.deaths) >= max(3, record.matches // 5)

    def notes(self) -> list[str]:
        slowed = [(r.waited, name, r.reason) for name, r in self.records.items() if r.reason]
        return [
            f"Look-ahead could not speed up {name.rpartition('::')[2]}: {reason}."
            for waited, name, reason in sorted(slowed, reverse=True)[:3]
            if waited >= _WORTH_A_NOTE
        ]
