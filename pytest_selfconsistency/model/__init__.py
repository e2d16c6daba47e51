"""What `sc_model` is: draw, read, vote, stop."""

from .model import Model
from .vote import NoAnswer, Sample, Vote

__all__ = ["Model", "NoAnswer", "Sample", "Vote"]
