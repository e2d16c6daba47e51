"""Life inside the forked process: run tests as far as their first unanswered call, and report."""

import contextlib
import gc
import operator
import os
import pickle
import signal
import warnings
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import pytest

from ...model.trail import current_repeat
from ...sampling.reply import Reply
from ...sampling.request import Want
from ..supply import Supply
from .seal import seal

#: Seconds for one test. The alarm ends the scout even if the real process is gone.
TIME_LIMIT = 10


class Stop(pytest.skip.Exception):  # type: ignore[name-defined,misc]
    """Ends a test in the scout. It passes `except Exception`, and plugins take it for a skip."""

    obstacle: str | None = None


@dataclass
class Sighting:
    """What one test did in a scout."""

    place: int
    #: Every request that it made, and those samples that were not there yet.
    keys: set[str] = field(default_factory=set)
    wants: list[Want] = field(default_factory=list)
    #: Why it could not go as far as it would have for real.
    obstacle: str | None = None
    #: The test in which the scout was forked ran to its end, on the samples that it had.
    after_whole_test: bool = False


class Scout:
    def __init__(
        self, supply: Supply, route: Sequence[tuple[int, pytest.Item]], pipe: int, scratch: Path
    ) -> None:
        self._supply = supply
        self._route = route
        self._pipe = pipe
        self._scratch = scratch
        self._sighting = Sighting(-1)
        self._stopped = ContextVar[tuple[object, object]]("stopped", default=(None, None))
        #: Whether to finish the test that was under way at the fork, or stop it.
        self.finishing = False

    def begin(self, config: Any) -> None:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.alarm(TIME_LIMIT)
        gc.freeze()  # or collecting would copy the parent's memory, and run its finalizers
        warnings.simplefilter("ignore")
        self._scratch.mkdir()
        if factory := getattr(config, "_tmp_path_factory", None):
            factory._basetemp = self._scratch
        seal(self._scratch, self._pipe, self._refuse)

    def _refuse(self, what: str) -> NoReturn:
        stop = Stop(what)
        stop.obstacle = self._sighting.obstacle = self._sighting.obstacle or f"it {what}"
        raise stop

    def take(self, item: pytest.Item, want: Want) -> list[Reply]:
        sampler, sighting = self._supply.sampler, self._sighting
        # Code that swallows a Stop goes on down a path that it never really takes.
        strand = (sighting, current_repeat.get())
        if not sighting.obstacle and not all(map(operator.is_, self._stopped.get(), strand)):
            sighting.keys.add(want.request.key)
            if (replies := sampler.peek(want, self._supply.known_service(item))) is not None:
                return replies
            if self.finishing and (held := list(sampler.held(want.request.key).values())):
                return [held[index % len(held)] for index in range(want.start, want.stop)]
            sighting.wants.append(want)
        self.finishing = False
        self._stopped.set(strand)
        raise Stop("the samples are not here yet")

    def run(self) -> NoReturn:
        try:
            whole, self.finishing = self.finishing and not self._sighting.obstacle, False
            with open(self._pipe, "wb") as pipe:
                for place, item in self._route:
                    signal.alarm(TIME_LIMIT)
                    self._sighting = Sighting(place, after_whole_test=whole)
                    self._rehearse(item)
                    pickle.dump(self._sighting, pipe)
                    pipe.flush()
                    whole = False
        finally:
            os._exit(0)

    def _rehearse(self, item: Any) -> None:
        # No reports are made: they are slow, and other plugins would act on them.
        state, sighting = item.session._setupstate, self._sighting
        with contextlib.suppress(BaseException):
            state.teardown_exact(item)
        sighting.obstacle = None  # the last test's teardown is no concern of this one
        try:
            item.ihook.pytest_runtest_setup(item=item)
            item.ihook.pytest_runtest_call(item=item)
        except Stop as stop:  # pytest raises a wide fixture's Stop again for each of its tests
            sighting.obstacle = sighting.obstacle or stop.obstacle
        except (AssertionError, pytest.skip.Exception, pytest.fail.Exception):
            pass
        except BaseException as error:
            if not sighting.wants and not sighting.obstacle:
                sighting.obstacle = f"it raises {type(error).__name__} when cut off from the world"
