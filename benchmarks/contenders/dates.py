"""The task, for the contenders that have no reader or vote of their own."""

import json
import re
from collections import Counter
from pathlib import Path

CASES = [json.loads(line) for line in Path("cases.jsonl").read_text().splitlines()]


def last_date(text):
    return (re.findall(r"\d\d/\d\d/\d{4}", text) or [None])[-1]


def majority(answers):
    return next((answer for answer, _ in Counter(answers).most_common() if answer), None)
