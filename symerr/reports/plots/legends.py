"""A legend that covers nothing. Its size is estimated and its place found with NumPy, so no pass of drawing is made."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patches import Patch

from symerr.arrays import Array
from symerr.reports.plots.chart import Area, Line, Mark, Outline, Points, scaled, unscaled
from symerr.reports.plots.labels import width_of, wrapped
from symerr.reports.plots.lettering import lettering

Entries = list[tuple[str, Artist | None]]  # labels with their handles

_PLACES = {"upper right": 1.0, "upper left": 0.0, "lower right": 1.0, "lower left": 0.0}
_PLACES |= {"upper center": 0.5, "lower center": 0.5}
_MOST_ROWS = 6
_MOST_ROOM = 0.55  # of the axes' height


def merged(marks: Sequence[Mark], handles: Sequence[Any]) -> Entries:
    """The points and the curve of a series are one entry, and so are all bands, or marks at an edge, of one label."""
    found: dict[tuple[int, int, str], Any] = {}
    for mark, handle in zip(marks, handles):
        is_series = isinstance(mark, Points | Line)
        key = (0, -1 if mark.colour is None else mark.colour, mark.label) if is_series else (1, 0, mark.label)
        if is_series and key in found:
            handle.set(marker=found[key].get_marker(), markersize=found[key].get_markersize(), markeredgewidth=0)
        if mark.label and (is_series or key not in found):
            found[key] = handle
    return [(key[2], found[key]) for key in sorted(found, key=lambda key: key[:2])]


def entries_of(ax: Axes) -> Entries:
    """Those of the legend that the axes have, and of whatever else on them has a label."""
    legend = ax.get_legend()
    found = list(zip([text.get_text() for text in legend.get_texts()], legend.legend_handles)) if legend else []
    listed = {label for label, _ in found}
    others = {label: handle for handle, label in reversed(list(zip(*ax.get_legend_handles_labels())))}
    return [*found, *((label, handle) for label, handle in reversed(others.items()) if label not in listed)]


def joined(earlier: Entries, own: Entries) -> Entries:
    """Bands come last, and each kind once."""
    lines = [entry for entry in (*earlier, *own) if not isinstance(entry[1], Patch)]
    bands = {label: handle for label, handle in (*earlier, *own) if isinstance(handle, Patch)}
    return [*lines, *bands.items()]


def _ink(marks: Sequence[Mark]) -> tuple[Array, Array, Array]:
    """x, and the least and the greatest y that is drawn there."""
    parts = [np.empty((3, 0))]
    for mark in marks:
        if isinstance(mark, Points):
            x_u, y_u = (mark.x_u, mark.y_u) if mark.has_bars else (0.0, 0.0)
            sides = (-1, 0, 1) if np.any(x_u) else (0,)
            parts += [np.array([mark.x + side * x_u, mark.y - y_u, mark.y + y_u]) for side in sides]
        elif isinstance(mark, Area):
            parts.append(np.array([mark.x, mark.low, mark.high]))
        elif isinstance(mark, Line | Outline):
            parts.append(np.array([mark.x, mark.y, mark.y]))
    x, low, high = np.concatenate(parts, axis=1)
    return x, low, high


def _shares(values: Array, axis: Axis) -> Array:
    is_log = axis.get_scale() == "log"
    low, high = scaled(np.array(axis.get_view_interval()), is_log)
    shares: Array = (scaled(values, is_log) - low) / (high - low)
    return shares


def _needs(ax: Axes, marks: Sequence[Mark], width: float, height: float) -> dict[str, float]:
    """For each place, how many times higher the view must be to leave it free. It grows only upwards."""
    x, low, high = _ink(marks)
    x, low, high = _shares(x, ax.xaxis), _shares(low, ax.yaxis), _shares(high, ax.yaxis)
    needs = {}
    for place, side in _PLACES.items():
        beside = (np.abs(x - side * (1 - width) - width / 2) <= width / 2 + 0.01) & (low <= 1) & (high >= 0)
        if place.startswith("upper"):
            needs[place] = max(1, min(high[beside].max(initial=0), 1) / (1 - min(height, _MOST_ROOM)))
        elif low[beside].min(initial=1) >= height:
            needs[place] = 1
    return needs


def _make_room(ax: Axes, marks: Sequence[Mark], width: float, height: float) -> str:
    """The first place that is free, or else the one that needs least. A band that leaves the view may be covered."""
    needs = _needs(ax, marks, width, height)
    if min(needs.values()) > 1:
        in_view = [mark for mark in marks if not (isinstance(mark, Area) and np.any(mark.high > ax.get_ylim()[1]))]
        needs = _needs(ax, in_view, width, height)
    place, is_log = min(needs, key=needs.__getitem__), ax.get_yscale() == "log"
    if needs[place] > 1:
        bottom, top = scaled(np.array(ax.get_ylim()), is_log)
        ax.set_ylim(top=float(unscaled(bottom + needs[place] * (top - bottom), is_log)), auto=None)
    return place


def add_legend(ax: Any, entries: Entries, marks: Sequence[Mark] | None, size: float) -> None:
    """With no marks, the axes hold more than we know of, and Matplotlib finds the place."""
    across, up = 72 * ax.bbox.size / ax.figure.dpi
    texts = [wrapped(label, size, across - 5 * size) for label, _ in entries]
    entry_width = max(width_of(text, size) for text in texts) + 3.4 * size
    columns = max(1, min(math.ceil(len(texts) / min(_MOST_ROWS, 0.3 * up / size)), int(across // entry_width)))
    rows = math.ceil(sum(1 + text.count("\n") for text in texts) / columns)
    width, height = (columns * entry_width + size) / across, (1.42 * rows + 1.3) * size / up
    legend = ax.legend(
        [handle for _, handle in entries],
        ["entry"] * len(entries),  # Matplotlib would drop a label that begins with an underscore
        loc="best" if marks is None else _make_room(ax, marks, width, height),
        ncols=columns,
        fontsize=size,
        edgecolor="none",
        fancybox=False,
        borderpad=0.3,
        labelspacing=0.35,
        handlelength=1.8,
        handletextpad=0.6,
        columnspacing=1.0,
    )
    for shown, text in zip(legend.get_texts(), texts):
        shown.set(text=text, **lettering([text]))
