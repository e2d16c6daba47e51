import pytest

from pytest_selfconsistency import answers


@pytest.mark.self_consistency(min_accuracy=0)
@pytest.mark.sc_cases("cases.jsonl")
def test_app(sc_model, question, gold):
    client = sc_model.client

    def solve():
        messages = [{"role": "user", "content": question}]
        reply = client.chat.completions.create(model="gpt-4o-mini", messages=messages)
        return reply.choices[0].message.content

    assert sc_model.vote(solve, extract=answers.date) == gold
