"""Counting a vote."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..answers import same


@dataclass(frozen=True)
class Bloc:
    """The samples that gave one answer."""

    answer: Any
    indexes: list[int]

    @property
    def size(self) -> int:
        return len(self.indexes)


def count(answers: Sequence[object]) -> list[Bloc]:
    """The blocs, winner first. None abstains, and a tie goes to the lowest sample index."""
    blocs: list[Bloc] = []
    for index, answer in enumerate(answers):
        if answer is None:
            continue
        for bloc in blocs:
            if same(bloc.answer, answer):
                bloc.indexes.append(index)
                break
        else:
            blocs.append(Bloc(answer, [index]))
    return sorted(blocs, key=lambda bloc: -bloc.size)
