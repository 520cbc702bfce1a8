"""What a figure shows, as numbers and labels. Making one needs no Matplotlib, and finds any fault in the input."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from symerr.arrays import Array, Numbers
from symerr.document.figures import SIZE
from symerr.document.model import Text
from symerr.reports.plots.labels import width_of
from symerr.units.unit import PLAIN, Unit

MOST_WITH_BARS = 2000  # points; the bars of more would be one blot
_LARGEST_TICKS = 10  # points
_HEIGHT, _TALLEST = 2.85, 8.0  # inches, of a lone panel and of a figure


@dataclass(frozen=True)
class Axis:
    label: str  # in Matplotlib's notation, as every label here is
    log: bool = False
    extent: tuple[float, float] | None = None  # what must be in view; by default, all that is drawn
    whole: bool = False  # its ticks are whole numbers
    unit: Unit = PLAIN
    names: Sequence[Text] = ()  # of what it measures
    categories: Sequence[str] = ()  # the labels of its places 0, 1, 2 and so on, if it does not measure
    from_zero: bool = False  # it has no margin there
    is_chosen: bool = False  # the user gave the label

    @property
    def depth(self) -> float:
        """The room in points that its categories take if they do not fit side by side, and so stand upright."""
        widest = max((width_of(each, _LARGEST_TICKS) for each in self.categories), default=0)
        return widest if (widest + _LARGEST_TICKS) * len(self.categories) > 0.8 * 72 * SIZE[0] else 0.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Mark:
    """Marks with one label and one colour share an entry of the legend."""

    label: str = ""
    colour: int | None = None  # which of the chart's; None is black


@dataclass(frozen=True, eq=False)
class Points(Mark):
    x: Array
    y: Array
    x_u: Numbers = 0.0
    y_u: Numbers = 0.0
    symbol: str | None = None  # by default, the one that goes with its colour

    @property
    def has_bars(self) -> bool:
        return self.x.size <= MOST_WITH_BARS and bool(np.any(self.x_u) or np.any(self.y_u))


@dataclass(frozen=True, eq=False)
class OffScale(Mark):
    """Rows that are not positive along a logarithmic axis, at its edge."""

    along: Literal["x", "y", "both"]
    places: Array  # on the other axis


@dataclass(frozen=True, eq=False)
class Line(Mark):
    x: Array
    y: Array
    dashed: bool = False


@dataclass(frozen=True, eq=False)
class Area(Mark):
    """Between two curves."""

    x: Array
    low: Array
    high: Array
    strength: float


@dataclass(frozen=True, eq=False)
class Outline(Mark):
    """A closed curve, shaded within."""

    x: Array
    y: Array
    strength: float


@dataclass(frozen=True, eq=False)
class Bars(Mark):
    """Lying one under another, each with its name and its figure. Negative ones take the next colour."""

    names: Sequence[str]
    sizes: Sequence[float]
    figures: Sequence[str]


@dataclass
class Panel:
    x: Axis
    y: Axis
    marks: list[Mark] = field(default_factory=list)
    is_strip: bool = False  # a low panel that belongs to the one above
    has_zero_line: bool = False
    needs_legend: bool = False  # even for one entry
    height: float | None = None  # in inches, if it is not the usual


@dataclass(frozen=True)
class Chart:
    """Panels, one under another."""

    panels: Sequence[Panel]
    description: str
    cautions: Sequence[str] = ()
    decimal_comma: bool = False

    @property
    def heights(self) -> list[float]:
        """Of the panels, in inches."""
        tall = max(_HEIGHT / sum(not panel.is_strip for panel in self.panels) ** 0.6, 1.2)
        return [panel.height or (0.34 * tall if panel.is_strip else tall) for panel in self.panels]

    @property
    def size(self) -> tuple[float, float]:
        beneath = sum(
            0.1 if self.shares_x_with_next(at) else 0.55 + panel.x.depth / 72 for at, panel in enumerate(self.panels)
        )
        return SIZE[0], min(sum(self.heights) + beneath, _TALLEST)

    def shares_x_with_next(self, position: int) -> bool:
        own, *later = self.panels[position:]
        return bool(later) and (own.x.label, own.x.unit) == (later[0].x.label, later[0].x.unit)


def scaled(values: Numbers, log: bool) -> Array:
    """As an axis spaces them. What lies off a logarithmic one is at minus infinity."""
    with np.errstate(all="ignore"):
        return np.log10(np.maximum(values, 0)) if log else np.asarray(values)


def unscaled(places: Numbers, log: bool) -> Array:
    return 10 ** np.clip(places, -307, 308) if log else np.asarray(places)
