"""The JSON in a reply, whatever prose and fences surround it."""

import json
import re
from typing import Any

from .reply import without_thinking

_OPENING = re.compile(r'(?:\[\s{0,40})?\{\s{0,200}["}]')
_BRACE_OR_FENCE = re.compile(r"[{}]|\n```")
_MOST_FAILURES = 50  # Each one costs a pass over the reply.


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


_DECODER = json.JSONDecoder(strict=False, parse_constant=_refuse)


def parsed(text: str, otherwise: object = None) -> Any:
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError):
        return otherwise


def embedded_json(reply: str) -> list[Any]:
    """The outermost objects, the last first. Those before a broken one were only drafts."""
    unfenced = reply.strip().strip("`").removeprefix("json")
    if isinstance(whole := parsed(unfenced), dict | list):
        return [whole]
    reply = without_thinking(reply)
    found: list[Any] = []
    position = failures = 0
    while opening := _OPENING.search(reply, position):
        try:
            value, position = _DECODER.raw_decode(reply, opening.start())
            found.append(value)
        except json.JSONDecodeError:
            found.clear()
            failures += 1
            position = _past_braces(reply, opening.start())
            if failures > _MOST_FAILURES:
                return []
        except (ValueError, RecursionError):
            return []
    return found[::-1]


def _past_braces(text: str, start: int) -> int:
    """Skip all of a broken object, or a part of it would be taken for the answer."""
    depth = 0
    for brace in _BRACE_OR_FENCE.finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0 or len(brace[0]) > 1:
            return brace.end()
    return len(text)
