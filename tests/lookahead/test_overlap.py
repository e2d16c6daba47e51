"""Look-ahead overlaps the waits of many tests, and spends little on guesses that miss."""

import os
import subprocess
import sys
import tempfile
import time

import pytest
from loopback import error, prompt_of

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="there are no scouts without fork")

EACH = "@pytest.mark.parametrize('number', range(24))"
ASK = "assert sc_model(f'Say {number}') == number"
SUITES = {
    "plain": f"{EACH}\ndef test_it(sc_model, number): {ASK}",
    "tmp_path": f"""
{EACH}
def test_it(sc_model, tmp_path, capfd, caplog, number):
    import ssl, tempfile
    tempfile.TemporaryFile().close()
    ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_default_verify_paths()
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/prompt").write_text(f"Say {{number}}")
    print("asking")
    assert sc_model((tmp_path / "deep/prompt").read_text()) == number
""",
    "wide fixtures": f"""
@pytest.fixture(scope="module")
def word():
    with open("word", "w") as file: file.write("Say")
    return "Say"

class TestIt:
    @pytest.fixture(scope="class")
    @staticmethod
    def template(word):
        import colorsys, _decimal
        return word + " {{}}"

    {EACH}
    def test_it(self, sc_model, template, number):
        assert sc_model(template.format(number)) == number
""",
    "async": f"""
@pytest.mark.asyncio
{EACH}
async def test_it(sc_model, number): assert await sc_model.acall(f"Say {{number}}") == number
""",
    "async in one loop": f"""
@pytest.mark.asyncio(loop_scope="session")
{EACH}
async def test_it(sc_model, number): assert await sc_model.acall(f"Say {{number}}") == number
""",
    "async with a wide fixture": f"""
@pytest.fixture(scope="module", autouse=True)
def word(): open("word", "w").close()

@pytest.mark.asyncio
{EACH}
async def test_it(sc_model, number): assert await sc_model.acall(f"Say {{number}}") == number
""",
    "anyio": f"""
@pytest.fixture
def anyio_backend(): return "asyncio"

@pytest.mark.anyio
{EACH}
async def test_it(sc_model, number): assert await sc_model.acall(f"Say {{number}}") == number
""",
    "the user's app": f"""
{EACH}
def test_it(sc_model, number):
    def solve():
        messages = [{{"role": "user", "content": f"Say {{number}}"}}]
        reply = sc_model.client.chat.completions.create(model="m", messages=messages)
        return reply.choices[0].message.content
    assert sc_model.vote(solve, extract=answers.number) == number
""",
    "a shared iterator": f"""
feed = iter(range(999))
{EACH}
def test_it(sc_model, number): assert sc_model(f"Say {{next(feed)}}") == number
""",
}


@pytest.fixture(autouse=True)
def _a_slow_service(server):
    server.latency = 0.15


@pytest.mark.parametrize("name", SUITES)
def test_requests_overlap_and_none_is_wasted(project, server, name):
    project.ini("asyncio_default_fixture_loop_scope = function")
    project.suite(SUITES[name])
    result = project.run("-p", "anyio" if name == "anyio" else "asyncio")
    assert (result.counts(), server.samples) == ((24, 0, 0, 0), 72)
    assert server.peak >= 8
    assert "Look-ahead" not in result.output


def test_later_rounds_and_later_calls_overlap_too(project, server):
    server.replies = {f"Say {n}": [str(n), "99", str(n), str(n)] for n in range(24)}
    project.suite(f"""
        {EACH}
        def test_it(sc_model, number):
            first = sc_model(f"Say {{number}}")
            assert sc_model(f"Again {{first.answer}}") == number
    """)
    assert (project.run().counts(), server.samples) == ((24, 0, 0, 0), 24 * 7)
    # One test at a time would alternate them.
    assert "A" * 8 in "".join(prompt[0] for prompt in server.prompts)


def test_many_small_files(project, server):
    for number in range(24):
        project.suite(f"def test_it(sc_model, number={number}): {ASK}", f"test_{number}.py")
    assert (project.run().counts(), server.samples) == ((24, 0, 0, 0), 72)
    assert server.peak >= 8


@pytest.mark.parametrize("scheduler", ["load", "worksteal"])
def test_xdist_pays_once(project, server, scheduler):
    project.numbers(60)
    assert project.run("-n2", f"--dist={scheduler}").counts() == (60, 0, 0, 0)
    assert (server.samples, server.peak >= 12) == (180, True)


@pytest.mark.parametrize(
    ("first_line", "reason"),
    [
        ("import uuid; noise = uuid.uuid4()", "requests are not the same"),
        ("noise = open('log', 'a').close()", "writes a file"),
    ],
)
def test_the_summary_says_why_it_could_not_help(project, server, first_line, reason):
    project.suite(f"""
        @pytest.mark.parametrize("number", range(10))
        def test_it(sc_model, number):
            {first_line}
            assert sc_model(f"{{noise}} {{number}}") == number
    """)
    result = project.run()
    assert (result.exit_code, server.samples) == (0, 30)
    assert result.words.count("Look-ahead could not speed up test_it") == 1
    assert reason in result.words


@pytest.mark.parametrize("dissent", [False, True])
def test_prompts_that_depend_on_earlier_replies_waste_a_fifth_at_most(project, server, dissent):
    server.latency = 0.01
    if dissent:
        server.replies["0 0"] = ["0", "5", "6", "0", "0"]
    project.suite("""
        history = []

        @pytest.mark.parametrize("number", range(40))
        def test_it(sc_model, number):
            history.append(sc_model(f"{len(history)} {number}"))
    """)
    result = project.run()
    assert len(set(server.prompts)) <= 48
    assert result.totals["samples"] == server.samples


def test_an_early_failure_under_x_spends_little(project, server):
    project.numbers(200, wrong=[3])
    result = project.run("-x")
    assert len(server.requests) <= 40
    assert result.totals["samples"] == server.samples


@pytest.mark.parametrize("how", ["option", "marker", "no fork"])
def test_without_scouts_one_test_runs_at_a_time(project, server, monkeypatch, how):
    server.latency = 0.03
    project.numbers(6, marker="lookahead=False" if how == "marker" else "")
    if how == "no fork":
        monkeypatch.delattr(os, "fork")
    result = project.run(*(["--sc-no-lookahead"] if how == "option" else []))
    assert (result.counts(), server.peak) == ((6, 0, 0, 0), 1)


def test_no_scout_or_scratch_folder_outlives_the_run(project, server, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    project.suite(f"""
        import os, time
        real = os.getpid()

        @pytest.mark.parametrize("number", range(3))
        def test_it(sc_model, number):
            time.sleep(0 if os.getpid() == real else 600)
            {ASK}
    """)
    command = [sys.executable, "-m", "pytest", *project.arguments()]
    run = subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)
    assert run.wait() == 0
    time.sleep(0.05)
    with pytest.raises(ProcessLookupError):
        os.killpg(run.pid, 0)
    assert not list(tmp_path.glob("pytest-scout-*"))


def test_a_guess_that_fails_harms_no_other_case(project, server):
    server.intercept = lambda body: body["model"] == "typo" and error(404, "No such model.")
    project.suite(SUITES["plain"] + "\ndef test_typo(sc_model): sc_model('Say 1', model='typo')")
    assert project.run().counts() == (24, 0, 1, 0)


@pytest.mark.usefixtures("short_backoff")
def test_a_case_whose_guess_ran_out_of_tries_gets_its_own(project, server):
    def failing(body):
        return prompt_of(body) == "Say 20" and server.prompts.count("Say 20") <= 9

    server.intercept = lambda body: failing(body) and error(503, "Overloaded.")
    project.suite(SUITES["plain"])
    assert project.run().counts() == (24, 0, 0, 0)


def test_the_summary_names_a_test_that_hangs_in_scouts(project):
    project.suite(f"""
        import concurrent.futures
        threads = concurrent.futures.ThreadPoolExecutor(1)
        threads.submit(int).result()

        @pytest.mark.parametrize("number", range(18))
        def test_it(sc_model, number):
            threads.submit(int).result()
            {ASK}
    """)
    assert "test_it: it hangs or crashes" in project.run().words
