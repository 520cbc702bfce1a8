"""Which chart a subject gets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from symerr.document.model import Figure, Style, Words
from symerr.errors import SymerrError, counted, warn_of
from symerr.inputs.given import as_quantity
from symerr.inputs.text import TextResult
from symerr.laboratory.budget import Budget
from symerr.laboratory.region import Region
from symerr.propagation.monte_carlo import MonteCarlo
from symerr.quantities.quantity import Quantity
from symerr.regression.fit import Fit
from symerr.reports.plots import results
from symerr.reports.plots.chart import Axis, Chart, Panel, Points
from symerr.reports.plots.columns import column_of, of_columns, of_curve
from symerr.reports.plots.fit_parts import is_fit, variable_of
from symerr.reports.plots.fits import of_fits
from symerr.reports.plots.labels import Labels
from symerr.reports.plots.options import Options
from symerr.reports.plots.panels import of_series
from symerr.reports.plots.series import Series, quietly
from symerr.reports.plots.subjects import resolved

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas


def _of_one_result(subjects: Sequence[Any], kind: str | None, options: Options) -> Chart | None:
    """None for fits and columns, which are series."""
    labels = Labels(options.style)
    match subjects, kind:
        case [Budget() as found], None | "budget":
            return results.shares(labels, found)
        case [MonteCarlo() as sampled], None | "monte_carlo":
            return results.distribution(labels, sampled, options.p)
        case [Region() as area], None | "region" | "ellipse":
            return results.regions(labels, [area], area.names, area.units)
        case [fit], "qq" if isinstance(fit, Fit):
            return results.quantiles(labels, fit)
        case [fit, *names], None | "ellipse" if isinstance(fit, Fit) and all(isinstance(name, str) for name in names):
            return results.ellipse(labels, fit, names, options.p) if kind or names else None
    return None


def _series(subjects: Sequence[Any], options: Options) -> list[Series]:
    fits = list(filter(is_fit, subjects))
    for flag in ("residuals", "straight", "original"):
        if getattr(options, flag) and not fits:
            raise SymerrError(f"{flag} needs a fit")
    if options.straight and len(fits) < len(subjects):
        raise SymerrError("straight takes only fits", hint="plot the columns apart")
    of_each = iter(of_fits(fits, options))
    series: list[Series] = []
    for are_fits, run in groupby(subjects, is_fit):
        if are_fits:
            series += [each for _ in run for each in next(of_each)]
        elif len(subjects) > 1 or not options.curve:  # alone with a curve, a column only gives the range of x
            series += of_columns(list(run))
    if options.curve:
        x = variable_of(subjects[0]) if is_fit(subjects[0]) else subjects[0]
        if isinstance(x, TextResult):
            x = as_quantity(column_of(x).value)
        if x is None or options.straight:
            raise SymerrError("a curve needs one column of the data along the x axis")
        known = {name: value for fit in fits for name, value in fit.params.items() if not value.shape}
        series += [of_curve(each, x, known) for each in options.curve]
    return series


def _relabelled(panels: Sequence[Panel], options: Options) -> list[Panel]:
    """A strip of residuals has the x label of the panel above it, and needs no y label."""
    labels, mains = Labels(options.style), np.cumsum([not panel.is_strip for panel in panels]) - 1
    chosen: dict[str, list[str | None]] = {"x": [None] * len(panels), "y": [None] * len(panels)}
    for axis, given in (("x", options.x_label), ("y", options.y_label)):
        texts = [labels.given(each, f"{axis}_label") for each in given]
        if axis == "x" and len(texts) == 1:
            texts *= len(panels)
        if len(texts) == len(panels):
            chosen[axis] = list(texts)
        elif len(texts) == mains[-1] + 1:
            chosen[axis] = [None if axis == "y" and own.is_strip else texts[at] for at, own in zip(mains, panels)]
        elif texts:
            hint = f'give one for each, as in {axis}_label = ["Gain", "Phase"]'
            count = counted(mains[-1] + 1, "panel")
            raise SymerrError(f"this plot has {count}, but {axis}_label names {len(texts)}", hint=hint)

    def labelled(axis: Axis, text: str | None) -> Axis:
        return axis if text is None else replace(axis, label=text, is_chosen=True)

    return [replace(own, x=labelled(own.x, x), y=labelled(own.y, y)) for own, x, y in zip(panels, *chosen.values())]


def _chart(subjects: Sequence[Any], kind: str | None, options: Options) -> Chart:
    if chart := _of_one_result(subjects, kind, options):
        chart = results.with_options(chart, options)
    else:
        fits, columns = sum(map(is_fit, subjects)), sum(isinstance(each, Quantity | TextResult) for each in subjects)
        suits = {None: True, "fit": fits, "residuals": not columns, "data": not fits}
        if fits + columns < len(subjects) or not suits.get(kind):
            raise SymerrError(f"a plot{f' of kind {kind}' if kind else ''} cannot be made from this")
        with quietly():
            chart = of_series(_series(subjects, options), options, only_residuals=kind == "residuals")
    return replace(chart, panels=_relabelled(chart.panels, options), decimal_comma=options.style.decimal_comma)


def _warn(chart: Chart, style: Style) -> None:
    """In a style without words, the legend alone tells of rows that are off the scale."""
    warn_of(chart.cautions if style.words else (), stacklevel=4)


def figure(
    subjects: Sequence[object], kind: str | None, options: Options, most_trials: int, style: Callable[[], Style]
) -> Figure:
    """For a document, which draws it when it is saved, in the `style` that holds then."""
    subjects = resolved(subjects, kind, options.p, most_trials)
    chart = _chart(subjects, kind, options)
    _warn(chart, options.style)

    def draw(canvas: Canvas) -> None:
        from symerr.reports.plots.drawing import draw_page

        is_current = style() == options.style
        draw_page(chart if is_current else _chart(subjects, kind, replace(options, style=style())), canvas)

    has_bars = any(isinstance(mark, Points) and mark.has_bars for panel in chart.panels for mark in panel.marks)
    return Figure(draw, Words(f"{chart.description}.{' The bars are standard uncertainties.' * has_bars}"), chart.size)


def on_axes(
    subjects: Sequence[object], kind: str | None, options: Options, ax: Axes | None, caption: str | None
) -> Axes:
    """On these, or on those of a new pyplot figure."""
    if ax is not None:
        held = [axis.units for axis in (ax.xaxis, ax.yaxis)] if ax.has_data() else [None, None]
        options = replace(
            options,
            log_x=options.log_x or ax.get_xscale() == "log",
            log_y=options.log_y or ax.get_yscale() == "log",
            joins=True,
            earlier=[each if isinstance(each, Axis) else None for each in held],
        )
    title = Labels(options.style).given(caption, "caption") if caption else ""
    chart = _chart(resolved(subjects, kind, options.p), kind, options)
    _warn(chart, options.style)
    from symerr.reports.plots.drawing import draw_onto

    if ax is None:
        from matplotlib import pyplot

        width, height = chart.size
        _, ax = pyplot.subplots(figsize=(width, height + 0.3), layout="constrained")
    draw_onto(chart, ax, title)
    return ax
