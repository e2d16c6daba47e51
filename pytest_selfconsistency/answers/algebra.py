"""Questions for math-verify, put to a process of its own.

Only ending a process stops 9^{9^{9^9}}. The library's own time limit takes over SIGALRM, which
pytest-timeout needs, and works only on the main thread.
"""

import atexit
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

SECONDS_A_QUESTION = 5.0


class _Worker:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[str] | None = None
        atexit.register(self._stop)

    def ask(self, *expressions: str) -> Any:
        """The worker's answer, or None if it ran out of time."""
        with self._lock:
            line = ""
            try:
                process = self._process or self._start()
                assert process.stdin and process.stdout
                print(
                    json.dumps([SECONDS_A_QUESTION, *expressions]), file=process.stdin, flush=True
                )
                line = process.stdout.readline()
            finally:
                if not line:  # After Ctrl-C too, or this answer would go to the next question.
                    self._stop()
            return json.loads(line) if line else None

    def _start(self) -> "subprocess.Popen[str]":
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("algebra_worker.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        assert process.stdout
        if (greeting := process.stdout.readline().strip()) != "ready":
            raise ImportError(f"answers.math could not load math-verify: {greeting}")
        return process

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()


@cache
def _worker(process_id: int) -> _Worker:
    """One for each process: a fork must not talk on its parent's pipes."""
    return _Worker()


@lru_cache(maxsize=4096)
def evaluate(latex: str) -> Any:
    """{"rational": "1/2"}, {"real": 1.41} or, for all else, {"real": None}. None if unreadable."""
    return _worker(os.getpid()).ask(latex)


@lru_cache(maxsize=4096)
def are_equivalent(a: str, b: str) -> bool:
    return _worker(os.getpid()).ask(a, b) is True
