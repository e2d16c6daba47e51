"""Accuracy and speed of the answer readers on recorded replies.

python benchmarks/readers.py DATA_FOLDER [--math-verify]
"""

import argparse
import json
import re
import time
from collections import Counter
from functools import partial
from pathlib import Path

from tabulate import tabulate

from pytest_selfconsistency import answers

SAMPLES_A_VOTE = 10
STRICT_CHOICE = r'Answer\("([A-E])"\)'
SENTENCE_LABELS = ["1a", "1b", "1c", "2a", "2b", "2c", "2d", "3a", "3b", "3c", "3d"]


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def timed(reader, replies, passes=5):
    """The answers, and the CPU microseconds a reply in the fastest pass."""
    seconds = []
    for _ in range(passes):
        start = time.process_time()
        found = [reader(reply) for reply in replies]
        seconds.append(time.process_time() - start)
    return found, round(min(seconds) / len(replies) * 1e6, 1)


def is_right(reader, answer, gold):
    return answer is not None and answers.matches(answer, answers.read_label(reader, gold))


def unboxed(reply):
    """The reply as a model that marks no answer would have written it."""
    return re.sub(r"\\boxed\{([^{}]*)\}", r"\1", reply).replace("answer", "figure")


def single_replies(data, with_math_verify):
    markdown = rows(data / "replies" / "gsm8k_markdown.jsonl")
    sets = {
        "gsm8k_markdown": markdown,
        "gsm8k_markdown, marks removed": [{**r, "reply": unboxed(r["reply"])} for r in markdown],
        "gsm8k_json": rows(data / "replies" / "gsm8k_json.jsonl"),
    }
    for name, cases in sets.items():
        replies, golds = [case["reply"] for case in cases], [case["gold"] for case in cases]
        for reader in (answers.number, answers.final):
            found, speed = timed(reader, replies)
            right = sum(map(partial(is_right, reader), found, golds))
            yield name, reader.name, len(cases), right, found.count(None), speed
        if with_math_verify:
            from math_verify import parse, verify

            found, speed = timed(parse, replies, passes=2)
            right = sum(map(verify, map(parse, golds), found))
            yield name, "Math-Verify", len(cases), right, found.count([]), speed


def majority(found):
    # most_common keeps the first seen ahead in a tie.
    tally = Counter(answer for answer in found if answer is not None)
    return tally.most_common(1)[0][0] if tally else None


def votes(data):
    special = {"dates": answers.date, "sentence": answers.label(SENTENCE_LABELS)}
    for path in sorted((data / "samples").glob("*.jsonl")):
        yield vote_on(path, special.get(path.stem.partition("_")[0], answers.choice("ABCDE")))
    yield vote_on(data / "samples" / "sat_math_gpt35.jsonl", answers.regex(STRICT_CHOICE))


def vote_on(path, reader):
    cases = rows(path)
    samples = [case["samples"][:SAMPLES_A_VOTE] for case in cases]
    found, speed = timed(reader, [reply for replies in samples for reply in replies])
    right = sum(
        is_right(reader, majority(map(reader, replies)), case["gold"])
        for replies, case in zip(samples, cases, strict=True)
    )
    return path.stem, reader.name.partition("(")[0], len(cases), right, found.count(None), speed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds replies/ and samples/")
    parser.add_argument("--math-verify", action="store_true", help="measure Math-Verify too")
    options = parser.parse_args()
    ends = ["Abstentions", "Microseconds a reply"]
    replies = single_replies(options.data, options.math_verify)
    print(tabulate(replies, ["File", "Reader", "Replies", "Right", *ends], "github"), end="\n\n")
    print(tabulate(votes(options.data), ["File", "Reader", "Votes", "Right", *ends], "github"))


if __name__ == "__main__":
    main()
