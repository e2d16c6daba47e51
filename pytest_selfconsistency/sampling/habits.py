"""What one model of one service accepts and how much it writes, learnt from its behaviour."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from .reply import Reply

#: The most that OpenAI allows.
_MOST_CHOICES = 128


@dataclass
class Choices:
    """How many samples one request can give."""

    most: int = _MOST_CHOICES
    proven: int = 1

    def came_back(self, asked: int, got: int) -> None:
        self.proven = max(self.proven, got)
        if got < asked:
            self.most = self.proven


@dataclass
class Lengths:
    """Of the replies to one test function."""

    count: int = 0
    tokens: int = 0
    longest: int | None = None
    #: The most by which a prompt's real tokens outnumbered our rough count, as images do.
    prompt_factor: float = 1.0

    def add(self, replies: Collection[Reply], rough_input: int) -> None:
        for reply in replies:
            self.count += 1
            self.tokens += reply.output_tokens
            self.longest = max(self.longest or 0, reply.output_tokens)
            self.prompt_factor = max(self.prompt_factor, reply.input_tokens / max(1, rough_input))

    def typical(self, max_tokens: int | None) -> float:
        return self.tokens / self.count if self.count else max_tokens or math.inf


class Habits:
    def __init__(self) -> None:
        self.refused_parameters: set[str] = set()
        self.lengths: dict[str, Lengths] = defaultdict(Lengths)
        # vLLM honours `n` except at temperature 0.
        self._choices = {True: Choices(), False: Choices()}

    def choices(self, body: Mapping[str, Any]) -> Choices:
        return self._choices[body.get("temperature") == 0]


def max_tokens_of(body: Mapping[str, Any]) -> int | None:
    caps = (body.get(name) for name in ("max_tokens", "max_completion_tokens", "max_output_tokens"))
    return next((cap for cap in caps if isinstance(cap, int) and cap > 0), None)
