"""The run's fresh samples: who is fetching which, and getting them onto disk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .recordings import Heading, Recordings
from .reply import Reply


@dataclass
class _Series:
    samples: dict[int, Reply]
    #: Whether an earlier recording was there when this run first asked.
    replacing: bool
    claimed: set[int] = field(default_factory=set)


class Pool:
    def __init__(self, recordings: Recordings | None) -> None:
        self._recordings = recordings
        self._series: dict[str, _Series] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._series

    def look(self, heading: Heading, indexes: Sequence[int]) -> tuple[dict[int, Reply], list[int]]:
        """The samples so far, and the first run of `indexes` that nobody has or is fetching."""
        if heading.key not in self._series:
            self._series[heading.key] = self._open(heading)
        series = self._series[heading.key]
        free = [i for i in indexes if i not in series.samples and i not in series.claimed]
        return dict(series.samples), [i for place, i in enumerate(free) if i == free[0] + place]

    def claim(self, key: str, indexes: Sequence[int]) -> None:
        self._series[key].claimed.update(indexes)

    def deliver(self, heading: Heading, claimed: Sequence[int], new: Mapping[int, Reply]) -> None:
        """End a claim, and save what it brought. Raises OSError if only the saving failed."""
        series = self._series[heading.key]
        series.claimed.difference_update(claimed)
        series.samples.update(new)
        if new and self._recordings:
            self._recordings.save(heading, series.samples, replacing=series.replacing)

    def commit(self, used: Mapping[str, Heading]) -> None:
        """Let the samples that these requests were scored on replace their earlier recordings."""
        if recordings := self._recordings:
            for key in used.keys() & recordings.unfinished_keys():
                if samples := (self._series.get(key) or self._open(used[key])).samples:
                    recordings.commit(used[key], samples)

    def forget(self, key: str) -> None:
        if key in self._series and not self._series[key].claimed:
            del self._series[key]

    def _open(self, heading: Heading) -> _Series:
        if self._recordings is None:
            return _Series({}, replacing=False)
        samples = self._recordings.load(heading.key, heading.service)
        return _Series(samples, self._recordings.exists(heading.key))
