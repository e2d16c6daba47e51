"""The `sc_cases` marker: a file of cases becomes a test's parameters."""

from .marker import parametrize

__all__ = ["parametrize"]
