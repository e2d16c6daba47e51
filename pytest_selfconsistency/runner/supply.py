"""The process's sampler, set up from the options, and the service that each test samples from."""

import gc
import os
import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from ..sampling.credentials import Secrets
from ..sampling.errors import RunStopped
from ..sampling.ledger import Ledger
from ..sampling.provider import Service
from ..sampling.recordings import Recordings
from ..sampling.sampler import Sampler
from ..sampling.terms import DEFAULT_TIMEOUT, Terms
from .options import Options


def recordings_of(config: pytest.Config, options: Options) -> Recordings | None:
    folder = options.path("cache_dir")
    if options.get("cache") == "off" or not (folder or hasattr(config, "cache")):
        return None
    if folder is None:
        try:
            folder = config.cache.mkdir("selfconsistency")
        except OSError:  # a read-only checkout: saving will fail too, and say so
            folder = config.rootpath / config.getini("cache_dir") / "d" / "selfconsistency"
    return Recordings(folder, options.get("cache"), options.get("price"))


def open_ledger(config: pytest.Config, options: Options) -> Ledger:
    recordings = recordings_of(config, options)
    return Ledger(recordings, options.get("concurrency"), options.get("max_cost"))


@dataclass(frozen=True)
class Route:
    """The plugins and conftest.py files that choose a test's service."""

    #: Goes into recording keys: the nested folder whose conftest.py has a say, if any.
    name: str
    plugins: Hashable


class Supply:
    def __init__(self, config: pytest.Config, options: Options, ledger: Ledger) -> None:
        self._config = config
        self.replaying = options.get("cache") == "replay"
        self._routes: dict[Path, Route] = {}
        self._services: dict[Route, Service | RunStopped] = {}
        self._connecting = threading.Lock()
        secrets = Secrets()
        secrets.add([os.environ.get(options.get("api_key_env") or "")])
        terms = Terms(
            ledger,
            recordings_of(config, options),
            secrets,
            getattr(config, "workerinput", {}).get("workerid", "main"),
            options.get("timeout") or DEFAULT_TIMEOUT,
            options.get("price"),
            budgeted=options.get("max_cost") is not None,
        )
        self.sampler = Sampler(terms)

    def route(self, item: pytest.Item) -> Route:
        if item.path not in self._routes:
            hooks = (item.ihook.pytest_sc_provider, item.ihook.pytest_sc_client)
            plugins = tuple(impl.plugin_name for hook in hooks for impl in hook.get_hookimpls())
            root = self._config.rootpath
            folders = [Path(name).parent for name in plugins if name.endswith("conftest.py")]
            nested = [folder.relative_to(root) for folder in folders if root in folder.parents]
            name = max((folder.as_posix() for folder in nested), key=len, default="")
            self._routes[item.path] = Route(name, plugins)
        return self._routes[item.path]

    def known_service(self, item: pytest.Item) -> Service | None:
        """The test's service if it is set up already. Calls no hook."""
        service = self._services.get(self.route(item))
        return service if isinstance(service, Service) else None

    def service(self, item: pytest.Item) -> Service | None:
        """None in a replay, which needs no network and no key."""
        if self.replaying:
            return None
        service = self.connect(item)
        if isinstance(service, RunStopped):
            raise RunStopped(self.sampler.terms.ledger.stop(str(service)))
        return service

    def connect(self, item: pytest.Item) -> Service | RunStopped:
        route = self.route(item)
        with self._connecting:  # the repeats of a function all ask at once
            if route not in self._services:
                self._services[route] = self._call_hooks(item)
        return self._services[route]

    def _call_hooks(self, item: pytest.Item) -> Service | RunStopped:
        try:
            with _collector_paused():
                return Service(item.ihook.pytest_sc_provider(config=self._config, item=item))
        except RunStopped as error:
            return error
        except Exception as error:
            said = self.sampler.terms.secrets.hide_in_message(f"{type(error).__name__}: {error}")
            return RunStopped(f"pytest_sc_client or pytest_sc_provider failed with {said}")


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Importing the SDK makes many objects and no garbage. Looking for some slows it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            gc.freeze()  # and back: they count as old from now on, without a scan
            gc.unfreeze()
        if was_enabled:
            gc.enable()
