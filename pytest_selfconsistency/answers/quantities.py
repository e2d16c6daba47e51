"""The `number` reader."""

import re
from decimal import Decimal
from functools import partial
from numbers import Real

from .prose.concluding import last_value
from .prose.markup import unmarked
from .prose.numerals import Number, numerals, spelt_numbers
from .prose.reading import Kind, Mention, read
from .prose.statements import statements
from .reader import LabelError, Reader

# A number beside any of these is part of an expression, which is `math`'s job.
_OPERATOR_AFTER = re.compile(
    r"[\^²³π√]|[xyi]\b|\ ?(?:\\(?:sqrt|pi|pm|frac|ln|log)|[π√±]|pi\b|sqrt)"
    r"|\ ?[-+*/x÷]\ ?[$(]?[0-9\\√]|\ [-+*/]\ [a-z]\b"
)
_OPERATOR_BEFORE = re.compile(
    r"(?:\\(?:sqrt|frac|pm|le|ge|leq|geq)[ {]?|\}\{|sqrt\(|[√±<≤≥]\ ?|[a-z] >\ ?|\\pi ?/ ?"
    r"|[0-9)]\ ?[-+*/x÷]\ ?)\Z"
)
_RANGE_OR_REMARK = re.compile(r" - [0-9]+ [a-z]")
_LIST_ITEM = re.compile(r"\n[ *#]*+[0-9]{1,2}[.)](?= +[*A-Z])")
_CLAUSE_END = re.compile(r"[,;.] | (?:because|since|as|which|from)\b| \((?=[^()]*=)")
_SMALLER_UNIT = re.compile(r" [a-z]+,? [0-9]+ (?:min|sec|inch|cent|oz|ounce)")
_UNIT = re.compile(r"(?:%|°[CF]?| ?[$€£¥₹]|(?: [^\W\d]+(?:/[^\W\d]+)?(?:\^[23])?){1,3})?\.?")


def number_mentions(text: str) -> list[Mention]:
    found = numerals(text)
    # Beside digits, number words are mostly not the point: "the two of them have 18".
    if not found:
        found = spelt_numbers(text)
    elif found[0].start > 8:
        found = [word for word in spelt_numbers(text[:24]) if word.start < 4][:1] + found
    return [
        Mention(None, start, end) if _is_operand(text, start, end) else Mention(value, start, end)
        for value, start, end in found
    ]


def _is_operand(text: str, start: int, end: int) -> bool:
    if _OPERATOR_AFTER.match(text, end):
        return not _RANGE_OR_REMARK.match(text, end) or "=" in text
    return bool(
        _OPERATOR_BEFORE.search(text, max(0, start - 8), start) or _SMALLER_UNIT.match(text, end)
    )


def _past_working(text: str, found: list[Mention]) -> list[Mention]:
    """In "16 - 7 = 9 eggs", the answer comes after the equals sign."""
    if len(found) == 1:
        return found
    clause_end = _CLAUSE_END.search(text, found[0].end)
    equals = text.rfind("=", found[0].end, clause_end.start() if clause_end else len(text))
    after = [mention for mention in found if mention.start > equals]
    return after if after and after[0].value is not None else found


def _concluding_number(reply: str) -> Number | None:
    if "\n" in reply.strip():
        reply = _LIST_ITEM.sub("\n", "\n" + reply)
    value: Number | None = last_value(number_mentions, reply)
    return value


NUMBERS: Kind[Number] = Kind(number_mentions, _concluding_number, follow=_past_working)


def _number_label(label: object) -> object:
    if isinstance(label, Real | Decimal) and not isinstance(label, bool) and label == label:
        return label
    if isinstance(label, str):
        text = unmarked(label).strip().strip("*")
        found = number_mentions(text[:400])
        if len(found) == 1 and not text[: found[0].start].strip("$ "):
            value = found[0].value if _UNIT.fullmatch(text, found[0].end) else None
        else:
            value = read(NUMBERS, label) if any(statements(label)) else None
        if value is not None:
            return value
    raise LabelError(
        f"The label {label!r:.80} is not one number, so answers.number can never match it. "
        "Correct the label, or choose another reader with extract=."
    )


number: Reader[Number] = Reader("number", partial(read, NUMBERS), _number_label)
"""The number that a reply gives: an int when it is whole, else a float."""
