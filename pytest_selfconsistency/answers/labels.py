"""A label as its reader would read it."""

from collections.abc import Callable

from .closed_sets import truth
from .equality import same
from .prose.numerals import amount
from .prose.phrases import normalised
from .reader import Reader
from .shapes import has_own_equality
from .spelling import spell

_NO_ANSWER_HERE = "zzz"


def read_label(reader: Callable[[str], object] | None, label: object) -> object:
    """What to compare answers with. Raises `LabelError` for a label that none could match."""
    if type(label).__module__ == "numpy" and hasattr(label, "tolist"):
        label = label.tolist()
    if reader is None or has_own_equality(label):
        return label
    if isinstance(reader, Reader):
        return reader.read_label(label)
    return _as_read_by(reader, label) if isinstance(label, str) else label


def _as_read_by(reader: Callable[[str], object], label: str) -> object:
    """A user's reader was written for replies, so believe it only where it understood the label."""
    read = _attempt(reader, label)
    if read is None:
        return label
    if isinstance(read, bool):
        if (meant := truth(label)) is not None:
            return meant
    elif amount(label) is not None and not isinstance(read, str):
        if isinstance(read, int | float) and not same(read, label):
            return label  # A reader that counts words would make "3" mean 1.
    elif isinstance(read, str) and amount(label) is not None:
        return read if same(read, amount(label)) else label
    if normalised(spell(read)) == normalised(label):
        return read
    # `"spam" if "offer" in reply else "ham"` reads every label as "ham", "spam" included.
    return label if same(read, _attempt(reader, _NO_ANSWER_HERE)) else read


def _attempt(reader: Callable[[str], object], text: str) -> object:
    try:
        return reader(text)
    except Exception:
        return None
