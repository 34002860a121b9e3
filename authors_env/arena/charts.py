"""Where the marks of a plot go. The report's template turns them into SVG, so no plotting library is needed."""

import math
from dataclasses import dataclass
from typing import Any

from authors_env.arena.exhibits import Plot

WIDTH = 860
_ROW_HEIGHT, _CURVE_HEIGHT, _TOP, _BOTTOM, _RIGHT = 26, 300, 28, 48, 30
_LABEL_LENGTH, _LETTER_WIDTH = 48, 7.4


@dataclass(frozen=True)
class Axis:
    """Maps values to pixels, between round numbers that take in all of `values`."""

    ticks: list[float]
    start: float
    stop: float

    @classmethod
    def covering(cls, values: list[float], start: float, stop: float) -> "Axis":
        low, high = min(values), max(max(values), min(values) + 1)
        power = 10 ** math.floor(math.log10((high - low) / 7))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 7 >= high - low)
        return cls([step * tick for tick in range(math.floor(low / step), math.ceil(high / step) + 1)], start, stop)

    def __call__(self, value: float) -> float:
        fraction = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + fraction * (self.stop - self.start), 1)

    @property
    def labelled(self) -> list[tuple[float, str]]:
        size = max(map(abs, self.ticks))
        unit, suffix = (1e6, "M") if size >= 1e6 else (1e3, "k") if size >= 1e4 else (1, "")
        return [(self(tick), f"{tick / unit:g}{suffix}" if tick else "0") for tick in self.ticks]


def _shortened(label: str) -> str:
    label = label.replace(".safetensors", "")
    return label if len(label) <= _LABEL_LENGTH else "…" + label[1 - _LABEL_LENGTH :]


def laid_out(plot: Plot) -> dict[str, Any]:
    values = [plot.reference[1], *(bound for estimate in plot.estimates for bound in estimate.interval)]
    if plot.along:
        left, floor = 70, _TOP + _CURVE_HEIGHT
        curves: dict[str, list[Any]] = {}
        for estimate in sorted(plot.estimates, key=lambda estimate: estimate.position):
            curves.setdefault(estimate.label, []).append(estimate)
        positions = [0, *(estimate.position for estimate in plot.estimates)]
        marks = {
            "x": Axis.covering(positions, left, WIDTH - _RIGHT),
            "y": Axis.covering(values, floor, _TOP),
            "curves": curves,
        }
    else:
        labels = [_shortened(estimate.label) for estimate in plot.estimates]
        left, floor = round(20 + _LETTER_WIDTH * max(map(len, labels))), _TOP + _ROW_HEIGHT * len(labels)
        heights = [_TOP + _ROW_HEIGHT * (row + 0.5) for row in range(len(labels))]
        marks = {
            "x": Axis.covering(values, left, WIDTH - _RIGHT),
            "rows": list(zip(heights, labels, plot.estimates, strict=True)),
        }
    return {"plot": plot, "width": WIDTH, "height": floor + _BOTTOM, "top": _TOP, "floor": floor, **marks}
