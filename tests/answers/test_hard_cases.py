"""Replies that trip simple extractors. The rows are model-labelled."""

import json
from pathlib import Path

import pytest

from pytest_selfconsistency import answers

LINES = Path(__file__).with_name("hard_cases.jsonl").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("row", [json.loads(line) for line in LINES], ids=lambda row: row["reader"])
def test_hard_case(row):
    reader = getattr(answers, row["reader"])
    if "argument" in row:
        reader = reader(row["argument"])
    answer = reader(row["reply"])
    assert answers.plain(answer) == row["answer"] or answers.spell(answer) == row["answer"]
