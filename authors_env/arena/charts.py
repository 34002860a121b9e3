"""Where the marks of a plot go, in percent of its frame, so that it fits any screen with its text at full size."""

import math
from dataclasses import dataclass
from typing import Any

from authors_env.arena.exhibits import Estimate, Plot

_MOST_STEPS = 5  # more labels than this would touch on a phone
_MOST_BARS = 12  # on a longer curve, the intervals are a band


@dataclass(frozen=True)
class Axis:
    """Maps values to places from `start` to `stop`, between round numbers that take in all of `values`."""

    ticks: list[float]
    start: float
    stop: float

    @classmethod
    def covering(cls, values: list[float], start: float, stop: float) -> "Axis":
        low, high = min(values), max(values)
        high = high if high - low > 1e-6 else low + 1
        power = 10 ** math.floor(math.log10((high - low) / _MOST_STEPS))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * _MOST_STEPS >= high - low)
        return cls([step * tick for tick in range(math.floor(low / step), math.ceil(high / step) + 1)], start, stop)

    def __call__(self, value: float) -> float:
        fraction = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + fraction * (self.stop - self.start), 2)

    @property
    def labelled(self) -> list[tuple[float, str]]:
        size = max(map(abs, self.ticks))
        unit, suffix = (1e6, "M") if size >= 1e6 else (1e3, "k") if size >= 1e4 else (1, "")
        return [(self(tick), f"{tick / unit:g}{suffix}" if tick else "0") for tick in self.ticks]


def _curve(label: str, points: list[Estimate], x: Axis, y: Axis) -> dict[str, Any]:
    spans = [(x(point.position), point.interval) for point in points if point.interval]
    outline = [(at, y(low)) for at, (low, _) in spans] + [(at, y(high)) for at, (_, high) in reversed(spans)]
    short = len(points) <= _MOST_BARS
    return {
        "label": label,
        "line": " ".join(f"{x(point.position)},{y(point.value)}" for point in points),
        "band": "" if short else " ".join(f"{across},{down}" for across, down in outline),
        "marked": points if short else points[-1:],
    }


def laid_out(plot: Plot) -> dict[str, Any]:
    """What the page's template needs to draw `plot`."""
    values = [bound for estimate in plot.estimates for bound in (estimate.value, *(estimate.interval or ()))]
    values += [plot.reference[1]] if plot.reference else []
    about = {"plot": plot, "has_intervals": any(estimate.interval for estimate in plot.estimates)}
    if not plot.along:
        return {**about, "x": Axis.covering(values, 0, 100)}
    x = Axis.covering([0, *(estimate.position for estimate in plot.estimates)], 0, 100)
    y = Axis.covering(values, 100, 0)
    curves: dict[str, list[Estimate]] = {estimate.label: [] for estimate in plot.estimates}
    for estimate in sorted(plot.estimates, key=lambda estimate: estimate.position):
        curves[estimate.label].append(estimate)
    return {**about, "x": x, "y": y, "curves": [_curve(label, points, x, y) for label, points in curves.items()]}
