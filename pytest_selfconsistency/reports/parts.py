"""The pieces that a summary is made of, in no format yet. All their text is untrusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..scoring.figures import count

Tone = Literal["plain", "good", "bad", "warn", "title"]


@dataclass(frozen=True)
class Line:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Table:
    """The first column is a name, and the rest are figures."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Item:
    """A case or a gate in a list: its name, and a few lines about it."""

    name: str
    details: Sequence[str]
    tone: Tone = "plain"
    #: A word before the name, which is never cut.
    mark: str = ""


@dataclass(frozen=True)
class Message:
    """Text to be shown whole. Its indented lines are commands to copy."""

    text: str


Part = Line | Table | Item | Message


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]


def and_more(left_out: int, noun: str) -> list[Line]:
    """The last line of a list that was cut short, if it was."""
    return [Line(f"... and {count(left_out, f'more {noun}')}")] if left_out > 0 else []
