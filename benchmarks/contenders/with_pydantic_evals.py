"""An Agent as the task, with `repeat`, at the defaults."""

from collections import defaultdict

from dates import CASES, last_date, majority
from pydantic_ai import Agent
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected

agent = Agent("openai-chat:gpt-4o-mini")


async def solve(question):
    return last_date((await agent.run(question)).output)


cases = [Case(name=c["id"], inputs=c["question"], expected_output=c["gold"]) for c in CASES]
dataset = Dataset(name="dates", cases=cases, evaluators=[EqualsExpected()])
report = dataset.evaluate_sync(solve, repeat=10)
outputs = defaultdict(list)
for run in report.cases:
    outputs[run.source_case_name].append(run.output)
print(sum(majority(outputs[case["id"]]) == case["gold"] for case in CASES), "passed")
