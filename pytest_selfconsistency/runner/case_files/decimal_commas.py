"""Respell `12,5` as `12.5`, since labels are read with English conventions."""

import re

from .records import Unreadable

# The whole cell: a number, perhaps with a sign, a currency or a unit. Prose never matches.
_AMOUNT = re.compile(
    r"(?P<before>(?:[-+\u2212(]|[$€£¥]\s?|(?:EUR|USD|GBP|CHF|R\$)\s?){0,3})"
    r"(?P<number>\d(?:[\d.,'\u2019\s]{0,40}\d)?)"
    r"(?P<after>(?:[eE][-+]?\d+)?(?:\s?[^\s\d,]{1,12})?)"
)
_GROUPED = r"[1-9]\d{0,2}(?:[.'\u2019\s]\d{3})+"
_CONTINENTAL = re.compile(rf"(?:0|[1-9]\d*),\d+|{_GROUPED}(?:,\d+)?")
_ENGLISH_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def with_decimal_point(cell: str, separator: str, decimal: str | None) -> str | Unreadable:
    """`decimal` is the user's word on the decimal mark. Without it, the separator is the clue."""
    if decimal == "." or (decimal is None and separator == ","):
        return cell
    amount = _AMOUNT.fullmatch(cell)
    if not amount or not _CONTINENTAL.fullmatch(number := amount["number"]):
        return cell
    english = re.sub(r"[^\d,]", "", number).replace(",", ".")
    respelt = amount["before"] + english + amount["after"]
    if decimal == ",":
        return respelt
    reads_as_english = "," not in number or _ENGLISH_THOUSANDS.fullmatch(number)
    if separator == ";":
        if not reads_as_english:
            return respelt
        if not {",", "."} & set(number):
            return cell
    elif reads_as_english:
        return cell
    return Unreadable(
        f'holds {cell!r}, which is ambiguous. Add decimal="," to sc_cases if it means {respelt}, '
        'or decimal="." to take it as written, with English conventions.'
    )
