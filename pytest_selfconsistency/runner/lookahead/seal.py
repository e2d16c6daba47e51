"""Cuts a forked process off from the world, so that a test run in it leaves no trace.

This guards against ordinary test code, not against code that sets out to escape.
"""

import _multiprocessing
import _posixshmem
import asyncio.selector_events
import contextlib
import ctypes
import faulthandler
import functools
import mmap
import os
import resource
import select
import ssl
import stat
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

#: Audit events that change the file system, with the places of the paths and their folder's fd.
_CHANGES: dict[str, tuple[tuple[int, int | None], ...]] = {
    "os.chflags": ((0, None),),
    "os.chmod": ((0, 2),),
    "os.chown": ((0, 3),),
    "os.link": ((0, 2), (1, 3)),
    "os.mkdir": ((0, 2),),
    "os.remove": ((0, 1),),
    "os.removexattr": ((0, None),),
    "os.rename": ((0, 2), (1, 3)),
    "os.rmdir": ((0, 1),),
    "os.setxattr": ((0, None),),
    "os.symlink": ((1, 2),),
    "os.truncate": ((0, None),),
    "os.utime": ((0, 3),),
    "shutil.rmtree": ((0, 1),),
}
_REFUSED = {
    **dict.fromkeys(
        ("os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.system", "subprocess.Popen"),
        "starts a process",
    ),
    **dict.fromkeys(("os.kill", "os.killpg"), "sends a signal"),
    **dict.fromkeys(
        (
            *("socket.bind", "socket.connect", "socket.sendmsg", "socket.sendto"),
            *("socket.getaddrinfo", "socket.gethostbyname", "syslog.syslog"),
        ),
        "opens a connection",
    ),
}
_UNAUDITED: tuple[tuple[object, str], ...] = (
    (os, "mkfifo"),
    (os, "mknod"),
    (_posixshmem, "shm_unlink"),
    (_multiprocessing, "sem_unlink"),
)
_NEED_DESCRIPTORS: tuple[tuple[object, str], ...] = (
    (asyncio.selector_events.BaseSelectorEventLoop, "__init__"),
    (os, "dup"),
    (os, "pipe"),
    (ssl.SSLContext, "load_verify_locations"),
    (ssl.SSLContext, "set_default_verify_paths"),
)
_WRITES = "writes a file outside tmp_path"
_READS = ("os.listdir", "os.scandir", "import")
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND


def seal(scratch: Path, keep: int, refuse: Callable[[str], NoReturn]) -> None:
    """Only `scratch` stays writable, and only the descriptor `keep` still leads anywhere."""
    faulthandler.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    sys.dont_write_bytecode = True
    tempfile.tempdir = str(scratch / "temp")
    os.mkdir(tempfile.tempdir)
    _replace_descriptors(keep)
    _protect_shared_memory()
    _Guard(scratch, refuse).install()


def _replace_descriptors(keep: int) -> None:
    import fcntl

    inherited = [int(name) for name in os.listdir("/dev/fd")]
    ours = {keep, unwritable := os.open(os.devnull, os.O_RDONLY)}
    ours.add(sink := os.open(os.devnull, os.O_WRONLY))
    for descriptor in set(inherited) - ours:
        try:
            info = os.fstat(descriptor)
        except OSError:
            continue  # the listing's own
        captured = stat.S_ISREG(info.st_mode) and info.st_nlink == 0
        if descriptor > 2 and stat.S_ISSOCK(info.st_mode):
            os.dup2(unwritable, descriptor)
        elif descriptor <= 2 or captured or stat.S_ISFIFO(info.st_mode) or os.isatty(descriptor):
            with tempfile.TemporaryFile() as file:
                os.dup2(file.fileno(), descriptor)
        elif "eventpoll" in os.path.realpath(f"/proc/self/fd/{descriptor}"):
            with select.epoll() as fresh:  # so that a session's event loop still runs
                os.dup2(fresh.fileno(), descriptor)
        else:
            # Read-only, so that a database cannot take the locks that would let it write.
            is_log = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY
            os.dup2(sink if is_log else unwritable, descriptor)


def _protect_shared_memory() -> None:
    """A write to memory shared with the real process now kills the scout instead. Linux only."""
    with contextlib.suppress(FileNotFoundError), open("/proc/self/maps", "rb") as maps:
        for line in maps:
            if b" rw-s " in line:
                start, end = (int(address, 16) for address in line.split()[0].split(b"-"))
                protect = ctypes.CDLL(None).mprotect
                protect(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.PROT_READ)


class _Guard:
    """Refuses side effects from Python, and leaves native code no descriptor to open."""

    def __init__(self, scratch: Path, refuse: Callable[[str], NoReturn]) -> None:
        self._scratch = os.path.realpath(scratch) + os.sep
        self._refuse = refuse
        self._usual = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._lock = threading.RLock()
        self._lifted_for: set[object] = set()

    def install(self) -> None:
        # These need a descriptor, or change the world, without an audit event to say so.
        for owner, name in _NEED_DESCRIPTORS:
            setattr(owner, name, self._lifting(getattr(owner, name)))
        for owner, name in _UNAUDITED:
            if hasattr(owner, name):
                setattr(owner, name, lambda *_, **__: self._refuse(_WRITES))
        sys.addaudithook(self._audit)
        self._lower(None)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            path, _, flags = arguments
            if flags & _WRITE_FLAGS and not isinstance(path, int) and path != os.devnull:
                self._require_scratch(path, None)
            self._lift_for_this_call()
        elif event in _READS:
            self._lift_for_this_call()
        elif event in _CHANGES:
            if event != "os.mkdir" or not os.path.isdir(arguments[0]):  # exist_ok changes nothing
                for path, folder in _CHANGES[event]:
                    self._require_scratch(arguments[path], arguments[folder] if folder else None)
        elif event in _REFUSED:
            self._refuse(_REFUSED[event])
        elif event == "socket.__new__" and not self._lifted_for:
            self._refuse("opens a connection")
        elif event == "sqlite3.connect" and arguments[0] != ":memory:":
            self._refuse("opens a database")

    def _require_scratch(self, path: Any, folder: int | None) -> None:
        name = f"/proc/self/fd/{path}" if isinstance(path, int) else os.fsdecode(path)
        if folder is not None and folder >= 0:
            name = os.path.join(f"/proc/self/fd/{folder}", name)
        # Both, as a link is itself removed or renamed, but written through.
        places = (os.path.realpath(name), os.path.realpath(os.path.dirname(name)) + os.sep)
        if not all(place.startswith(self._scratch) for place in places):
            self._refuse(_WRITES)

    def _lift_for_this_call(self) -> None:
        # An audit hook runs before its operation. The next profiling event comes right after it.
        thread = threading.get_ident()

        def lower(*_: object) -> None:
            sys.setprofile(None)
            self._lower(thread)

        self._lift(thread)
        sys.setprofile(lower)

    def _lifting(self, function: Callable[..., Any]) -> Any:
        @functools.wraps(function)
        def lifted(*args: Any, **kwargs: Any) -> Any:
            with self._lifted():
                return function(*args, **kwargs)

        return lifted

    @contextlib.contextmanager
    def _lifted(self) -> Iterator[None]:
        self._lift(reason := object())
        try:
            yield
        finally:
            self._lower(reason)

    def _lift(self, reason: object) -> None:
        with self._lock:
            self._lifted_for.add(reason)
            resource.setrlimit(resource.RLIMIT_NOFILE, self._usual)

    def _lower(self, reason: object) -> None:
        with self._lock:
            self._lifted_for.discard(reason)
            if not self._lifted_for:  # 3 rather than 0, which would break pytest's capture
                resource.setrlimit(resource.RLIMIT_NOFILE, (3, self._usual[1]))
