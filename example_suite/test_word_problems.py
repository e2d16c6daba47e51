import pytest

from pytest_selfconsistency import answers

# A worked example keeps a small model's steps short and its last line easy to read.
PROMPT = [
    {"role": "system", "content": "Solve the problem in short steps, then give the answer."},
    {
        "role": "user",
        "content": "A shop has 3 boxes of 10 pens and sells 8 pens. How many are left?",
    },
    {
        "role": "assistant",
        "content": "It starts with 3 * 10 = 30 pens.\nThat leaves 30 - 8 = 22 pens.\nAnswer: 22",
    },
]


@pytest.mark.self_consistency(min_accuracy=0.75)
@pytest.mark.sc_cases("word_problems.csv")
def test_word_problems(sc_model, question, expected):
    messages = [*PROMPT, {"role": "user", "content": question}]
    assert sc_model(messages, extract=answers.number, max_tokens=250) == expected
