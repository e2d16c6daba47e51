import pytest

from pytest_selfconsistency import answers

SYSTEM = "Fix the bug with the smallest change. Reply with only the corrected function."


@pytest.mark.self_consistency(min_accuracy=0.5)
@pytest.mark.sc_cases("bug_fixes.jsonl")
def test_bug_fixes(sc_model, report, buggy, fixed):
    prompt = f"{report}\n\n```python\n{buggy}\n```"
    # answers.code runs nothing. It ignores layout and comments, but a rewrite is another answer.
    assert sc_model(prompt, system=SYSTEM, extract=answers.code, max_tokens=150) == fixed
