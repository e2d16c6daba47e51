"""Run a model's code in another process, with limits that stop accidents but not attacks."""

import ast
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_MOST_OUTPUT_BYTES = 1_000_000


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_mb: int


@dataclass(frozen=True)
class Raised:
    """The output of a call that ended in an exception."""

    raised: str


def run_limited(
    source: str, function: str, arguments: list[tuple[Any, ...]], limits: Limits
) -> list[Any] | None:
    """Each call's output, or None if the source does not load or goes over a limit."""
    job = (source, function, arguments, limits.seconds, limits.memory_mb, _MOST_OUTPUT_BYTES)
    with tempfile.TemporaryDirectory(prefix="sc-behaviour-", ignore_cleanup_errors=True) as folder:
        job_file, results, scratch = (Path(folder, name) for name in ("job", "results", "scratch"))
        job_file.write_bytes(pickle.dumps(job))
        scratch.mkdir()
        script = Path(__file__).with_name("candidate_runner.py")
        process = subprocess.Popen(
            [sys.executable, "-P", "-B", script, job_file, results],
            cwd=scratch,
            env=_bare_environment(scratch),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            process.wait(limits.seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            _end(process)
        return _outputs(results)


def _bare_environment(scratch: Path) -> dict[str, str]:
    # Python cannot start on some systems without these.
    needed = {
        name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ
    }
    folders = dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(scratch))
    return {**needed, **folders, "PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "OMP_NUM_THREADS": "1"}


def _end(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)  # With whatever it started.
    process.kill()
    process.wait()


def _outputs(results: Path) -> list[Any] | None:
    """Results come as literals, since unpickling would run the candidate's code in here."""
    try:
        if results.stat().st_size > _MOST_OUTPUT_BYTES:
            return None
        outcomes = ast.literal_eval(results.read_text(encoding="utf-8"))
        return [value if returned else Raised(value) for returned, value in outcomes]
    except (OSError, SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None
