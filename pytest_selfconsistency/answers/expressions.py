"""The `math` reader: expressions that are equivalent are one answer."""

import re
from decimal import Decimal
from fractions import Fraction
from importlib.util import find_spec
from numbers import Real

from . import algebra
from .equality import same
from .prose.markup import unmarked
from .prose.numerals import Number, amount, as_number
from .prose.statements import Form, statements
from .quantities import number
from .reader import LabelError, Reader
from .reply import without_thinking
from .shapes import Special

_LONGEST_EXPRESSION = 500
_DELIMITED = re.compile(r"\$\$?([^$]+)\$|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.DOTALL)
_WORD = re.compile(r"(?<![\\a-zA-Z])(?!sqrt|sin|cos|tan|log|exp|abs)[a-zA-Z]{3,}|\b(?:is|no|or)\b")
_TEXT_ARGUMENT = re.compile(r"\\(?:text\w*|mathrm|mbox|begin|end)\{[^{}]*\}")
_REMARK = re.compile(r"\.(?:\s|\Z)|,? (?:because|since|which|as|where|so)\b")
_TO_LATEX = (("**", "^"), ("π", r"\pi "), ("√", r"\sqrt "), ("\N{MINUS SIGN}", "-"))


class Expression(Special):
    """An answer that is not a rational number, in LaTeX as the reply wrote it."""

    def __init__(self, latex: str, value: float | None) -> None:
        self.latex = latex
        self.value = value

    @property
    def shown(self) -> str:
        return self.latex

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Expression):
            return self.value is not None and same(self.value, other)
        if self.value is not None or other.value is not None:
            return same(self.value, other.value)
        return self.latex == other.latex or algebra.are_equivalent(self.latex, other.latex)


def _read(reply: str) -> Number | Expression | None:
    if find_spec("math_verify") is None:
        raise ImportError("answers.math needs math-verify. Run: pip install math-verify")
    reply = without_thinking(reply)
    for statement in statements(reply):
        if statement.form is Form.ENCLOSED and not statement.text.lstrip().startswith("$"):
            return _evaluated(statement.text)
        text = statement.text.strip("* ")
        if delimited := _DELIMITED.match(text):
            if re.match(r",? (?:or|and) [$\\]", text[delimited.end() :]):
                return None
            return _evaluated(delimited[delimited.lastindex or 0])
        if _is_formula(formula := _REMARK.split(text, 1)[0].strip("* ")):
            return _evaluated(formula)
    tail = reply[-2 * _LONGEST_EXPRESSION :].rstrip(". \n")
    formulas = list(_DELIMITED.finditer(tail))
    if formulas and formulas[-1].end() == len(tail):
        return _evaluated(formulas[-1][formulas[-1].lastindex or 0])
    return _evaluated(reply) if _is_formula(reply) else number(reply)


def _is_formula(text: str) -> bool:
    return 0 < len(text) <= _LONGEST_EXPRESSION and not _WORD.search(_TEXT_ARGUMENT.sub("", text))


def _evaluated(latex: str) -> Number | Expression | None:
    latex = latex.strip().rstrip(".")
    if not latex or len(latex) > _LONGEST_EXPRESSION:
        return None
    if (value := amount(unmarked(latex).strip().rstrip("%°"))) is not None:
        return value
    for written, meant in _TO_LATEX:
        latex = latex.replace(written, meant)
    match algebra.evaluate(re.sub(r"(?<![\\a-z])(?=pi\b)", r"\\", latex)):
        case {"rational": str(rational)}:
            return as_number(Fraction(rational))
        case {"real": real}:
            return Expression(latex, real)
    return None


def _read_label(label: object) -> object:
    if isinstance(label, Real | Decimal) and not isinstance(label, bool):
        return label
    if isinstance(label, str) and (_is_formula(label) or any(statements(label))):
        read = _read(label)
        if read is not None:
            return read
    raise LabelError(
        f"The label {label!r:.80} is not an expression that answers.math can read. "
        r"Write it in LaTeX, such as \frac{\sqrt{2}}{2}."
    )


math: Reader[Number | Expression] = Reader("math", _read, _read_label)
"""The expression that a reply gives, compared by math-verify."""
