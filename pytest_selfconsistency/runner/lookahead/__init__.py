"""Look-ahead: a sealed copy of the process runs the next tests to learn which samples they want."""

from .plugin import Lookahead

__all__ = ["Lookahead"]
