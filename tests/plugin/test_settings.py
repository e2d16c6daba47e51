import subprocess
import sys

import pytest


def test_a_call_beats_the_command_line_beats_the_marker_beats_the_ini_file(project, server):
    project.ini("sc_n = 2", "sc_stop = never")
    project.suite("""
        def test_ini(sc_model): sc_model("ini 1")

        @pytest.mark.self_consistency(n=3, model="marked")
        class TestMarked:
            @pytest.mark.self_consistency(temperature=0.1)
            def test_marker(self, sc_model): sc_model("marker 1")
            def test_call(self, sc_model): sc_model("call 1", n=7)
    """)
    project.run()
    assert server.dealt == {"ini 1": 2, "marker 1": 3, "call 1": 7}
    assert {"model": "marked", "temperature": 0.1}.items() < server.requests[1].items()
    server.reset()
    project.run("--sc-n=4")
    assert server.dealt == {"ini 1": 4, "marker 1": 4, "call 1": 7}


@pytest.mark.parametrize(
    ("marker", "message", "workers"),
    [
        ("min_acuracy=0.5", "Did you mean 'min_accuracy'?", ()),
        ("min_acuracy=0.5", "Did you mean 'min_accuracy'?", ("-n2",)),
        ("n=0", "n must be a whole number", ()),
        ("n=True", "n must be a whole number", ()),
        ("min_accuracy=85", "for 85%, write 0.85", ()),
        ("min_agreement='0.8'", "a number from 0 to 1", ()),
        ("min_pass_rate=float('nan')", "a number from 0 to 1", ()),
        ("5", "only named arguments", ()),
    ],
)
def test_a_bad_marker_is_a_usage_error_before_any_spending(
    project, server, marker, message, workers
):
    project.suite("def test_first(sc_model): sc_model('Say 1')", "test_a.py")
    project.numbers(2, marker=marker)
    result = project.run(*workers)
    assert (result.exit_code, server.requests) == (pytest.ExitCode.USAGE_ERROR, [])
    assert result.output.count(message) == 1


@pytest.mark.parametrize(
    "option",
    [
        *(
            "--sc-n=0",
            "--sc-n=five",
            "--sc-min-accuracy=85",
            "--sc-min-accuracy=",
            "--sc-stop=soon",
        ),
        *(
            "--sc-cache=on",
            "--sc-price=1",
            "--sc-price=-1,2",
            "--sc-sweep=1,x",
            "--sc-max-cost=nan",
        ),
        *("--sc-base-url=localhost:80", "--sc-concurrency=0", "--sc-compare=prompt", "-osc_n=many"),
        "-osc_min_accuracy=85",
    ],
)
def test_a_bad_option_is_named(project, server, option):
    project.numbers(2)
    result = project.run(option)
    assert (result.exit_code, server.requests) == (pytest.ExitCode.USAGE_ERROR, [])
    assert option.removeprefix("-o").partition("=")[0] in result.output


def test_no_model_is_one_message(project):
    project.ini(model=None)
    project.numbers(20)
    result = project.run()
    assert (result.exit_code, result.words.count("No model is set")) == (1, 1)


def test_ini_paths_start_at_the_ini_file(project, monkeypatch):
    project.ini("sc_cache_dir = recordings")
    project.suite("def test_it(sc_model): sc_model('Say 1')", "deep/test_it.py")
    monkeypatch.chdir(project.path / "deep")
    project.run()
    assert len(list(project.path.glob("recordings/*.json"))) == 1


def test_without_pytests_cache(project):
    project.numbers(2)
    assert project.run("-p", "no:cacheprovider", "--strict-markers", "-Werror").exit_code == 0
    assert "need --sc-cache-dir" in project.run("-p", "no:cacheprovider", "--sc-cache=reuse").output


@pytest.mark.parametrize("extra", [("-n2",), ()])
def test_a_collection_error_spends_nothing(project, server, extra):
    project.numbers(4)
    project.suite("@pytest.mark.sc_cases('no.csv')\ndef test_it(sc_model, a): pass", "test_bad.py")
    assert (project.run(*extra).exit_code != 0, server.requests) == (True, [])


def test_a_report_that_cannot_be_written_fails_the_run(project):
    project.numbers(1)
    result = project.run("--sc-markdown=pytest.ini/report.md")
    assert (result.exit_code, "Could not write" in result.output) == (1, True)


@pytest.mark.parametrize("replay", [False, True])
def test_a_run_that_sends_nothing_imports_nothing_heavy(project, replay):
    heavy = {"openai", "genai_prices", "aiohttp", "pydantic"}
    project.numbers(2)
    if replay:
        project.run()
    else:
        project.write("pytest.ini", "[pytest]")
        project.write("test_suite.py", "def test_plain(): pass")
        heavy |= {"tabulate", "asyncio", "pytest_selfconsistency.answers"}
    arguments = ["-p", "selfconsistency", *(["--sc-cache=replay"] if replay else [])]
    program = f"import pytest, sys; code = pytest.main({arguments}); print(code, *sys.modules)"
    output = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout
    code, *modules = output.splitlines()[-1].split()
    assert code in ("0", "ExitCode.OK")
    assert "pytest_selfconsistency.plugin" in modules
    assert not heavy & set(modules)
