"""Ticks as a person writes them: each a whole number in itself, with no offset or factor in a corner."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import Formatter, Locator, LogLocator, MaxNLocator

from symerr.arrays import Array
from symerr.document.text import SUPERSCRIPTS

_STEPS = [1, 2, 5, 10]
_PLAIN_POWERS = range(-4, 6)  # of ten
_DIGIT_WIDTH = 0.64  # of the font's size
_WIDTHS = {".": 0.32, ",": 0.32, "−": 0.84, "×": 0.84, "⁻": 0.53} | dict.fromkeys("⁰¹²³⁴⁵⁶⁷⁸⁹", 0.41)
_SIZE, _MOST_TICKS = 10, 8


def _power(exponent: int) -> str:
    return f"10{str(exponent).translate(SUPERSCRIPTS)}"


def _with_common_decimals(values: Sequence[float], step: float) -> list[str]:
    enough = (places for places in range(17) if all(abs(round(x, places) - x) <= 1e-3 * step for x in values))
    places = next(enough, 17)
    return [f"{x:z.{places}f}" for x in values]


def _evenly_spaced(values: Sequence[float]) -> list[str]:
    largest = max(map(abs, values)) or 1.0
    step, exponent = min(np.abs(np.diff(values)), default=largest) or largest, math.floor(math.log10(largest) + 1e-9)
    if exponent in _PLAIN_POWERS or (0 < exponent < 15 and step < 1e-4 * largest):
        return _with_common_decimals(values, step)
    factors = _with_common_decimals([x / 10.0**exponent for x in values], step / 10.0**exponent)
    return [f"{factor}×{_power(exponent)}" if float(factor) else "0" for factor in factors]


def _by_decades(values: Sequence[float]) -> list[str]:
    parts = [(float(factor), int(exponent)) for factor, exponent in (f"{x:.6e}".split("e") for x in values)]
    if all(exponent in _PLAIN_POWERS for _, exponent in parts):
        return [f"{x:g}" for x in values]
    return [(f"{factor:g}×" if factor != 1 else "") + _power(exponent) for factor, exponent in parts]


def tick_labels(values: Sequence[float], decimal_comma: bool = False) -> list[str]:
    if not len(values):
        return []
    steps = np.diff(values)
    is_even = min(values) <= 0 or (steps.size > 1 and np.ptp(steps) <= 0.01 * abs(steps[0]))
    texts = _evenly_spaced(values) if is_even else _by_decades(values)
    return [text.replace("-", "−").replace(".", "," if decimal_comma else ".") for text in texts]


def width_of_ticks(texts: Sequence[str], size: float) -> float:
    return size * max((sum(_WIDTHS.get(char, _DIGIT_WIDTH) for char in text) for text in texts), default=0)


class TickLabels(Formatter):
    def __init__(self, decimal_comma: bool) -> None:
        self._decimal_comma = decimal_comma

    def format_ticks(self, values: list[float]) -> list[str]:
        return tick_labels(values, self._decimal_comma)

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_data_short(self, value: float) -> str:
        return f"{value:.8g}"


class Ticks(Locator):
    """As many as have room, and only those in view, since each is dear."""

    axis: Any

    def __init__(self, whole: bool) -> None:
        self._whole = whole

    def __call__(self) -> Any:
        low, high = sorted(self.axis.get_view_interval())
        is_across = self.axis.axis_name == "x"
        length = 72 * self.axis.axes.bbox.size[0 if is_across else 1] / self.axis.axes.figure.dpi
        for count in range(int(np.clip(length / (38 if is_across else 22), 3, _MOST_TICKS)), 1, -1):
            found = self._at_most(count, low, high)
            found = found[(found >= low - 1e-9 * (high - low)) & (found <= high + 1e-9 * (high - low))]
            room = width_of_ticks(tick_labels(found.tolist()), _SIZE) + _SIZE if is_across else _SIZE
            if 1.1 * room * found.size <= length:
                break
        return found

    def _at_most(self, count: int, low: float, high: float) -> Array:
        decades = math.log10(high) - math.log10(low) if self.axis.get_scale() == "log" else 0
        if decades < 0.9:
            return np.asarray(MaxNLocator(count, steps=_STEPS, integer=self._whole).tick_values(low, high))
        factors = (1, 2, 5) if 3 * decades <= count else (1, 3) if decades < 2 else (1,)
        stride = max(1, math.ceil(decades / (count + 1)))
        exponents = np.arange(math.floor(math.log10(low)), math.floor(math.log10(high) + 1e-9) + 1)
        return np.outer(10.0 ** exponents[exponents % stride == 0], factors).ravel()

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        usual = LogLocator() if self.axis.get_scale() == "log" else Locator()
        usual.set_axis(self.axis)
        return usual.nonsingular(v0, v1)


class MinorTicks(Locator):
    """Those that show an axis to be logarithmic."""

    axis: Any

    def __call__(self) -> Any:
        low, high = sorted(self.axis.get_view_interval())
        first, last = math.floor(math.log10(low)), math.floor(math.log10(high))
        if not 0.9 <= math.log10(high) - math.log10(low) <= 7:
            return []
        found = np.outer(10.0 ** np.arange(first, last + 1), np.arange(2, 10)).ravel()
        return found[(found >= low) & (found <= high)]
