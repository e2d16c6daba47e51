"""A reply, and the part of it that is meant for its reader."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Self

# A tag in quotes is being talked about, as in code that strips such tags.
_THINKING_TAG = re.compile(
    r"""[<\[](?<!["'`].)(/?)(think|thinking|thought|reasoning|scratchpad|reflection)[>\]]""",
    re.IGNORECASE,
)
_FINAL_CHANNEL = "<|channel|>final<|message|>"
_CONTROL_TOKEN = re.compile(r"<\|\w{1,30}\|>")


class ReplyText(str):
    """A reply's text, with the tool calls that came with it as the service sent them."""

    tool_calls: tuple[Mapping[str, Any], ...]

    def __new__(cls, text: str, tool_calls: Iterable[Mapping[str, Any]] = ()) -> Self:
        reply = super().__new__(cls, text)
        reply.tool_calls = tuple(tool_calls)
        return reply


def without_thinking(reply: str) -> str:
    """Drop thinking blocks. One that never closes takes the rest of the reply with it."""
    if "<|" in reply:
        if "<|channel|>analysis" in reply or _FINAL_CHANNEL in reply:
            reply = reply.rpartition(_FINAL_CHANNEL)[2] if _FINAL_CHANNEL in reply else ""
        reply = _CONTROL_TOKEN.sub("", reply)
    if "<" not in reply and "THINK]" not in reply:
        return reply
    kept: list[str] = []
    resume = 0
    open_tag = None
    for tag in _THINKING_TAG.finditer(reply):
        closes, name = tag[1], tag[2].lower()
        if tag[0].startswith("[") and tag[2] != "THINK":
            continue
        if not closes and open_tag is None:
            kept.append(reply[resume : tag.start()])
            open_tag = name
        elif closes and open_tag in (name, None):
            if open_tag is None:  # The chat template opened it, before the reply began.
                kept.clear()
            open_tag, resume = None, tag.end()
    if open_tag is None:
        kept.append(reply[resume:])
    return "".join(kept)
