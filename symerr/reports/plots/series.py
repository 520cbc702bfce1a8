"""One thing with a colour of its own in a plot: columns of data, a curve, or a fit, which has both."""

import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from symerr.arrays import Array, Index, Numbers
from symerr.document.model import Symbol, Text, Words
from symerr.errors import SymerrError, SymerrWarning
from symerr.reports.plots.tracing import Path
from symerr.units.unit import PLAIN, Unit, conversion

MOST_SERIES, MOST_PANELS = 24, 6

Band = tuple[Array, Array]


@dataclass(frozen=True, eq=False)
class Column:
    """What lies along one axis."""

    name: Text
    unit: Unit
    value: Array
    u: Numbers = 0.0
    categories: Sequence[str] = ()  # of a column of text, whose values are places in this


def index_of(rows: Index) -> Column:
    return Column(Words("index", Symbol("i")), PLAIN, rows.astype(float))


@dataclass(frozen=True, eq=False)
class Curve:
    rows: Array  # of the column that moves along it
    path: Path
    bands: Callable[[Array, float], list[Band]] | None = None  # that hold p: of confidence, then of prediction


@dataclass(frozen=True, eq=False)
class Series:
    name: Text
    x: Column
    y: Column
    has_points: bool = True  # with neither points nor a curve, strokes join its rows
    curve: Curve | None = None
    fitted: Callable[[], tuple[Array, Numbers]] | None = None  # the curve at each row, and the u of a row about it
    panel: Hashable = None  # series share a panel if they have the same one, and units that convert
    key: Hashable = field(default_factory=object)  # they share a colour and a label if they have the same one

    def in_units(self, x_unit: Unit, y_unit: Unit) -> "Series":
        if (self.x.unit, self.y.unit) == (x_unit, y_unit):
            return self
        across, up = _Conversion(self.x.unit, x_unit), _Conversion(self.y.unit, y_unit)
        curve, fitted = self.curve, self.fitted
        return replace(
            self,
            x=across.column(self.x),
            y=up.column(self.y),
            curve=curve and _converted(curve, across, up),
            fitted=fitted and (lambda: up.pair(*fitted())),
        )


class _Conversion:
    def __init__(self, source: Unit, target: Unit) -> None:
        self._target, (self._scale, self._offset) = target, conversion(source, target)

    def __call__(self, values: Array) -> Array:
        return values * self._scale + self._offset

    def pair(self, values: Array, u: Numbers) -> tuple[Array, Numbers]:
        return self(values), u * self._scale

    def column(self, column: Column) -> Column:
        return replace(column, unit=self._target, value=self(column.value), u=column.u * self._scale)


def _converted(curve: Curve, across: _Conversion, up: _Conversion) -> Curve:
    def path(grid: Array) -> tuple[Array, Array]:
        x, y = curve.path(grid)
        return across(x), up(y)

    bands = curve.bands
    return Curve(curve.rows, path, bands and (lambda grid, p: [(up(a), up(b)) for a, b in bands(grid, p)]))


def require_few_enough(series: int) -> None:
    if series > MOST_SERIES:
        hint = "choose some of them, as in: fit ... where subject <= 10"
        raise SymerrError(f"a plot can tell {MOST_SERIES} series apart, but this has more", hint=hint)


@contextmanager
def quietly() -> Iterator[None]:
    """Points between the rows are ours, so one outside a function's domain is a gap in the curve and no news."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", SymerrWarning)
        yield
