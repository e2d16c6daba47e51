"""The real process's side of a scout: forking it, hearing from it, and making sure that it ends."""

import contextlib
import os
import pickle
import random
import shutil
import signal
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import pytest

from ..supply import Supply
from .scout import Scout, Sighting


class Sortie:
    """One scout's trip over some of the coming tests."""

    def __init__(self, route: Sequence[tuple[int, pytest.Item]], mid_test: bool) -> None:
        self._route = route
        self.mid_test = mid_test
        self._heard = 0
        self.forked_at = self.last_heard = time.monotonic()
        self.recalled = False
        self.over = False
        self._lock = threading.Lock()
        self._pid: int | None = None

    @property
    def next_place(self) -> int | None:
        """The test that the scout is on."""
        return self._route[self._heard][0] if self._heard < len(self._route) else None

    def launch(
        self, supply: Supply, hear: Callable[["Sortie", Sighting | None], None]
    ) -> Scout | None:
        """Fork. Returns the Scout in the child. `hear` gets each sighting, then None."""
        folder = Path(tempfile.mkdtemp(prefix="pytest-scout-"))
        reading, writing = os.pipe()
        state = random.getstate()
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # Python 3.12 warns of a fork with threads
                self._pid = os.fork()
        except OSError:
            for descriptor in (reading, writing):
                os.close(descriptor)
            folder.rmdir()
            raise
        if self._pid == 0:
            try:
                scout = Scout(supply, self._route, writing, folder / "tmp")
                scout.begin(self._route[0][1].config)
                random.setstate(state)  # a fork reseeds it
                return scout
            except BaseException:
                os._exit(1)
        os.close(writing)
        self._listener = threading.Thread(
            target=self._listen, args=(reading, folder, hear), daemon=True
        )
        self._listener.start()
        return None

    def _listen(
        self, pipe: int, folder: Path, hear: Callable[["Sortie", Sighting | None], None]
    ) -> None:
        try:
            with open(pipe, "rb") as sightings, contextlib.suppress(EOFError, pickle.PickleError):
                while self.next_place is not None:
                    sighting = pickle.load(sightings)
                    self._heard, self.last_heard = self._heard + 1, time.monotonic()
                    hear(self, sighting)
        finally:
            self.over = True
            hear(self, None)
            self._kill()
            with self._lock, contextlib.suppress(ChildProcessError):
                pid, self._pid = self._pid, None
                os.waitpid(pid or 0, 0)
            shutil.rmtree(folder, ignore_errors=True)

    @property
    def reaped(self) -> bool:
        return not self._listener.is_alive()

    def recall(self) -> None:
        self.recalled = True
        self._kill()

    def join(self) -> None:
        self._listener.join(2)

    def _kill(self) -> None:
        with self._lock, contextlib.suppress(ProcessLookupError):
            if self._pid:
                os.kill(self._pid, signal.SIGKILL)
