"""Making text that we did not write safe to show, and short enough."""

import unicodedata
from collections.abc import Iterable

_CUT = "..."


def harmless(text: str) -> str:
    """Control, escape and bidi characters spelt out, so that they cannot redraw the screen."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def columns(text: str) -> int:
    """Its width on a terminal."""
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def printable(text: str, width: int) -> str:
    """One harmless line of at most `width` columns."""
    line = harmless(" ".join(text.split(maxsplit=width))[: width + 1])
    if columns(line) <= width:
        return line
    return (head(line, width - len(_CUT)) + _CUT)[: max(width, 0)]


def printable_name(name: str, width: int) -> str:
    """The same, but cut in the middle: a test's name is told from others by its end."""
    line = harmless(" ".join(name.split()))
    if columns(line) <= width:
        return line
    start = head(line, (width - len(_CUT)) // 3)
    return start + _CUT + head(reversed(line), width - len(_CUT) - columns(start))[::-1]


def head(chars: Iterable[str], width: int) -> str:
    """As much of the start as fits."""
    kept = []
    for char in chars:
        width -= columns(char)
        if width < 0:
            break
        kept.append(char)
    return "".join(kept)
