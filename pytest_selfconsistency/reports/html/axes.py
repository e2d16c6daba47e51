"""Round scales for the chart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    low: float
    step: float
    steps: int

    @property
    def ticks(self) -> list[float]:
        return [self.low + self.step * at for at in range(self.steps + 1)]

    def y(self, value: float) -> float:
        """Percent of the height, from the top."""
        return 100 - 100 * (value - self.low) / (self.step * self.steps)


def accuracy_axis(rates: Sequence[float]) -> Axis:
    """In points. It spans 20 at least, so that noise does not look like a gain."""
    least, most = 100 * min(rates), 100 * max(rates)
    step = 5 if most - least <= 20 else 10 if most - least <= 50 else 20
    high = min(100, step * (math.floor(most / step) + 1))
    low = max(0, min(step * (math.ceil(least / step) - 1), high - 4 * step))
    return Axis(low, step, max(4, (high - low) // step))


def cost_axis(costs: Sequence[float], steps: int) -> Axis:
    """From $0, in as many steps as the other axis has, so that they share grid lines."""
    needed = (max(costs) or 0.01) / steps
    unit = 10.0 ** math.floor(math.log10(needed))
    return Axis(0, next(unit * k for k in (1, 2, 5, 10, 20) if unit * k >= needed), steps)
