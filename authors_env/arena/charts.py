"""Where the marks of a plot go, in percent of its frame, so that it fits any screen with its text at full size.

Matplotlib would draw a picture whose text shrinks with the screen, and evaluation would need the `train` extra.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from authors_env.arena.display import Estimate, Plot

_MOST_STEPS = 5  # more labels than this would touch on a phone
_MOST_BARS = 12  # on a longer curve, the intervals are a band


@dataclass(frozen=True)
class Axis:
    """Called with a value, it gives its place in percent: from the left, or if `upwards` from the top."""

    ticks: list[float]
    upwards: bool

    @classmethod
    def covering(cls, values: list[float], *, upwards: bool = False) -> "Axis":
        """An axis between round numbers that take in all the `values`."""
        low, high = min(values), max(values)
        if high - low < 1e-6:
            high = low + 1
        power = 10 ** math.floor(math.log10((high - low) / _MOST_STEPS))
        for step in (power, 2 * power, 5 * power, 10 * power, 20 * power):
            ticks = range(math.floor(low / step), math.ceil(high / step) + 1)
            if len(ticks) <= _MOST_STEPS + 1:
                break
        return cls([step * tick for tick in ticks], upwards)

    def __call__(self, value: float) -> float:
        place = 100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(100 - place if self.upwards else place, 2)

    @property
    def labelled(self) -> list[tuple[float, str]]:
        """The place and the label of each tick."""
        size = max(map(abs, self.ticks))
        unit, suffix = (1e6, "M") if size >= 1e6 else (1e3, "k") if size >= 1e4 else (1, "")
        return [(self(tick), f"{tick / unit:g}{suffix}" if tick else "0") for tick in self.ticks]


class Curve(NamedTuple):
    """`line` and `band` are the points of an SVG polyline and polygon. The `marked` estimates get a dot and a bar."""

    label: str
    line: str
    band: str
    marked: list[Estimate]


class Chart(NamedTuple):
    """What the page's template needs to draw a plot. Only a plot of curves has `y` and `curves`."""

    plot: Plot
    x: Axis
    y: Axis | None
    curves: list[Curve]


def _curve(label: str, estimates: list[Estimate], x: Axis, y: Axis) -> Curve:
    line = " ".join(f"{x(each.position)},{y(each.value)}" for each in estimates)
    if len(estimates) <= _MOST_BARS:
        return Curve(label, line, "", estimates)
    lows = [f"{x(each.position)},{y(each.interval[0])}" for each in estimates if each.interval]
    highs = [f"{x(each.position)},{y(each.interval[1])}" for each in reversed(estimates) if each.interval]
    return Curve(label, line, " ".join(lows + highs), estimates[-1:])


def chart_of(plot: Plot) -> Chart:
    """Lay out a `plot` that has at least one estimate."""
    values = [bound for estimate in plot.estimates for bound in (estimate.value, *(estimate.interval or ()))]
    if plot.reference:
        values.append(plot.reference[1])
    if not plot.along:
        return Chart(plot, Axis.covering(values), None, [])
    x = Axis.covering([0, *(estimate.position for estimate in plot.estimates)])
    y = Axis.covering(values, upwards=True)
    by_label: dict[str, list[Estimate]] = {estimate.label: [] for estimate in plot.estimates}
    for estimate in sorted(plot.estimates, key=lambda estimate: estimate.position):
        by_label[estimate.label].append(estimate)
    return Chart(plot, x, y, [_curve(label, estimates, x, y) for label, estimates in by_label.items()])
