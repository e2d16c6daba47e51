"""Any answer or label as JSON and as text, the same in every process."""

import datetime
import json
import math
import re
from collections.abc import Set
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import Any

from .shapes import Special, parts

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+| id='\d+'")
_DEEPEST = 50
_MOST_BITS = 10_000  # Python refuses to print an integer of more than 4,300 digits.
_LARGEST_EXACT_FLOAT = 2**53
_BRIEF = 60


def plain(answer: object) -> Any:
    """A JSON value that stands for an answer or a label."""
    return _plain(answer, ())


def spell(answer: object) -> str:
    """An answer's text in a tally."""
    value = plain(answer)
    return value if isinstance(value, str) else _compact(value)


def brief(answer: object) -> str:
    """An answer in a few words, in quotes if it is text."""
    text = _compact(plain(answer))
    return text if len(text) <= _BRIEF else text[: _BRIEF - 3] + "..."


def _compact(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def _plain(value: Any, within: tuple[int, ...]) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if id(value) in within or len(within) > _DEEPEST:
        return "..."
    within = (*within, id(value))
    if isinstance(value, Enum):
        return _plain(value.value, within)
    if isinstance(value, str):  # JSON escapes can spell half a character, which cannot be written.
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, int | float | Decimal | Fraction):
        return _plain_number(value)
    if isinstance(value, Special):
        return _plain(value.shown, within)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, list | tuple):
        return [_plain(item, within) for item in value]
    if isinstance(value, Set):
        return sorted((_plain(item, within) for item in value), key=_compact)
    if (named := parts(value)) is not None:
        return {spell(name): _plain(part, within) for name, part in named.items()}
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        return _plain(value.tolist(), within)
    if _ADDRESS.search(repr(value)) and not callable(value) and getattr(value, "__dict__", None):
        return {type(value).__name__: _plain(vars(value), within)}
    described = repr(value) if isinstance(value, BaseException) else str(value)
    return _plain(_ADDRESS.sub("", described), within)


def _plain_number(value: int | float | Decimal | Fraction) -> int | float | str:
    if isinstance(value, int):
        return int(value) if value.bit_length() <= _MOST_BITS else hex(value)
    if isinstance(value, Fraction) and value.denominator == 1:
        return _plain_number(value.numerator)
    try:
        nearest = float(value)
    except (OverflowError, ValueError):
        return str(value)
    if not math.isfinite(nearest):
        return str(value)
    exact = not isinstance(value, float) or abs(nearest) <= _LARGEST_EXACT_FLOAT
    return int(value) if exact and value == int(value) else nearest
