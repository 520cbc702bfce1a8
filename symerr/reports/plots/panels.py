"""Series set out in panels: their points, curves, bands and residuals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from symerr.arrays import Array, Mask
from symerr.document.math import Fraction, Glyph, Symbol, row
from symerr.document.model import Words
from symerr.errors import SymerrError, counted, listed
from symerr.reports.plots.chart import MOST_WITH_BARS, Area, Axis, Chart, Line, Mark, OffScale, Panel, Points
from symerr.reports.plots.entries import Entry, converts, entries_of, grouped, owners, symbol_of
from symerr.reports.plots.labels import Labels
from symerr.reports.plots.options import Options
from symerr.reports.plots.series import MOST_PANELS, Column, Series
from symerr.reports.plots.tracing import Frame, first_grid, reach_of, traced
from symerr.units.unit import PLAIN, Unit

_MOST_BANDS = 3  # more would hide each other
_REACH = 0.5  # how far beyond the data the view follows curves and bands, in spans of the data
_LARGEST = 1e250  # beyond it, Matplotlib's margins and ticks overflow
_FAR = 100  # spans; a band without bound ends here


def _ends(column: Column) -> list[Array]:
    """Its values, and the ends of its bars if they are drawn."""
    if column.value.size > MOST_WITH_BARS or not np.any(u := np.nan_to_num(column.u)):
        return [column.value]
    return [column.value, column.value - u, column.value + u]


def _frame(values: list[Array], log: bool, axis: str) -> Frame:
    if not (found := Frame.around(values, log)):
        cause = f"no {axis} is positive, so that axis cannot be logarithmic" if log else "there are no values to plot"
        raise SymerrError(cause)
    sizes = np.abs(found.extent)
    if sizes.max() > _LARGEST or 0 < (sizes.min() if log else sizes.max()) < 1 / _LARGEST:
        raise SymerrError(f"an axis can show sizes from {1 / _LARGEST:g} to {_LARGEST:g}", hint=f"scale {axis} first")
    return found


def _first_points(series: Series, log_x: bool) -> tuple[Array, Array, Array]:
    """The grid, x and y of a curve, over the rows that are in view."""
    if series.curve is None:
        order = np.argsort(series.x.value, kind="stable")
        return np.empty(0), series.x.value[order], series.y.value[order]
    rows = series.curve.rows
    in_view = rows[series.x.value > 0] if log_x and np.any(series.x.value > 0) else rows
    grid = first_grid(in_view[~np.isnan(in_view)])
    return grid, *series.curve.path(grid)


class _Panels:
    """Makes the panels of series that share axes."""

    def __init__(self, entries: Sequence[Entry], options: Options, earlier: Sequence[Axis | None]) -> None:
        self._entries, self._options, self._labels, self._earlier = entries, options, Labels(options.style), earlier
        self._series = [entry.series for entry in entries]
        self._with_points = [each for each in self._series if each.has_points]
        self.fits = [entry for entry in entries if entry.series.fitted]
        self.owners = list(owners(entries))
        self._across = _frame([end for each in self._series for end in _ends(each.x)], options.log_x, "x")
        self._x = self._axis([each.x for each in self._with_points or self._series], self._across, earlier[0])

    def _axis(self, columns: Sequence[Column], frame: Frame, earlier: Axis | None) -> Axis:
        names = [*(earlier.names if earlier else ()), *(each.name for each in columns)]
        unit = columns[0].unit or (earlier.unit if earlier else PLAIN)
        whole = not frame.log and all(np.array_equal(each.value, np.round(each.value)) for each in columns)
        axis = Axis(self._labels.of_axis(names, unit), frame.log, frame.extent, whole, unit, names)
        if not (categories := columns[0].categories):
            return axis
        if frame.log:
            raise SymerrError("an axis of text cannot be logarithmic")
        return replace(axis, extent=(-0.4, len(categories) - 0.6), categories=list(map(self._labels.text, categories)))

    def _points(self, x: Column, y: Column, log_y: bool, label: str, colour: int | None) -> Iterator[Mark]:
        """With marks at the edge for the rows that a logarithmic axis has no place for."""
        known = ~np.isnan(x.value + y.value)
        off_x, off_y = known & self._options.log_x & (x.value <= 0), known & log_y & (y.value <= 0)
        shown = known & ~off_x & ~off_y
        x_u, y_u = (np.nan_to_num(np.broadcast_to(u, shown.shape)[shown]) if np.any(u) else 0.0 for u in (x.u, y.u))
        yield Points(x.value[shown], y.value[shown], x_u, y_u, label=label, colour=colour)
        if off_x.any():
            yield OffScale("x", y.value[off_x & ~off_y], label=self._not_positive(x, off_x), colour=colour)
        if off_y.any():
            yield OffScale("y", x.value[off_y & ~off_x], label=self._not_positive(y, off_y), colour=colour)
        if np.any(off_x & off_y):
            yield OffScale("both", np.zeros(1), colour=colour)

    def _not_positive(self, column: Column, rows: Mask) -> str:
        return f"{self._labels.text(column.name)} {'≤' if column.value[rows].any() else '='} 0"

    def _data(self) -> Iterator[Mark]:
        """They are black where they belong to no one curve, or to the only one."""
        has_curves = bool(self.fits) or len(self._with_points) < len(self._series)
        is_lone = has_curves and len(self._with_points) == 1 and not self._options.joins
        for entry, is_shared in self.owners:
            label = self._labels.text(Words("data")) if is_shared else entry.of_points
            is_named_with_curve = entry.series.fitted and label and label == entry.of_curve
            is_black = is_shared or (is_lone and not is_named_with_curve)
            series, colour = entry.series, None if is_black else entry.colour
            yield from self._points(series.x, series.y, self._options.log_y, label, colour)

    def _curve(self, entry: Entry, first: tuple[Array, Array, Array], up: Frame) -> Iterator[Mark]:
        curve, (grid, x, y) = entry.series.curve, first
        if curve:
            grid, x, y = traced(curve.path, grid, (x, y), self._across, up.widened([y], _REACH))
        yield Line(x, y, bool(self.fits) and not entry.series.fitted, label=entry.of_curve, colour=entry.colour)
        if curve and curve.bands and len(self.fits) <= _MOST_BANDS:
            strengths = 0.28 if len(self.fits) == 1 else 0.18, 0.1
            for band, label, strength in zip(curve.bands(grid, self._options.p), entry.of_bands, strengths):
                low, high = (up.clipped(np.where(np.isnan(y), np.nan, end), _FAR) for end in band)
                yield Area(x, low, high, strength, label=label, colour=entry.colour)

    def main(self) -> Panel:
        log_x, log_y = self._options.log_x, self._options.log_y
        with_lines = [entry for entry in self._entries if entry.series.curve or not entry.series.has_points]
        firsts = [_first_points(entry.series, log_x) for entry in with_lines]
        heights = [end for each in self._with_points for end in _ends(each.y)]
        for entry, (grid, _, heights_on_grid) in zip(with_lines, firsts):
            if not entry.series.fitted:  # a fit stays near its data
                curve = entry.series.curve
                heights.append(reach_of(curve.path, grid, heights_on_grid, log_y) if curve else heights_on_grid)
                if not Frame.around(heights[-1:], log_y):
                    raise SymerrError(f"the curve has no {'positive ' * log_y}value over this range of x")
        up = _frame(heights, log_y, "y")
        marks = [mark for entry, first in zip(with_lines, firsts) for mark in self._curve(entry, first, up)]
        edges = [end for each in marks if isinstance(each, Area) for end in (each.low, each.high)]
        up = up.widened([*(each.y for each in marks if isinstance(each, Line)), *edges], _REACH)
        y = self._axis([each.y for each in self._with_points or self._series], up, self._earlier[1])
        is_named = bool(self._options.labels) or len(self._with_points) < len(self._series)
        return Panel(self._x, y, [*self._data(), *marks], needs_legend=is_named)

    def residuals(self, is_strip: bool) -> Panel:
        """Beneath a logarithmic axis they are divided by their u, or the largest rows would hide the rest."""
        fits = [(entry, *entry.series.fitted()) for entry in self._entries if entry.series.fitted]
        is_relative = self._options.log_y and all(np.all(u) for _, _, u in fits)
        is_black = len(fits) == 1 and not self._options.joins
        marks: list[Mark] = []
        reach = 0.0
        for entry, fitted, u in fits:
            gap = entry.series.y.value - fitted
            y = Column("", PLAIN, gap / u) if is_relative else Column("", PLAIN, gap, u)
            label = "" if is_strip or is_black else entry.of_curve
            marks += self._points(replace(entry.series.x, u=0.0), y, False, label, None if is_black else entry.colour)
            reach = max(reach, *(np.abs(end[np.isfinite(end)]).max(initial=0) for end in _ends(y)))
        first = fits[0][0].series.y
        sign, width = row(Glyph("Δ", "upright"), symbol_of(first.name)), Symbol("u")
        name = Words(["residual/", width], Fraction(sign, width)) if is_relative else Words("residual", sign)
        unit, reach = PLAIN if is_relative else first.unit.as_difference(), (1.1 if is_strip else 1) * reach
        return Panel(self._x, Axis(self._labels.of_axis([name], unit), extent=(-reach, reach)), marks, is_strip, True)


def _unit_on(earlier: Axis | None, own: Unit) -> Unit:
    """That of the plot which the axes hold. Plain numbers may be in any, and so go with any."""
    if not (earlier and earlier.unit and own):
        return own
    if not converts(earlier.unit, own):
        raise SymerrError(f"these axes are in {earlier.unit}, so what is in {own} cannot join them")
    return earlier.unit


def _off_scale(series: Sequence[Series], log_x: bool, log_y: bool) -> Iterator[str]:
    for axis, is_log in (("x", log_x), ("y", log_y)):
        count = sum(int(np.sum(getattr(each, axis).value <= 0)) for each in series) if is_log else 0
        if count:
            place, verb = ("left" if axis == "x" else "lower"), "is" if count == 1 else "are"
            yield (
                f"{counted(count, 'row')} at or below zero {verb} off the logarithmic {axis} axis,"
                f" and marked at its {place} edge"
            )


def _description(series: Sequence[Series], panels: Sequence[Panel]) -> str:
    fits, curves = len({each.key for each in series if each.fitted}), sum(not each.has_points for each in series)
    things = ["the data"] * (curves < len(series))
    things += [f"the {noun}{'s' * (count > 1)}" for noun, count in (("fit", fits), ("curve", curves)) if count]
    things += ["the residuals"] * any(panel.is_strip for panel in panels)
    return listed(things).capitalize()


def of_series(series: Sequence[Series], options: Options, only_residuals: bool = False) -> Chart:
    groups = grouped(entries_of(series, options, Labels(options.style)))
    if len(groups) > MOST_PANELS:
        raise SymerrError(f"a figure may have {MOST_PANELS} panels, but this needs {len(groups)}")
    panels: list[Panel] = []
    drawn: list[Series] = []
    for group in groups:
        first, earlier = group[0].series, (None, None) if panels else options.earlier
        x_unit = next((panel.x.unit for panel in panels if converts(panel.x.unit, first.x.unit)), first.x.unit)
        units = [_unit_on(axis, unit) for axis, unit in zip(earlier, (x_unit, first.y.unit))]
        maker = _Panels([replace(each, series=each.series.in_units(*units)) for each in group], options, earlier)
        drawn += [entry.series for entry, _ in maker.owners]
        panels += [] if only_residuals else [maker.main()]
        panels += [maker.residuals(not only_residuals)] if maker.fits and (options.residuals or only_residuals) else []
    description = "The residuals of the fit" if only_residuals else _description(series, panels)
    return Chart(panels, description, list(_off_scale(drawn, options.log_x, options.log_y and not only_residuals)))
