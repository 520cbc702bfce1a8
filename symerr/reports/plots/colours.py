"""Colours that differ from each other, and from those that the axes already hold."""

import colorsys
from collections.abc import Iterator
from itertools import count, islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb

BLACK = "#222222"
# The first few stay apart for readers who confuse red and green. Symbols tell them apart in grey.
_FIRST = ["#1f6fb4", "#d55e00", "#009e73", "#a04fa0", "#c99700", "#56b4e9", "#8c3b2b", "#e377c2", "#6b8e23", "#5a5a8f"]
_SYMBOLS = "osD^vPX<>ph*"
_NEAR = 0.17  # as a distance in RGB
_MOST_TRIED = 60


def _palette() -> Iterator[str]:
    yield from _FIRST
    for turn in count():
        yield to_hex(colorsys.hsv_to_rgb(0.618 * turn % 1, (0.9, 0.55)[turn % 2], (0.85, 0.45, 0.65)[turn % 3]))


def _in_use(ax: Any) -> set[tuple[float, float, float]]:
    shades = [line.get_color() for line in ax.lines] + [patch.get_facecolor() for patch in ax.patches]
    shades += [shade for each in ax.collections for shade in each.get_facecolor()[:1]]
    return set(map(to_rgb, shades))


def free_colours(ax: Axes, wanted: int) -> list[tuple[str, str]]:
    """Each with its symbol. On axes that hold every colour, some come again."""
    taken, free, others = list(_in_use(ax)), list[tuple[str, str]](), list[tuple[str, str]]()
    for place, colour in enumerate(islice(_palette(), _MOST_TRIED)):
        is_free = not taken or np.linalg.norm(np.subtract(taken, to_rgb(colour)), axis=1).min() > _NEAR
        (free if is_free else others).append((colour, _SYMBOLS[place % len(_SYMBOLS)]))
        taken += [to_rgb(colour)] * bool(is_free)
        if len(free) >= wanted:
            break
    return [*free, *others][:wanted]


def tint(colour: str, strength: float) -> str:
    return to_hex(1 - strength * (1 - np.array(to_rgb(colour))))
