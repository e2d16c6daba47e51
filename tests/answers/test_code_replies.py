import sys

import pytest

from pytest_selfconsistency import answers

ADD = "def add(a, b):\n    return a + b\n"
PATCH = """\
diff --git a/m.py b/m.py
index 83db48f..bf269f4 100644
--- a/m.py
+++ b/m.py
@@ -1,2 +1,2 @@
 def add(a, b):
-    return a - b
+    return a + b
"""


def fenced(source, language="python"):
    return f"```{language}\n{source}```\n"


@pytest.mark.parametrize(
    "reply",
    [
        ADD,
        f"Here you go:\n{fenced(ADD)}That fixes it.",
        fenced(ADD, ""),
        fenced(ADD).replace("\n", "\r\n"),
        fenced(ADD).replace("```", "~~~"),
        f"Before:\n{fenced(ADD.replace('+', '-'))}After:\n{fenced(ADD)}",
        fenced(ADD) + fenced("print(add(1, 2))\n") + fenced("3\n", "text"),
        fenced(ADD) + fenced("def test_add():\n    assert add(1, 2) == 3\n"),
        "1. Use:\n   ```python\n   def add(a, b):\n       return a + b\n   ```",
        f"<think>{fenced('def add(): pass')}</think>\n{fenced(ADD)}",
    ],
)
def test_finds_the_source(reply):
    assert str(answers.code(reply)) == ADD


@pytest.mark.parametrize(
    "reply",
    ["", "Sorry", "I cannot fix that.", "Answer: none", "```python\n" + ADD, fenced("def f(:\n")],
)
def test_abstains_without_whole_code(reply):
    assert answers.code(reply) is None


def test_layout_comments_and_docstrings_do_not_vote():
    other = answers.code('def add(a,b):\n\t"""Sum."""\n\n\treturn (a+b)  # fixed\n')
    assert answers.same(answers.code(ADD), other)
    assert answers.matches(other, answers.read_label(answers.code, ADD))
    assert "# fixed" in other
    assert not answers.same(answers.code(ADD), answers.code(ADD.replace("a + b", "b + a")))


def test_other_languages_keep_all_but_blank_space():
    source = "function f() {\n  return 1;\n}\n"
    one = answers.code(fenced(source, "js"))
    assert answers.same(one, answers.code(fenced(source.replace("\n", " \n\n"), "js")))
    assert not answers.same(one, answers.code(fenced(source.replace("1", "2"), "js")))


def test_a_patch_votes_on_its_change():
    patch = answers.code(fenced(PATCH, "diff"))
    assert str(patch) == PATCH
    assert answers.same(patch, answers.code(PATCH.split("\n", 2)[2].replace("1,2", "7,2")))
    assert not answers.same(patch, answers.code(PATCH.replace("a + b", "a * b")))
    assert not answers.same(patch, answers.code(PATCH.replace("m.py", "n.py")))


@pytest.mark.filterwarnings("error")
def test_code_runs_nothing_and_warns_of_nothing(tmp_path):
    marker = tmp_path / "ran"
    assert answers.code(f"open({str(marker)!r}, 'w')\npattern = '\\d'\n")
    assert not marker.exists()


def test_candidates_that_behave_alike_are_one_answer():
    reader = answers.behaviour("add", [(1, 2), (0.1, 0.2), (1, "x")])
    one, other = reader(fenced(ADD)), reader("def add(*terms):\n    return sum(terms)")
    assert one.source == ADD
    assert answers.same(one, other)
    assert answers.matches(one, answers.read_label(reader, [3, 0.3, TypeError]))
    assert answers.matches(other, answers.read_label(reader, ADD))
    assert not answers.matches(one, answers.read_label(reader, ["3", 0.3, TypeError]))
    assert answers.differences(one, answers.read_label(reader, [4, 0.3, TypeError])) == [
        "add(1, 2): got 3, expected 4"
    ]
    with pytest.raises(answers.LabelError, match="list of 3 outputs"):
        answers.read_label(reader, [3])


def test_outputs_of_many_types():
    source = (
        "class P:\n    def __init__(self): self.x = 1\n"
        "def f(i):\n    print('noise')\n"
        "    return [iter([1]), {1: {2}}, float('inf'), P(), None, set()][i]\n"
        "if __name__ == '__main__':\n    input()\n"
    )
    outputs = answers.behaviour("f", range(6))(source).outputs
    assert outputs == [[1], {1: {2}}, float("inf"), ("P", {"x": 1}), None, set()]


def test_a_candidate_has_a_scratch_folder_and_none_of_our_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("SOME_API_KEY", "made-up")
    monkeypatch.chdir(tmp_path)
    source = "import os\ndef f():\n    open('x', 'w').close()\n    return os.getenv('SOME_API_KEY')"
    assert answers.behaviour("f", [()])(source).outputs == [None]
    assert not list(tmp_path.iterdir())


def test_a_candidate_that_never_returns_abstains():
    assert answers.behaviour("f", [()], timeout=0.2)("def f():\n    while True: pass") is None


@pytest.mark.parametrize(
    "source",
    [
        "def g(): pass",
        "import no_such_module\ndef f(): pass",
        "def f(): raise SystemExit",
        "def f(): return 'x' * 2_000_000",
        pytest.param(
            "def f(): return len(bytearray(200 * 2**20))",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits memory"),
        ),
    ],
)
def test_a_candidate_that_cannot_run_within_the_limits_abstains(source):
    assert answers.behaviour("f", [()], memory_mb=64)(source) is None


def test_behaviour_needs_an_input():
    with pytest.raises(ValueError, match="at least one input"):
        answers.behaviour("f", [])
