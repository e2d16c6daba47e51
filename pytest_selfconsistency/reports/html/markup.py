"""Untrusted text, and the parts of a summary, as HTML."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from ..parts import Item, Line, Message, Part, Table
from ..text import harmless

#: Controls, bidi overrides and half surrogates. A browser shows odd spaces and joiners safely.
_MISLEADING = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LONGEST = 4_000


def excerpt(text: str, length: int) -> str:
    """Cut in the middle, since a prompt's question and a reply's answer are at the end."""
    if len(text) > length:
        half = length // 2
        text = f"{text[:half]} [... {len(text) - 2 * half:,} characters cut ...] {text[-half:]}"
    return _MISLEADING.sub(lambda found: harmless(found[0]), text.replace("\r\n", "\n"))


def escaped(text: str) -> str:
    return html.escape(excerpt(text, _LONGEST))


def parts(found: Iterable[Part]) -> Iterator[str]:
    for part in found:
        match part:
            case Line():
                yield f'<p class="{part.tone}">{escaped(part.text)}</p>\n'
            case Table():
                yield _table(part)
            case Item():
                mark = f'<b class="{part.tone}">{escaped(part.mark)}</b> ' if part.mark else ""
                details = "".join(f"<p>{escaped(detail)}</p>" for detail in part.details)
                yield f'<div class="item">{mark}<code>{escaped(part.name)}</code>{details}</div>\n'
            case Message():
                yield f"<pre>{escaped(part.text)}</pre>\n"


def _table(table: Table) -> str:
    head = "".join(f'<th scope="col">{escaped(cell)}</th>' for cell in table.headers)
    body = "".join(map(_row, table.rows))
    return (
        f'<div class="scrolls"><table><thead><tr>{head}</tr></thead>\n'
        f"<tbody>{body}</tbody></table></div>\n"
    )


def _row(cells: Sequence[str]) -> str:
    figures = "".join(f"<td>{escaped(cell)}</td>" for cell in cells[1:])
    return f'<tr><th scope="row">{escaped(cells[0])}</th>{figures}</tr>\n'
