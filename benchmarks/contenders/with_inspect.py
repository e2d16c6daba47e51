"""Ten epochs at the defaults; or, given `tuned`, ten choices a request and 64 connections."""

import sys
from collections import defaultdict

import inspect_ai
from dates import CASES, last_date, majority
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import generate

answers = defaultdict(list)


@scorer(metrics=[accuracy()])
def right_date():
    async def score(state, target):
        dates = [last_date(choice.message.text) for choice in state.output.choices]
        answers[state.sample_id] += dates
        return Score(value=majority(dates) == target.text)

    return score


samples = [Sample(id=c["id"], input=c["question"], target=c["gold"]) for c in CASES]
task = inspect_ai.Task(dataset=samples, solver=generate(), scorer=right_date())
options = {"num_choices": 10, "max_connections": 64} if "tuned" in sys.argv else {"epochs": 10}
inspect_ai.eval(task, model="openai/gpt-4o-mini", model_args={"responses_api": False}, **options)
print(sum(majority(answers[case["id"]]) == case["gold"] for case in CASES), "passed")
