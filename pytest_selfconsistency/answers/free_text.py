"""Readers whose answer can be any text: `final`, `text` and `regex`."""

import datetime
import re
from decimal import Decimal
from numbers import Real

from .closed_sets import truth
from .dates import date, date_mentions, whole_date
from .equality import Lenient, same
from .prose.markup import unmarked
from .prose.numerals import Number, amount
from .prose.phrases import after_retraction, normalised, stated_phrase, unstated_phrase
from .prose.reading import closing_sentences, gives_up, opens
from .quantities import check_sign, number, number_mentions
from .reader import LabelError, Reader
from .reply import without_thinking

# "B. Paris" is option B, but "E. coli" and "C. S. Lewis" are names.
_OPTION = re.compile(
    r"(?:[Oo]ption |[Cc]hoice )?"
    r"(?:\(([A-Za-z])\)|([A-Z])(?:[):]|\.?\Z| -)|([A-E])\.(?! [a-z]| [A-Z]\.))(?:[^\w+#]|\Z)"
)
_ANOTHER_OPTION = re.compile(r" ?(?:(?:or|and) )?(?:\([A-Za-z]\)|[A-Z]\)|(?:yes|no)\W*\Z)")
_YES_OR_NO = re.compile(r"(yes|no|true|false)\**(?:[,!;:]|\.(?! ?\d)| -| ?—)", re.IGNORECASE)
_SIGN = r"""[*_$)"'.!]*"""
_NUMBERED_OPTION = re.compile(r"\([1-9]\)")
# Lower-case words are units. Capitals make a name ("12 Angry Men"), and a letter a code ("1b").
_UNIT = re.compile(
    rf"{_SIGN}(?:\Z|[%°/,]| ?[€£¥₹]|[kcm]?[gml]\b|mph\b| [-+*/=(]"
    r"| (?![ap]\.?m\b|AM|PM|BC|AD)(?:[a-z]|[A-Z][A-Za-z]?[A-Z]?\b))"
)
_CODE = re.compile(r"0\d+|\d+[kK]|\d+[eE]\d+[a-zA-Z]\w*")
_NAMED_NUMBER = re.compile(r"\b[A-Z]\w*[ -]\d|\b\d+[a-zA-Z]\b")
_DIGIT = re.compile(r"\d")
_FIRST_PERSON = re.compile(r"\b(?:I|[Ww]e)\b")


def _read_text(reply: str) -> str | None:
    reply = without_thinking(reply)
    stated = stated_phrase(reply)
    return normalised(reply if stated is None else stated) or None


def _read_final(reply: str) -> Number | str | None:
    reply = without_thinking(reply)
    phrase = stated_phrase(reply, trimmed=True)
    if phrase is None:
        return _unstated(reply)
    is_quantity = _is_quantity(phrase) and not _OPTION.match(phrase)
    if is_quantity and (value := number(reply)) is not None:
        return value
    if (rest := after_retraction(reply)) is not None:
        return _unstated(rest)
    if is_quantity:
        # Where `number` saw doubt, the text "3" must not stand in for 3.
        return normalised(phrase) if amount(normalised(phrase)) is None else None
    if len(phrase.split()) > 3 and not _OPTION.match(phrase):
        return _unstated(phrase)
    return _short_text(phrase)


def _unstated(reply: str) -> Number | str | None:
    sentence = next(closing_sentences(reply), "")
    if gives_up(sentence) and _FIRST_PERSON.search(sentence):
        return None
    opening = unmarked(reply.lstrip("* \n")[:200])
    if _YES_OR_NO.match(opening) or (_OPTION.match(opening) and "\nB" not in reply):
        return _short_text(opening)
    phrase = unstated_phrase(reply)
    if phrase is not None:
        value = number(phrase) if _is_quantity(phrase) else None
        return _short_text(phrase) if value is None else value
    if dates := date_mentions(sentence):
        meant = date(reply)
        for day, start, end in dates:
            if day and day == meant:
                return normalised(sentence[start:end])
    elif "=" in reply or (_DIGIT.search(sentence) and not _NAMED_NUMBER.search(sentence, 1)):
        value = number(reply)
        if value is not None:
            return value
    return normalised(reply) or None


def _short_text(phrase: str) -> str | None:
    picked = _OPTION.match(phrase) or _YES_OR_NO.match(phrase)
    if picked and not _ANOTHER_OPTION.match(phrase, picked.end()):
        return picked[picked.lastindex or 0].lower()
    return normalised(phrase) or None


def _is_quantity(phrase: str) -> bool:
    phrase = phrase[:400]
    found = number_mentions(phrase)
    if not opens(phrase, found) or date_mentions(phrase):
        return False
    _, start, end = found[0]
    return not _CODE.fullmatch(phrase, start, end) and _UNIT.match(phrase, end) is not None


def _final_label(label: object) -> object:
    if isinstance(label, bool):
        return Lenient(label, lambda answer: isinstance(answer, str) and truth(answer) is label)
    if isinstance(label, datetime.date):
        day = date.read_label(label)
        return Lenient(day, lambda answer: isinstance(answer, str) and whole_date(answer) == day)
    if isinstance(label, Real | Decimal):
        return label
    written = _written(label, "the default reader")
    answer = _read_final(written)
    if isinstance(answer, int | float) and not _NUMBERED_OPTION.fullmatch(written):
        check_sign(written)
    return normalised(written) if answer is None else answer


def _text_label(label: object) -> object:
    if isinstance(label, Real | Decimal | datetime.date):
        return _final_label(label)
    return _read_text(_written(label, "answers.text"))


def _written(label: object, reader: str) -> str:
    if not isinstance(label, str) or _read_text(label) is None:
        raise LabelError(
            f"The label {label!r:.80} is not a text or a number, so {reader} can never match it. "
            "Correct the label, or choose another reader with extract=."
        )
    return label


def regex(pattern: str | re.Pattern[str]) -> Reader[str]:
    """A reader of a pattern's last match: the first group that took part, or else all of it."""
    compiled = re.compile(pattern)

    def captured(match: re.Match[str]) -> str:
        groups = match.groups() or (match[0],)
        return next((group for group in groups if group is not None), "").strip()

    def read(reply: str) -> str | None:
        found = [captured(match) for match in compiled.finditer(without_thinking(reply))]
        return next(filter(None, reversed(found)), None)

    def read_label(label: object) -> object:
        if isinstance(label, bool | datetime.date):
            return _final_label(label)
        if not isinstance(label, str):
            return label
        if whole := compiled.fullmatch(label.strip()):
            return captured(whole) or label
        # Part of a label is not the label ("3" of "3.5"), unless it is a solution's stated answer.
        part = read(label)
        if part and stated_phrase(label) and same(_read_final(part), _read_final(label)):
            return part
        return label.strip()

    return Reader(f"regex({compiled.pattern!r})", read, read_label)


text: Reader[str] = Reader("text", _read_text, _text_label)
"""The stated answer, or else the whole reply, as normalised text."""

final: Reader[Number | str] = Reader("final", _read_final, _final_label)
"""The default: the reply's final answer, as a number if it is one, else as normalised text."""
