"""The number or date that a reply arrives at, when it never says which is its answer."""

import re
from collections.abc import Callable
from typing import Any

from .markup import unmarked
from .reading import (
    Mention,
    closing_sentences,
    corrected,
    gives_up,
    is_emphasised,
    is_hedged,
    opens,
)

_CIRCUMSTANCE = re.compile(
    r"""(?:\b(?:in|for|after|over|during|within|per|each|every|all|the|these|those|his|her|their
    |its|from|at|with|than|across|among|buying|since|before|not|under|out\ of|instead\ of
    |to\ (?!be|the)[a-z]+|an?
    |(?<!total\ )(?<!sum\ )(?<!profit\ )(?<!average\ )of)\ |\()[$*]*\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_RESULT = re.compile(r"(?:[=≈:]|\b(?:is|are|was|be|equals|get|gives|so)) ?[ $*]*\Z")
_REASON = re.compile(r",? (?:because|since|given that)\b|, (?:as|assuming|not) ")
_ALONE = re.compile(r"""[*_`"'%$)]*(?: [a-z]+)?[*.!]*\s*""")
_UNFINISHED = re.compile(r"(?:[=+/]|\d \*|\d -|\bis)\s*\Z")
_OPENING_ENDS = re.compile(r"\n|(?<!\b1)\.\** (?=[A-Z])")
_EXPLAINS = re.compile(r"[a-z=]")
_LONGEST_LONE_VALUE = 30


def last_value(mentions: Callable[[str], list[Mention]], reply: str) -> Any:
    first, *explanation = _OPENING_ENDS.split(reply.lstrip()[:200], 1)
    # Lines that are all values are a list, not an answer and its explanation.
    if any(map(_EXPLAINS.search, explanation)) and (opening := _lone_value(mentions, first)):
        return corrected(mentions, opening.value, reply)
    for sentence in closing_sentences(reply):
        if gives_up(sentence) or _UNFINISHED.search(sentence[-8:]):
            return None
        if found := mentions(sentence):
            index = _main_mention(sentence, found, lambda: _last_result(mentions, reply))
            if index is None or is_hedged(sentence, found, index):
                return None
            return found[index].value
    return None


def _lone_value(mentions: Callable[[str], list[Mention]], line: str) -> Mention | None:
    if len(line) > _LONGEST_LONE_VALUE or "=" in line:
        return None
    line = unmarked(line)
    found = mentions(line)
    alone = len(found) == 1 and opens(line, found) and _ALONE.fullmatch(line, found[0].end)
    return found[0] if alone else None


def _last_result(mentions: Callable[[str], list[Mention]], reply: str) -> Any:
    _, equals, result = reply.rpartition("=")
    found = mentions(unmarked(result[:_LONGEST_LONE_VALUE])) if equals else []
    return found[0].value if found else None


def _main_mention(
    sentence: str, found: list[Mention], last_result: Callable[[], Any]
) -> int | None:
    """Narrow a sentence's mentions by each sign of being its point; of the rest, take the last."""

    def follows(words: re.Pattern[str], mention: Mention) -> bool:
        return words.search(sentence, max(0, mention.start - 20), mention.start) is not None

    def is_outside_brackets(mention: Mention) -> bool:
        return sentence.count("(", 0, mention.start) <= sentence.count(")", 0, mention.start)

    if len(found) == 1:
        return None if sentence.endswith(("not ", "n't "), 0, found[0].start) else 0
    if sentence.lstrip().startswith(("{", '"')):
        return None
    reason = _REASON.search(sentence, found[0].end)
    worked_out = None if "=" in sentence else last_result()
    signs: list[Callable[[Mention], bool]] = [
        lambda mention: is_emphasised(sentence, mention),
        lambda mention: not reason or mention.start < reason.start() or ", so " in sentence,
        is_outside_brackets,
        lambda mention: mention.start > sentence.rfind("="),
        lambda mention: follows(_RESULT, mention) and mention is found[-1],
        lambda mention: worked_out is not None and mention.value == worked_out,
        lambda mention: not follows(_CIRCUMSTANCE, mention),
        lambda mention: follows(_RESULT, mention),
    ]
    left = found
    for sign in signs:
        if len(left) > 1:
            left = [mention for mention in left if sign(mention)] or left
    return found.index(left[-1])
