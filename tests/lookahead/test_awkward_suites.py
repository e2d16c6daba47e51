"""With look-ahead on or off, a suite has the same outcomes, prompts and side effects."""

import os
import shutil
import sys
import textwrap

import duckdb  # noqa: F401  (a native module must not be imported anew by each pytester run)
import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="there are no scouts without fork")

CASES = 8
#: Each is set-up code, and the body of a test that has `number` and must make a `prompt`.
#: What is in the folder "world" at the end counts as a side effect.
SUITES = {
    "shared iterator": ("feed = iter(range(100, 999))", "prompt = f'{next(feed)} {number}'"),
    "state changed after the vote": (
        "history = []\n@pytest.fixture(autouse=True)\ndef remember(): yield; history.append(1)",
        "prompt = f'{len(history)} {number}'",
    ),
    "mutated parameter": (
        "@pytest.fixture(params=[[]])\ndef extra(request): return request.param",
        "extra.append('x'); prompt = f'{extra} {number}'",
    ),
    "seeded random": ("import random; random.seed(4)", "prompt = f'{random.random()} {number}'"),
    "file written": ("", "with open('world/log', 'a') as log: log.write('x')"),
    "file already open": (
        "log = open('world/log', 'a'); atexit = pytest.fixture(scope='module', autouse=True)"
        "(lambda request: request.addfinalizer(log.close))",
        "log.write('x'); log.flush()",
    ),
    "file being read": (
        "import os; source = os.open(__file__, os.O_RDONLY)",
        "prompt = f'{os.read(source, 1)} {number}'",
    ),
    "file deleted": (
        "import os\nfor n in range(8): open(f'world/{n}', 'w').close()",
        "os.remove(f'world/{number}')",
    ),
    "folder made": ("import os", "os.mkdir(f'world/{number}')"),
    "subprocess": ("import subprocess", "subprocess.run('echo x >> world/log', shell=True)"),
    "sqlite in wal mode": (
        """
        import sqlite3

        @pytest.fixture(scope="module")
        def extra():
            db = sqlite3.connect("db", isolation_level=None)
            db.executescript("pragma journal_mode=wal; drop table if exists t; create table t(x)")
            yield db
            with open("world/rows", "w") as rows:
                print(db.execute("select * from t").fetchall(), file=rows)
                print(db.execute("pragma integrity_check").fetchall(), file=rows)
            db.close()
        """,
        "extra.execute('insert into t values (?)', [number])",
    ),
    "native database driver": (
        """
        import duckdb
        with duckdb.connect("duck") as db:
            db.execute("create or replace table t(x int)")
        """,
        """
        with duckdb.connect("duck") as db:
            db.execute("insert into t values (1)")
            prompt = f"{db.execute('select count(*) from t').fetchall()} {number}"
        """,
    ),
    "native code that opens a file": (
        "import ctypes, os; libc = ctypes.CDLL(None); open('world/log', 'w').close()",
        """
        log = libc.open(b"world/log", os.O_WRONLY | os.O_APPEND)
        libc.write(log, b"x", 1), libc.close(log)
        """,
    ),
    "shared memory": (
        "import mmap; shared = mmap.mmap(-1, 1)",
        "shared[0] += 1; prompt = f'{shared[0]} {number}'",
    ),
    "shared memory unlinked": (
        "import _posixshmem, os; name = f'/sc-test-{os.getpid()}'\n"
        "for n in range(8): os.close(_posixshmem.shm_open(name + str(n), os.O_CREAT))",
        "_posixshmem.shm_unlink(name + str(number))",
    ),
    "hang": (
        "import os, time; real = os.getpid()",
        "time.sleep(600 if number == 3 and os.getpid() != real else 0)",
    ),
    "crash": ("import os; real = os.getpid()", "os.getpid() == real or os.abort()"),
    "swallowed stop": (
        "",
        """
        try: sc_model(f"first {number}")
        except BaseException: prompt = "fallback 0"
        """,
    ),
}
NEED_THE_SEAL = (
    *("file written", "file already open", "file being read", "file deleted", "folder made"),
    *("subprocess", "sqlite in wal mode", "native code that opens a file", "shared memory"),
)
#: Those whose guesses can be wrong in a way that only the real run shows.
MAY_WASTE = ("state changed after the vote", "file being read")


def observe(project, server, name, *options):
    setup, body = map(textwrap.dedent, SUITES[name])
    project.suite(
        f"{setup}\n"
        + ("" if "def extra" in setup else "@pytest.fixture\ndef extra(): pass\n")
        + f"@pytest.mark.parametrize('number', range({CASES}))\n"
        + "def test_it(sc_model, extra, number):\n"
        + "    prompt = f'Say {number}'\n"
        + textwrap.indent(body, "    ")
        + "\n    assert sc_model(prompt, extract=answers.number) == number % 7\n"
    )
    world = project.path / "world"
    shutil.rmtree(world, ignore_errors=True)
    world.mkdir()
    server.reset()
    server.latency = 0.02 if "--sc-no-lookahead" not in options else 0
    result = project.run("-Werror", *options)
    scored = [vote["prompt"] for case in result.report["cases"] for vote in case["votes"]]
    effects = {path.name: path.is_dir() or path.read_text() for path in world.iterdir()}
    return result.exit_code, result.outcomes, scored, effects


@pytest.mark.parametrize("name", SUITES)
def test_look_ahead_changes_nothing(project, server, name):
    if name == "shared memory" and sys.platform != "linux":
        pytest.skip("shared memory is protected on Linux only")
    without = observe(project, server, name, "--sc-no-lookahead")
    assert list(without[1].values()) == ["correct"] * 7 + ["wrong"]
    assert observe(project, server, name) == without
    wasted = set(server.prompts) - set(without[2])
    assert len(wasted) <= (3 if name in MAY_WASTE else 0)


@pytest.mark.parametrize("name", NEED_THE_SEAL)
def test_without_the_seal_it_would(project, server, monkeypatch, name):
    without = observe(project, server, name, "--sc-no-lookahead")
    monkeypatch.setattr("pytest_selfconsistency.runner.lookahead.scout.seal", lambda *_: None)
    assert observe(project, server, name) != without
