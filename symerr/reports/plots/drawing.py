"""A chart on Matplotlib's axes: on a page of its own, or on the caller's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter
from matplotlib.transforms import Bbox

from symerr.reports.plots import legends
from symerr.reports.plots.chart import Axis, Bars, Chart, OffScale, Panel
from symerr.reports.plots.colours import free_colours
from symerr.reports.plots.labels import width_of, wrapped
from symerr.reports.plots.lettering import lettering
from symerr.reports.plots.marks import ABOVE_POINTS, Pen
from symerr.reports.plots.ticks import MinorTicks, TickLabels, Ticks, width_of_ticks

# On a page, in points
_LABEL_SIZE, _TICK_SIZE = 9.5, 8.5

_LINE = 1.3 * _LABEL_SIZE
_TICKS_ROOM, _GAP, _EDGE = 7, 7, 3
_STRIP = "symerr residuals"  # the label of such axes, by which a later plot finds them


def _set_up(axis: Any, wanted: Axis, decimal_comma: bool, has_numbers: bool = True) -> None:
    """Ticks and a label that the caller chose stay. The axis remembers its unit, for a later plot on it."""
    earlier = axis.get_units() if isinstance(axis.get_units(), Axis) else None
    if wanted.log and axis.get_scale() != "log":
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    if wanted.categories:
        axis.set_ticks(
            range(len(wanted.categories)),
            wanted.categories,
            rotation=90 if wanted.depth else 0,
            **lettering(wanted.categories),
        )
    elif has_numbers and axis.get_scale() in ("linear", "log"):
        if axis.isDefault_majloc or isinstance(axis.get_major_locator(), Ticks):
            axis.set_major_locator(Ticks(wanted.whole and (earlier is None or earlier.whole)))
        if axis.isDefault_majfmt or isinstance(axis.get_major_formatter(), TickLabels):
            axis.set_major_formatter(TickLabels(decimal_comma))
        if axis.get_scale() == "log" and axis.isDefault_minloc:
            axis.set_minor_locator(MinorTicks())
            axis.set_minor_formatter(NullFormatter())
    present = axis.get_label_text().replace("\n", " ")
    if wanted.is_chosen or not present or (earlier and not earlier.is_chosen and present == earlier.label):
        axis.set_label_text(wanted.label, **lettering([wanted.label]))
    if wanted.names:
        axis.set_units(wanted)


def _draw_marks(ax: Axes, panel: Panel, colours: Sequence[tuple[str, str]]) -> legends.Entries:
    """The view takes in the panel's extent, and not all of a band or a curve."""
    before, pen = ax.dataLim.frozen(), Pen(ax, colours, panel)
    if panel.has_zero_line:
        ax.axhline(0, color="#555555", linewidth=0.8, zorder=ABOVE_POINTS)
    entries = legends.merged(panel.marks, list(map(pen.draw, panel.marks)))
    corners = ax.dataLim.get_points().copy()
    for side, axis in enumerate((panel.x, panel.y)):
        if axis.extent:
            (low, high), (least, most) = axis.extent, before.get_points()[:, side]
            corners[:, side] = min(low, least), max(high, most)
    ax.dataLim.set_points(corners)
    ax.autoscale_view()
    if panel.y.from_zero:
        ax.set_ylim(bottom=0, auto=None)
    return entries


def _colours(ax: Axes, chart: Chart) -> list[tuple[str, str]]:
    return free_colours(ax, 2 + max(mark.colour or 0 for panel in chart.panels for mark in panel.marks))


def _draw_panels(chart: Chart, axes: Sequence[Axes]) -> list[legends.Entries]:
    colours, entries = _colours(axes[0], chart), list[legends.Entries]()
    for ax, panel in zip(axes, chart.panels):
        _set_up(ax.xaxis, panel.x, chart.decimal_comma)
        _set_up(ax.yaxis, panel.y, chart.decimal_comma, has_numbers=not isinstance(panel.marks[0], Bars))
    for position, (ax, panel) in enumerate(zip(axes, chart.panels)):
        earlier = legends.entries_of(ax)
        own = _draw_marks(ax, panel, colours)
        is_repeated = any([label for label, _ in own] == [label for label, _ in above] for above in entries)
        entries.append([] if panel.is_strip or is_repeated else legends.joined(earlier, own))
        if chart.shares_x_with_next(position):
            ax.tick_params(labelbottom=False)
            ax.xaxis.label.set_visible(False)
    return entries


def _needs_legend(panel: Panel, entries: legends.Entries) -> bool:
    needs_one = panel.needs_legend or any(isinstance(mark, OffScale) for mark in panel.marks)
    return len(entries) > (0 if needs_one else 1)


def _lines(label: str) -> int:
    return 1 + label.count("\n") if label else 0


def _y_ticks_width(ax: Axes, panel: Panel) -> float:
    if isinstance(bars := panel.marks[0], Bars):
        return 1.1 * max(width_of(name, _TICK_SIZE) for name in bars.names)
    return width_of_ticks(ax.yaxis.get_major_formatter().format_ticks(ax.get_yticks().tolist()), _TICK_SIZE)


def draw_page(chart: Chart, figure: Figure) -> None:
    """On an empty figure. The margins are reckoned from the labels, which spares Matplotlib's passes of layout."""
    figure.set(layout_engine="none", size_inches=chart.size)
    width, height = 72 * figure.get_size_inches()
    x_labels = [wrapped(panel.x.label, _LABEL_SIZE, 0.8 * width) for panel in chart.panels]
    depths = [_TICKS_ROOM + max(_TICK_SIZE, panel.x.depth) for panel in chart.panels]
    beneath = [
        _GAP if chart.shares_x_with_next(position) else depths[position] + _LINE * _lines(label) + _GAP
        for position, label in enumerate(x_labels)
    ]
    heights = np.array(chart.heights) * (height - _GAP - sum(beneath)) / sum(chart.heights)
    bottoms = height - _GAP - np.cumsum(heights + beneath) + beneath
    axes: list[Axes] = []
    for position, (bottom, own) in enumerate(zip(bottoms, heights)):
        above = axes[-1] if position and chart.shares_x_with_next(position - 1) else None
        axes.append(figure.add_axes((0.12, bottom / height, 0.85, own / height), sharex=above))
        axes[-1].tick_params(labelsize=_TICK_SIZE)
    entries = _draw_panels(chart, axes)
    for ax, panel, own_entries in zip(axes, chart.panels, entries):
        if _needs_legend(panel, own_entries):
            legends.add_legend(ax, own_entries, panel.marks, _TICK_SIZE)
    y_labels = [wrapped(panel.y.label, _LABEL_SIZE, own + _GAP) for panel, own in zip(chart.panels, heights)]
    ticks_room = _TICKS_ROOM + max(map(_y_ticks_width, axes, chart.panels)) + _EDGE
    left = min(_EDGE + _LINE * max(map(_lines, y_labels)) + ticks_room, width / 2)
    last_ticks = axes[-1].xaxis.get_major_formatter().format_ticks(axes[-1].get_xticks().tolist())
    inside = width - left - _EDGE - width_of_ticks(last_ticks, _TICK_SIZE) / 2 * (not chart.panels[-1].x.categories)
    for ax, bottom, own, depth, x_label, y_label in zip(axes, bottoms, heights, depths, x_labels, y_labels):
        ax.set_position((left / width, bottom / height, inside / width, own / height))
        ax.xaxis.label.set(text=x_label, fontsize=_LABEL_SIZE)
        ax.yaxis.label.set(text=y_label, fontsize=_LABEL_SIZE)
        ax.xaxis.set_label_coords(0.5, -(depth + _EDGE) / own)
        ax.yaxis.set_label_coords(-ticks_room / inside, 0.5)
        ax.set_title("", y=1)  # a title with no stated place is placed by measuring all the ticks


def _divided(ax: Any, chart: Chart) -> list[Any]:
    """The caller's axes become the first panel, and give up room for the others."""
    strips = [each for each in ax.get_shared_x_axes().get_siblings(ax) if each.get_label() == f"{_STRIP} {id(ax)}"]
    if len(chart.panels) == 1 or (len(chart.panels) == 2 and chart.panels[1].is_strip and strips):
        return [ax, *strips][: len(chart.panels)]
    count, axes = len(chart.panels), [ax]
    gap = 0.06 if all(map(chart.shares_x_with_next, range(count - 1))) else 0.35
    if ax.get_subplotspec():
        space = None if ax.figure.get_layout_engine() else gap
        first, *places = ax.get_subplotspec().subgridspec(count, 1, height_ratios=chart.heights, hspace=space)
        ax.set_subplotspec(first)
    else:
        first, *places = ax.get_position().splity(*np.cumsum(chart.heights[:0:-1]) / sum(chart.heights))[::-1]
        ax.set_position(first)
    for position, place in enumerate(places):
        add = ax.figure.add_axes if isinstance(place, Bbox) else ax.figure.add_subplot
        axes.append(add(place, sharex=axes[-1] if chart.shares_x_with_next(position) else None))
    if chart.panels[1].is_strip:
        axes[1].set_label(f"{_STRIP} {id(ax)}")
    return axes


def draw_onto(chart: Chart, ax: Axes, caption: str) -> None:
    axes = _divided(ax, chart)
    were_empty = [not each.has_data() for each in axes]
    for each, panel, entries, was_empty in zip(axes, chart.panels, _draw_panels(chart, axes), were_empty):
        across, up = 72 * each.bbox.size / each.figure.dpi
        size = each.yaxis.label.get_fontsize()
        each.yaxis.label.set_text(wrapped(each.get_ylabel(), size, max(up, 12 * size)))
        if _needs_legend(panel, entries):
            legends.add_legend(each, entries, panel.marks if was_empty else None, 0.9 * size)
        if caption and each is ax:
            ax.set_title(wrapped(caption, size, across), fontsize=size, **lettering([caption]))
