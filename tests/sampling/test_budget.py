import random
import signal
import subprocess
import sys
import time

import pytest

PRICE = "--sc-price=1000,1000"


def paid(server):
    return (server.input_tokens + server.output_tokens) / 1000


@pytest.mark.parametrize(("budget", "workers"), [(1, ()), (20, ()), (20, ("-n2",))])
def test_a_budget_is_kept_and_mostly_used(project, server, budget, workers):
    server.latency = 0.01
    server.answer = lambda p: "so " * random.Random(p).randrange(40, 200) + p.split()[-1]
    project.numbers(150)
    result = project.run(f"--sc-max-cost={budget}", PRICE, "--sc-min-accuracy=0", *workers)
    assert budget / 2 <= paid(server) <= budget * 1.05
    assert result.totals["cost_usd"] == pytest.approx(paid(server))
    assert (result.exit_code, result.report["gates"][0]["passed"]) == (1, False)
    assert result.words.count("is spent") == 1


def test_reuse_carries_on_after_a_budget_stop(project, server):
    project.numbers(30)
    assert 0 < project.run("--sc-max-cost=0.2", PRICE).totals["correct"] < 30
    result = project.run("--sc-cache=reuse")
    assert (result.exit_code, server.samples) == (0, 90)
    assert result.totals["samples"] + result.totals["replayed"] == 90


def test_a_budget_that_is_just_enough(project, server):
    project.numbers(20)
    project.run(PRICE)
    enough = paid(server) * 1.1
    assert project.run(f"--sc-max-cost={enough}", PRICE).exit_code == 0


def test_a_budget_needs_a_price(project, server):
    project.numbers(3)
    result = project.run("--sc-max-cost=1", "--sc-model=unheard-of")
    assert (result.exit_code, server.requests) == (1, [])
    assert "Give --sc-price" in result.words


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_keeps_the_old_recordings_and_can_resume(project, server, how):
    project.numbers(6)
    project.run()
    server.reset()
    server.answer = lambda prompt: "The answer is 999."
    server.latency = lambda body: 60 if "Say 3" in str(body) else 0
    arguments = project.arguments("--sc-min-accuracy=0", "--sc-no-lookahead")
    with subprocess.Popen([sys.executable, "-m", "pytest", *arguments], stdout=-1) as process:
        while "Say 3" not in server.prompts and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(getattr(signal, how))
        output = process.communicate(timeout=30)[0].decode()
    if how == "SIGINT":
        assert (process.returncode, "incomplete" in output) == (2, True)
    assert project.run("--sc-cache=replay").counts() == (6, 0, 0, 0)
    server.reset()
    assert project.run("--sc-cache=reuse").counts() == (3, 3, 0, 0)
    assert not server.requests


def test_a_budget_holds_when_replies_grow_longer(project, server):
    server.latency = 0.03
    server.answer = lambda p: "so, " * (10 if int(p.split()[-1]) < 10 else 2000) + p.split()[-1]
    project.numbers(100)
    project.run("--sc-max-cost=100", PRICE)
    assert 50 <= paid(server) <= 105
