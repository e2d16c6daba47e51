"""The number or date that a reply arrives at, when it never says which is its answer."""

import re
from collections.abc import Callable
from typing import Any

from .markup import unmarked
from .reading import Mention, closing_sentences, gives_up, is_emphasised, is_hedged, opens

_CIRCUMSTANCE = re.compile(
    r"""(?:\b(?:in|for|after|over|during|within|per|each|every|all|the|these|those|his|her|their
    |its|from|at|with|than|across|among|buying|since|before|not|under|out\ of|instead\ of
    |(?<!total\ )(?<!sum\ )(?<!profit\ )(?<!average\ )of)\ |\()[$*]*\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_RESULT = re.compile(r"(?:[=≈:]|\b(?:is|are|was|be|equals|get|gives|so)) ?[ $*]*\Z")
_REASON = re.compile(r",? (?:because|since|given that)\b|, (?:as|assuming|not) ")
_ALONE = re.compile(r"""[*_`"'%$)]*(?: [a-z]+)?[*.!]*\s*""")
_UNFINISHED = re.compile(r"(?:[=+/]|\d \*|\d -|\bis)\s*\Z")


def last_value(mentions: Callable[[str], list[Mention]], reply: str) -> Any:
    first_line, _, explanation = reply.lstrip()[:200].partition("\n")
    if explanation and len(first_line) < 30 and "=" not in first_line:
        first_line = unmarked(first_line)
        found = mentions(first_line)
        if (
            len(found) == 1
            and opens(first_line, found)
            and _ALONE.fullmatch(first_line, found[0].end)
        ):
            # Lines that are all values are a list, not an answer and its explanation.
            return found[0].value if re.search(r"[a-z=]", explanation) else None
    for sentence in closing_sentences(reply):
        if gives_up(sentence) or _UNFINISHED.search(sentence[-8:]):
            return None
        if found := mentions(sentence):
            index = _main_mention(sentence, found)
            return (
                None if index is None or is_hedged(sentence, found, index) else found[index].value
            )
    return None


def _main_mention(sentence: str, found: list[Mention]) -> int | None:
    """Narrow a sentence's mentions by each sign of being its point; of the rest, take the last."""

    def follows(words: re.Pattern[str], mention: Mention) -> bool:
        return words.search(sentence, max(0, mention.start - 16), mention.start) is not None

    if len(found) == 1:
        return None if sentence.endswith(("not ", "n't "), 0, found[0].start) else 0
    if sentence.lstrip().startswith(("{", '"')):
        return None
    reason = _REASON.search(sentence, found[0].end)
    signs: list[Callable[[Mention], bool]] = [
        lambda mention: is_emphasised(sentence, mention),
        lambda mention: not reason or mention.start < reason.start() or ", so " in sentence,
        lambda mention: (
            sentence.count("(", 0, mention.start) <= sentence.count(")", 0, mention.start)
        ),
        lambda mention: mention.start > sentence.rfind("="),
        lambda mention: not follows(_CIRCUMSTANCE, mention),
        lambda mention: follows(_RESULT, mention),
    ]
    left = found
    for sign in signs:
        if len(left) > 1:
            left = [mention for mention in left if sign(mention)] or left
    return found.index(left[-1])
