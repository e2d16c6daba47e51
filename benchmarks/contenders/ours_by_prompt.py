import pytest

from pytest_selfconsistency import answers


@pytest.mark.self_consistency(min_accuracy=0)
@pytest.mark.sc_cases("cases.jsonl")
def test_prompt(sc_model, question, gold):
    assert sc_model(question, extract=answers.date) == gold
