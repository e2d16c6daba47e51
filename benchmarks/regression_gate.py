"""How often the baseline gate cries wolf, and how often it catches a regression.

    python benchmarks/regression_gate.py DATA [--runs 600] [--seed 0]

DATA holds votes/*.jsonl, with rows of {id, gold, answers}: many real answers to each question.
Each trial draws a baseline of 10 answers and a new run of 5 others, for up to 200 questions.
"""

import argparse
import json
import math
import random
from collections import Counter
from pathlib import Path

from tabulate import tabulate

from pytest_selfconsistency.scoring.baseline import Entry
from pytest_selfconsistency.scoring.chance import Counts, net_loss, sign_test
from pytest_selfconsistency.scoring.regression import Change, beyond_chance

CASES, BEFORE, NOW = 200, 10, 5
SCENARIOS = ("nothing changed", "4 reliable cases broken", "5% of right samples lost")
MISS = object()


def entry(answers, gold):
    """Both sides vote on 5, as at the default n. A tie goes to the first answer."""
    winner = max(answers[:NOW], key=answers[:NOW].count)
    return Entry(winner == gold, answers.count(gold), len(answers))


def trial(rows, scenario, generator):
    rows = generator.sample(rows, min(CASES, len(rows)))
    reliable = [row["id"] for row in rows if row["reliable"]]
    broken = generator.sample(reliable, 4) if scenario == SCENARIOS[1] else []
    changes = []
    for row in rows:
        drawn = generator.sample(row["answers"], BEFORE + NOW)
        loss = 1 if row["id"] in broken else 0.05 if scenario == SCENARIOS[2] else 0
        now = [
            MISS if a == row["gold"] and generator.random() < loss else a for a in drawn[BEFORE:]
        ]
        before = entry(drawn[:BEFORE], row["gold"])
        changes.append(Change(row["id"], before, entry(now, row["gold"])))
    return changes


def flips(changes):
    moves = Counter(change.after.correct - change.before.correct for change in changes)
    return moves[-1], moves[1]


def any_drop(changes):
    broke, fixed = flips(changes)
    return broke > fixed


def mcnemar(changes):
    """Exact and one-sided, at the same 1%."""
    return sign_test(*flips(changes)) <= 0.01


def one_e_value(changes):
    """A mixture of likelihood ratios for sparse, moderate and broad loss, failing at 100."""
    cases = Counter(
        Counts(BEFORE - c.before.right, BEFORE, NOW - c.after.right, NOW) for c in changes
    )
    total = 0.0
    for share, odds in ((0.03, 0.01), (0.2, 0.1), (1, 0.5)):
        log = 0.0
        for counts, times in cases.items():
            scale = sum(p * odds**-wrong for wrong, p in counts.unchanged().items())
            log += times * math.log(1 - share + share * odds**-counts.wrong_now / scale)
        total += math.exp(min(log, 500)) / 3
    return total >= 100 and net_loss(cases) > 0


RULES = {
    "--sc-baseline": lambda changes: beyond_chance(changes) is not None,
    "one e-value": one_e_value,
    "McNemar": mcnemar,
    "any drop": any_drop,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds votes/")
    parser.add_argument("--runs", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    files = sorted((options.data / "votes").glob("*.jsonl"))
    if not files:
        parser.error(f"there is no votes/*.jsonl in {options.data}")
    table = []
    for scenario in SCENARIOS:
        for file in files:
            rows = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
            for row in rows:
                row["reliable"] = row["answers"].count(row["gold"]) >= 0.9 * len(row["answers"])
            generator = random.Random(f"{options.seed} {scenario} {file.stem}")
            failed = Counter()
            for _ in range(options.runs):
                changes = trial(rows, scenario, generator)
                failed.update(name for name, fails in RULES.items() if fails(changes))
            rates = [f"{failed[name] / options.runs:.1%}" for name in RULES]
            table.append([scenario, file.stem, *rates])
    print(tabulate(table, ["Runs failed when", "Data", *RULES], tablefmt="github"))


if __name__ == "__main__":
    main()
