"""The member of a closed set that a reply picks, when it never says which is its answer."""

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
from .statements import LONGEST_STATEMENT

_SET_APART = re.compile(
    r"""[*_`"']*(?:[.,:;!)\]]| [-(]| ?—|\s*\n|\s*\Z"""
    r"""| (?:because|since|it|I|s?he|the|they|there)\b)|\*\*"""
)
_DENIED_BEFORE = re.compile(
    r"(?:\b(?:not(?! only)|never|neither|nor|no|cannot|rather than|instead of|unlike|except|"
    r"rules? out|eliminate|if|whether)|n't)(?: [\w']+){0,4} [*_`\"'(\[]*\Z",
    re.IGNORECASE,
)
_DENIED_AFTER = re.compile(
    r"""[*_`"')\]]*(?:\?|:\ no\b(?!\ \w)
    |(?!,\ not\ (?!correct|right|possible|quite|likely))
    [:,.]?\ (?:-\ )?(?:(?:is|are|would\ be|seems)\ )?
    (?:not\b|wrong|incorrect|too\b|fails?\b|isn't|doesn't|does\ not|cannot|can't|ruled\ out))""",
    re.VERBOSE | re.IGNORECASE,
)
_CHOSEN_BEFORE = re.compile(
    r"""\b(?:choose|pick|select|go(?:ing)?\ with|say|leaves|leaving|corresponds\ to|matches
    |(?:classif|categori|label)\w*(?:\ \w+){0,2}\ as|(?:falls?|belongs?)\ (?:under|into|in|to))
    (?:\ (?:option|choice|the|an?))?\ [*_`"'(\[]*\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_CHOSEN_AFTER = re.compile(
    r"""[*_`"')\]]*(?:\ \([^()]{1,40}\))?
    \ (?:(?:is|seems|must\ be|would\ be)\ (?:the\ |my\ )?(?:only\ )?
    (?:correct|right|accurate|best|answer|most\ \w+|closest)|fits\ best)
    |[*).:]+\ (?:-\ )?[Cc]orrect\b""",
    re.VERBOSE,
)
_CONCLUDED = re.compile(
    r"""(?:\A|\b(?:is|it's|that's|be|so|thus|therefore|hence|overall|think|believe|otherwise)
    \ |[:>,])\ ?(?:option\ |choice\ )?[\s*_`"'(\[]*\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_ENDS_SENTENCE = re.compile(r"""[*_`"')\].!\s]*\Z""")


def picked(mentions: Callable[[str], list[Mention]], reply: str, *, passing: bool) -> Any:
    """`passing`: whether a lone mention anywhere counts, as "(B)" always does."""
    head = unmarked(reply.lstrip()[:LONGEST_STATEMENT])
    found = mentions(head)
    if _opens_with_pick(head, found):
        if is_hedged(head, found, 0):
            return None
        if len(found) == 1 and len(reply) <= LONGEST_STATEMENT:
            return found[0].value
        return corrected(mentions, found[0].value, reply[found[0].end :])
    if not found and len(reply) <= LONGEST_STATEMENT:
        return None
    offered: list[Any] = []
    for place, sentence in enumerate(closing_sentences(reply)):
        if gives_up(sentence):
            return None
        found = mentions(sentence)
        standing = [mention for mention in found if not _is_denied(sentence, mention)]
        chosen = [mention for mention in standing if _is_chosen(sentence, mention, place == 0)]
        if chosen:
            hedged = any(is_hedged(sentence, found, found.index(mention)) for mention in chosen)
            return None if hedged else _only([mention.value for mention in chosen])
        offered += [m.value for m in standing if passing or sentence.startswith(")", m.end)]
    return _only(offered)


def _opens_with_pick(text: str, found: list[Mention]) -> bool:
    if not opens(text, found) or not _SET_APART.match(text, found[0].end):
        return False
    if not isinstance(found[0].value, bool) and _DENIED_AFTER.match(text, found[0].end):
        return False
    # A reply that starts a line with each of the options is going through them.
    return not any(
        other.value != found[0].value
        and _SET_APART.match(text, other.end)
        and text[text.rfind("\n", 0, other.start) + 1 : other.start] == text[: found[0].start]
        for other in found[1:]
    )


def _is_denied(sentence: str, mention: Mention) -> bool:
    return bool(
        _DENIED_BEFORE.search(sentence, max(0, mention.start - 50), mention.start)
        or _DENIED_AFTER.match(sentence, mention.end)
    )


def _is_chosen(sentence: str, mention: Mention, is_last_sentence: bool) -> bool:
    before = sentence[max(0, mention.start - 50) : mention.start]
    if _CHOSEN_AFTER.match(sentence, mention.end) or _CHOSEN_BEFORE.search(before):
        return True
    heads_an_item = not before.strip("*-#( ") and not (
        _ENDS_SENTENCE.match(sentence, mention.end) or sentence.startswith(",", mention.end)
    )
    if is_emphasised(sentence, mention) and not heads_an_item:
        return True
    closes = _ENDS_SENTENCE.match(sentence, mention.end) or (
        _SET_APART.match(sentence, mention.end) and not heads_an_item
    )
    return bool(is_last_sentence and closes and _CONCLUDED.search(before))


def _only(values: list[Any]) -> Any:
    return values[0] if values and all(value == values[0] for value in values) else None
