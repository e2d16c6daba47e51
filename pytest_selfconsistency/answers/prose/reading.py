"""From a reply to one answer of some kind: the stated one, else the one that it concludes with."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Generic, NamedTuple, TypeVar

from ..reply import without_thinking
from .markup import unmarked
from .statements import LONGEST_STATEMENT, Form, statements

T = TypeVar("T")


class Mention(NamedTuple):
    """Something in a text that looks like an answer. No value means one that cannot be read."""

    value: Any
    start: int
    end: int


@dataclass(frozen=True)
class Kind(Generic[T]):
    """What the shared stages need to know about numbers, dates or a set of labels."""

    mentions: Callable[[str], list[Mention]]
    conclude: Callable[[str], T | None]
    """The answer in unmarked prose that states none."""
    cues: tuple[str, ...] = ()
    follow: Callable[[str, list[Mention]], list[Mention]] = lambda text, found: found
    """Skip a statement's working, so that its first mention is its answer."""


_LEAD_IN = re.compile(
    r"""(?:[\s*_`"'(\[{$:>~≈#]|-\ |[a-z]\ ?=|(?:about|approx\.?|approximately|around|roughly|exactly
    |just|simply|only|clearly|definitely|probably|most|likely|therefore,?|thus|then|indeed|actually
    |still|equal\ to|option|choice|letter|the|an?|on|[a-z]+day,?|usd|eur|rs\.?)(?![a-z]))*+""",
    re.VERBOSE | re.IGNORECASE,
)
_ALTERNATIVE = re.compile(
    r"""[*_`"')\]$%]*+(?:(?:\ [a-z]+|\ \([^()]{1,40}\))?,?\ \(?(?:or|and|to|&)
    \ (?:(?:maybe|possibly|perhaps)\ )?
    |\ ?[/-]\ ?|,\ ?)(?:option\ )?[*_`"'(\[$]*""",
    re.VERBOSE | re.IGNORECASE,
)
_GOES_ON = re.compile(r" (?!or\b|and\b)[a-z]")
_NAMES_SOMETHING = re.compile(r"""[\s*"']*[^\s:]+(?: [^\s:]+){0,2}\s*""")
_GIVES_UP = re.compile(
    r"\b(?:(?:cannot|can't|can not|unable to|not possible to|impossible to|no way to|could not|"
    r"couldn't) (?:be |\w+ly )?(?:answer|determin|calculat|comput|solv|work|provid|say|tell|know|"
    r"find|giv|help|assist|decid|classif|writ)|(?:do not|don't) know|not sure|"
    r"(?:not|\w*n't)(?: \w+)? (?:enough|sufficient) (?:info|data|detail|context)|"
    r"insufficient (?:info|data)|it depends|"
    r"(?:is|remains) (?:unknown|unclear|undetermined)|none of the (?:above|options|choices))"
)
_NO_ANSWER = re.compile(
    r"\W*(?:a (?:little|bit) )?(?:unknown|unclear|undefined|undetermined|indeterminate|none|n/a|"
    r"neither|either|between|impossible|(?:more|less|greater|fewer) than|at (?:least|most)|"
    r"not (?:among|one|listed|in|a(?= [a-z])|any|available|possible|known|given|provided|clear))\b",
    re.IGNORECASE,
)
_SECOND_THOUGHTS = re.compile(
    r"\b(?:wait|actually|correction|oops|sorry|on second thought|my mistake|scratch that)\b"
)
_CORRECTED_TO = re.compile(
    r"""(?:\b(?:is|it's|that's|be|get|gives|makes?|make that|meant?|actually|correction|wait)|=)"""
    r"""[,:]? [*"'($]*\Z""",
    re.IGNORECASE,
)
_ENDS_CLAUSE = re.compile(r"""[*"')%$]*(?: [a-z]+)?(?:[.!,]|\s*\Z|\n)""")
# It takes a turn such as "but": the question may ask which option "is wrong".
_RETRACTION = re.compile(
    r"""(?:[^.!?\n]|\.(?=\d)){0,120}?(?:[.!?][*"')]*\s+|\n\s*)?
    \b(?:but|however|(?:al)?though|hmm+|wait|actually|oops)(?:,?\ (?:no|wait))?,?
    \ (?:it|that|this)(?:\ answer|\ option)?
    (?:(?:'s|\ is|\ was)\ (?:wrong|incorrect|a\ mistake)
      |(?:'s\ not|\ is\ not|\ isn't|\ can't\ be|\ cannot\ be)\ (?:the\ )?(?:correct|right))\b
    (?:\ (?:answer|one|option|choice))?(?=[.,:;!]|\s*\Z|\n|\ (?:because|since|as|either)\b)""",
    re.VERBOSE | re.IGNORECASE,
)
_QUESTION = re.compile(
    r"[\W_]*(?:(?:c|w|sh)ould|can|do|does|did|is|are|was|wh(?:at|ich|en|ere|y)|how)\b.*\?\W*\Z",
    re.IGNORECASE,
)
_EXPLANATION = re.compile(r"\n[#* ]*(?:explanation|reason|rationale|justification|work)", re.I)
_SENTENCE_BREAK = re.compile(
    r"""(?:[.!]|(?<=\?))(?:(?<!\b[A-Z]\.)[*"')]*+\s++(?=[A-Z(*])"""
    r"""| (?=(?:It|So|The|This|That|Thus|But)\b))"""
)
_ASIDE = re.compile(
    r"[\W_]*(?:note\b|confidence|let me know|(?:i )?hope|feel free|would you like|source|"
    r"(?:to |double.)?(?:check|verif)\w*[:,]|p\.s\.)|\s*\([^()]*\)\.?\s*\Z",
    re.IGNORECASE,
)
_MOST_SENTENCES = 12


def read(kind: Kind[T], reply: str) -> T | None:
    reply = without_thinking(reply)
    names_something_else = False
    for statement in statements(reply, kind.cues):
        text = unmarked(statement.text)
        found = kind.mentions(text)
        rest = reply[statement.end :]
        if opens(text, found):
            if statement.form is not Form.ENCLOSED:
                rest = text[found[0].end :] + rest
            answer = _first(kind, text, found)
            # "No, but that is wrong" takes nothing back.
            if answer is not False and (end := retracted(rest)):
                others = {each.value for each in kind.mentions(unmarked(rest[:end]))}
                if others <= {answer}:
                    return kind.conclude(rest[end:])
            return corrected(kind.mentions, answer, rest)
        if _NO_ANSWER.match(text):
            return None
        if statement.form is Form.ENCLOSED:
            return kind.conclude(text)
        is_headed = statement.form is Form.HEADED
        if not found and (is_headed or text[:1].isupper()) and _NAMES_SOMETHING.fullmatch(text):
            # After "Category: shipping", a label that the reply mentions in passing is no answer.
            names_something_else = True
        elif is_headed or text.startswith("that "):
            answer = kind.conclude(text + _EXPLANATION.split(rest, 1)[0])
            if answer is not None or gives_up(text):
                return answer
    return None if names_something_else else kind.conclude(reply)


def opens(text: str, found: list[Mention]) -> bool:
    """Whether the text goes straight to its first mention."""
    return bool(found) and _LEAD_IN.fullmatch(text, 0, found[0].start) is not None


def _first(kind: Kind[T], text: str, found: list[Mention]) -> T | None:
    found = kind.follow(text, found)
    return None if not found or is_hedged(text, found, 0) else found[0].value


def is_hedged(text: str, found: list[Mention], index: int) -> bool:
    """Whether a mention is one of several on offer: "B or C", "3-4"."""
    neighbours = found[max(0, index - 1) : index + 2]
    return any(
        left.value != right.value
        and _ALTERNATIVE.fullmatch(text, left.end, right.start)
        # "72, 8 more than before" is no list.
        and not (text[left.end : right.start] == ", " and _GOES_ON.match(text, right.end))
        # "0.25, or 25%" says one thing twice.
        and text.startswith("%", left.end) == text.startswith("%", right.end)
        for left, right in pairwise(neighbours)
    )


def retracted(rest: str) -> int | None:
    """Where the words end that take an answer back, if they follow it: ", but that is wrong"."""
    found = _RETRACTION.match(rest, 0, LONGEST_STATEMENT)
    return found.end() if found else None


def corrected(mentions: Callable[[str], list[Mention]], answer: T | None, rest: str) -> T | None:
    """The answer, unless what follows it thinks again: "Wait, it is 11"."""
    rest = rest[-LONGEST_STATEMENT:]
    doubt = _SECOND_THOUGHTS.search(rest.lower())
    if not doubt:
        return answer
    rest = unmarked(rest[doubt.start() :])
    found = mentions(rest)
    for index in reversed(range(len(found))):
        value, start, end = found[index]
        if _CORRECTED_TO.search(rest, max(0, start - 20), start) and _ENDS_CLAUSE.match(rest, end):
            return None if is_hedged(rest, found, index) else value
    return answer


def gives_up(sentence: str) -> bool:
    return _GIVES_UP.search(sentence.lower()) is not None


def closing_sentences(reply: str) -> Iterator[str]:
    """The last few sentences, unmarked and the last first, without notes and questions."""
    tail = reply.rstrip()
    if len(tail) > LONGEST_STATEMENT:
        tail = tail[-LONGEST_STATEMENT:].partition(" ")[2]
    left = _MOST_SENTENCES
    for line in reversed(tail.split("\n")):
        if _ASIDE.match(line) and line != tail:
            continue
        for sentence in reversed(_SENTENCE_BREAK.split(unmarked(line))):
            is_aside = sentence != tail and _ASIDE.match(sentence)
            if sentence.strip() and not is_aside and not _QUESTION.match(sentence):
                yield sentence
                left -= 1
                if not left:
                    return


def is_emphasised(text: str, mention: Mention) -> bool:
    before = text[: mention.start]
    return before.count("**") % 2 == 1 or before.count("__") % 2 == 1
