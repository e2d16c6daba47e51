"""The report as one HTML file that loads nothing."""

from .page import render

__all__ = ["render"]
