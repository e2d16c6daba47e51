"""Two scoring functions. Neither sees the label."""

import ast
import functools
import itertools
import math
import operator
import re

OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
SUM = r"[\d.+\-*/() ]*"


def arithmetic(prompt, reply):
    """1, divided by 10 for each equation in the reply that is false."""
    slips = 0
    for line in re.sub(r"\$|,(?=\d{3})", "", reply).splitlines():
        for before, after in itertools.pairwise(line.split("=")):
            left, right = re.search(f"{SUM}$", before)[0], re.match(SUM, after)[0]
            # A bare number on the left is the end of something in words, such as "10% of 900".
            if set(left) & set("+-*/"):
                try:
                    slips += not math.isclose(value(left), value(right), abs_tol=0.01)
                except (SyntaxError, KeyError, ZeroDivisionError):
                    continue
    return 0.1**slips


def value(text):
    def of(node):
        if isinstance(node, ast.Constant):
            return node.value
        return OPERATORS[type(getattr(node, "op", None))](of(node.left), of(node.right))

    return of(ast.parse(text.strip(". "), mode="eval").body)


def judge(sc_model, task):
    """The model's own probability that a reply is correct.

    One token, as the reasons that `sc_model.judge` asks for would cost as much as the replies.
    """

    @functools.cache  # equal replies would otherwise be judged again
    def chance(question, reply):
        content = (
            f"{task}\n{question}\n\nProposed answer:\n{reply}\n\n"
            "Is the proposed answer correct? Reply Yes or No."
        )
        response = sc_model.client.chat.completions.create(
            model="smollm2:1.7b",
            messages=[{"role": "user", "content": content}],
            temperature=0,
            max_tokens=1,
            logprobs=True,
            top_logprobs=5,
        )
        tokens = response.choices[0].logprobs.content[0].top_logprobs
        yes, no = (
            sum(math.exp(t.logprob) for t in tokens if t.token.strip().lower() == word)
            for word in ("yes", "no")
        )
        return yes / (yes + no) if yes + no else 0.5

    return lambda prompt, reply: chance(prompt[-1]["content"], str(reply))
