"""A completion to priced samples, and to its line in the books."""

import json
from collections.abc import Sequence
from dataclasses import replace

from .prices import Price
from .provider import Completion
from .reply import Reply
from .request import rough_tokens
from .responses import stream_events
from .spend import Spend


def bill(
    completion: Completion,
    indexes: Sequence[int],
    price: Price,
    rough_input: int,
    seconds: float,
    left_out: Sequence[str],
) -> tuple[dict[int, Reply], Spend]:
    replies = [Reply(reply) if isinstance(reply, str) else reply for reply in completion.replies]
    texts = [_written(reply) for reply in replies]
    sizes = [max(1, rough_tokens(text)) for text in texts]
    input_tokens = int(completion.input_tokens or rough_input)
    output_tokens = completion.output_tokens
    estimated = not completion.input_tokens or output_tokens is None
    if output_tokens is None or not (output_tokens or completion.input_tokens):
        output_tokens = sum(sizes)
    elif _counts_one_choice(output_tokens, texts):
        output_tokens, estimated = max(output_tokens, sum(sizes)), True
    output_tokens = int(output_tokens)

    usd = price.of(input_tokens, output_tokens, completion.cached_tokens, completion.service_tier)
    if completion.cost_usd is not None and price.given is None:
        parts = usd if usd and sum(usd) else (input_tokens, output_tokens or 1)
        output_usd = completion.cost_usd * parts[1] / sum(parts)
        usd = completion.cost_usd - output_usd, output_usd

    kept = min(len(replies), len(indexes))
    billed = {
        index: replace(
            reply,
            input_tokens=input_tokens,
            output_tokens=round(output_tokens * size / sum(sizes)),
            prompt_usd=usd and round(usd[0], 12),
            reply_usd=usd and round(usd[1] * size / sum(sizes), 12),
            seconds=round(seconds, 3),
            batch=kept,
            batch_end=indexes[kept - 1] + 1,
            left_out=left_out,
        )
        for index, reply, size in zip(indexes, replies, sizes, strict=False)
    }
    cost = usd and usd[0] + usd[1]
    return billed, Spend(len(replies), 0, 1, input_tokens, output_tokens, cost, 0.0, estimated)


def _written(reply: Reply) -> str:
    """Roughly what the model wrote, to estimate its tokens from."""
    text = reply.text or ""
    if text.startswith(("data:", "event:")):
        return "word" * sum(1 for _ in stream_events(text))  # an event is about a token
    return text + (json.dumps(list(reply.message.values())) if reply.message else "")


def _counts_one_choice(tokens: float, texts: Sequence[str]) -> bool:
    """Whether there are too few tokens for this much text: llama.cpp counts one choice only."""
    if len(texts) < 2 or tokens * 6 > sum(map(len, texts)):
        return False
    return tokens < 0.75 * sum(len(text.split()) for text in texts)
