"""LaTeX, HTML and typographic characters to the plain text that they stand for."""

import re

_LOOKALIKES = {
    "\N{MINUS SIGN}": "-",
    "\N{EN DASH}": "-",
    "\N{NON-BREAKING HYPHEN}": "-",
    "\N{NO-BREAK SPACE}": " ",
    "\N{NARROW NO-BREAK SPACE}": " ",
    "\N{THIN SPACE}": " ",
    "\N{ZERO WIDTH SPACE}": "",
    "\N{ZERO WIDTH NO-BREAK SPACE}": "",
    "\N{LEFT SINGLE QUOTATION MARK}": "'",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    "\N{LEFT DOUBLE QUOTATION MARK}": '"',
    "\N{RIGHT DOUBLE QUOTATION MARK}": '"',
    "\N{FRACTION SLASH}": "/",
    "\N{MULTIPLICATION SIGN}": "*",
    "\N{IDEOGRAPHIC FULL STOP}": ".",
}
_FULL_WIDTH_TO_ASCII = {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
_TYPOGRAPHY = {**str.maketrans(_LOOKALIKES), **_FULL_WIDTH_TO_ASCII}

_SYMBOLS = {
    **dict.fromkeys(["(", ")", "[", "]", "!", "left", "right", "displaystyle"], ""),
    **dict.fromkeys([",", ";", ":", " ", "\\", "quad", "qquad"], " "),
    **{escaped: escaped for escaped in "$%_#&"},
    "times": "*",
    "cdot": "*",
    "div": "/",
    "approx": "≈",
    "circ": "°",
}
_COMMAND = re.compile(r"\\([a-zA-Z]+|.)")
_STYLED = re.compile(
    r"\\(?:text(?:bf|it|rm|tt)?|math(?:bf|rm|it)|mbox|boxed|fbox) ?\{([^{}]{0,200})\}"
)
_FRACTION = re.compile(
    r"(-?)(\d{0,20}) ?\\[dtc]?frac ?(?:\{(-?[\d.,]+)\}|(\d)) ?(?:\{(-?[\d.,]+)\}|(\d))"
)
_BOLD_TAG = re.compile(r"</?(?:b|strong)>")
_DEEPEST_STYLING = 3


def unmarked(text: str) -> str:
    """Plain text, but for Markdown emphasis, which shows where an answer is."""
    if not text.isascii():
        text = text.translate(_TYPOGRAPHY)
    if "</" in text:
        text = _BOLD_TAG.sub("**", text)
    text = text.replace("{,}", ",")
    if "\\" not in text:
        return text
    text = _COMMAND.sub(lambda command: _SYMBOLS.get(command[1], command[0]), text)
    if "frac" in text:
        text = _FRACTION.sub(_slashed, text)
    for _ in range(_DEEPEST_STYLING):
        if "\\" in text:
            text = _STYLED.sub(lambda styled: styled[1], text)
    return text.replace("^{°}", "°").replace("^°", "°")


def _slashed(fraction: re.Match[str]) -> str:
    sign, whole = fraction[1], fraction[2]
    gap = " " if whole or not sign else ""
    return f"{sign}{whole}{gap}{fraction[3] or fraction[4]}/{fraction[5] or fraction[6]}"


def lowered(text: str) -> str:
    """Lower case in which every character keeps its place."""
    return text.replace("\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}", "i").lower()
