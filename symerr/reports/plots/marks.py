"""Each kind of mark on Matplotlib's axes. Bands lie beneath points, and curves above both."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from symerr.reports.plots.chart import MOST_WITH_BARS, Area, Bars, Line, Mark, OffScale, Outline, Panel, Points
from symerr.reports.plots.colours import BLACK, tint
from symerr.reports.plots.lettering import lettering

_FEW_POINTS = 50  # more become smaller and paler, so that the curve stands out
_MARKER, _LEAST_MARKER = 4.2, 1.3  # points
ABOVE_POINTS = 2.5


Look = dict[str, Any]  # Matplotlib's keywords


class Pen:
    """Each method draws the mark that it is named for, and gives the handle for a legend."""

    def __init__(self, ax: Any, colours: Sequence[tuple[str, str]], panel: Panel) -> None:
        self._ax, self._colours, marks = ax, colours, panel.marks
        counts = [each.x.size for each in marks if isinstance(each, Points)]
        self._crowding = max(_FEW_POINTS, sum(counts) / 3, *counts) / _FEW_POINTS
        self._has_curves = panel.has_zero_line or any(isinstance(each, Line) for each in marks)
        self._has_several_colours = len({each.colour for each in marks if isinstance(each, Area)}) > 1 or ax.has_data()

    def draw(self, mark: Mark) -> Artist | None:
        colour, symbol = (BLACK, "o") if mark.colour is None else self._colours[mark.colour]
        handle: Artist | None = getattr(self, f"_{type(mark).__name__.lower()}")(mark, colour, symbol)
        return handle

    def _points(self, mark: Points, colour: str, symbol: str) -> Line2D:
        size = 9 if mark.symbol else max(_MARKER * self._crowding**-0.3, _LEAST_MARKER)
        palest = 0.45 if self._has_curves else 0.8
        shade = tint(colour, max(self._crowding**-0.3, palest))
        look: Look = {
            "marker": mark.symbol or symbol,
            "linestyle": "none",
            "markeredgewidth": 1.2 if mark.symbol else 0,
        }
        if mark.x.size > MOST_WITH_BARS:  # as a picture, which keeps a file small
            opacity = max(MOST_WITH_BARS / mark.x.size, 0.01) ** 0.3
            self._ax.plot(
                mark.x, mark.y, color=shade, ms=size, alpha=opacity, rasterized=True, label=mark.label, **look
            )
        else:
            bars = {name: u for name, u in (("xerr", mark.x_u), ("yerr", mark.y_u)) if np.any(u)}
            is_crowded = self._crowding > 2
            drawn = self._ax.errorbar(
                mark.x,
                mark.y,
                color=shade,
                ms=size,
                ecolor=tint(shade, 0.5) if is_crowded else shade,
                elinewidth=0.5 if is_crowded else 0.8,
                capsize=0 if is_crowded else 1.8,
                label=mark.label,
                **bars,
                **look,
            )
            for cap in drawn.lines[1]:
                cap.set_markeredgewidth(0.8)
        return Line2D([], [], color=shade, markersize=max(size, _MARKER), **look)

    def _offscale(self, mark: OffScale, colour: str, symbol: str) -> Line2D:
        ax, places = self._ax, np.unique(mark.places)
        x, y, transform = {
            "x": (0 * places, places, ax.get_yaxis_transform()),
            "y": (places, 0 * places, ax.get_xaxis_transform()),
            "both": (places, places, ax.transAxes),
        }[mark.along]
        look: Look = {
            "marker": "<" if mark.along == "x" else "v",
            "color": colour,
            "mfc": "white",
            "ms": 5.5,
            "ls": "none",
        }
        is_many = places.size > MOST_WITH_BARS
        ax.add_artist(Line2D(x, y, transform=transform, clip_on=False, zorder=3, rasterized=is_many, **look))
        return Line2D([], [], **look)

    def _line(self, mark: Line, colour: str, symbol: str) -> Line2D:
        look: Look = {"color": colour, "linewidth": 1.4, "linestyle": "--" if mark.dashed else "-"}
        self._ax.plot(mark.x, mark.y, marker="none", zorder=ABOVE_POINTS, label=mark.label, **look)
        return Line2D([], [], **look)

    def _area(self, mark: Area, colour: str, symbol: str) -> Patch:
        look: Look = {"alpha": mark.strength, "linewidth": 0}
        layer = ABOVE_POINTS - 0.1 if self._crowding * _FEW_POINTS > MOST_WITH_BARS else 1  # a cloud would hide it
        self._ax.fill_between(mark.x, mark.low, mark.high, facecolor=colour, label=mark.label, zorder=layer, **look)
        return Patch(facecolor=BLACK if self._has_several_colours else colour, **look)

    def _outline(self, mark: Outline, colour: str, symbol: str) -> Patch:
        look: Look = {"facecolor": (colour, mark.strength), "edgecolor": colour}
        self._ax.fill(mark.x, mark.y, label=mark.label, **look)
        return Patch(**look)

    def _bars(self, mark: Bars, colour: str, symbol: str) -> None:
        ax, places = self._ax, range(len(mark.sizes))
        bars = ax.barh(places, mark.sizes, 0.65, color=[self._colours[size < 0][0] for size in mark.sizes])
        ax.set_yticks(places, mark.names, **lettering(mark.names))
        ax.bar_label(bars, mark.figures, padding=3, fontsize=ax.xaxis.label.get_fontsize() - 1, usetex=False)
        ax.axvline(0, color=BLACK, linewidth=0.8)
        ax.margins(x=0.15)
        ax.set_ylim(len(places) - 0.4, -0.6)
