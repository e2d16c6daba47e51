"""One sample, as the service gave it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Reply:
    #: None where the message had no content. For a request without `choices`, the whole response.
    text: str | None
    finish_reason: str = "stop"
    #: The message's other fields: tool_calls, refusal, reasoning.
    message: Mapping[str, Any] | None = None
    logprobs: Mapping[str, Any] | None = None

    # The rest is filled in when the request is billed. The prompt is the whole request's.
    input_tokens: int = 0
    output_tokens: int = 0
    prompt_usd: float | None = None
    reply_usd: float | None = None
    seconds: float = 0.0
    #: How many samples its request gave, and the index after the last of them. A vote counts a
    #: whole batch, so a replay stops where the live run did.
    batch: int = 1
    batch_end: int = 0
    #: Optional parameters that the service refused, so that this was drawn without them.
    left_out: Sequence[str] = ()

    @property
    def cost_usd(self) -> float | None:
        if self.prompt_usd is None or self.reply_usd is None:
            return None
        return self.prompt_usd / self.batch + self.reply_usd
