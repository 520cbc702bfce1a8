"""What the tests of plots share: drawing a figure, and reading it back."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

import symerr as se


def drawn(block):
    canvas = Figure(figsize=block.size)
    block.draw(canvas)
    FigureCanvasAgg(canvas).draw()
    return canvas.axes


def page(script, **names):
    """The axes of the script's last plot, as a report draws them."""
    opened = se.Session()
    for name, value in names.items():
        opened[name] = value
    return drawn(opened.run(script)[-1].blocks()[0])


def onto(*subjects, **options):
    return se.plot(*subjects, ax=Figure().add_subplot(), **options)


def curves(ax):
    return [
        np.array(line.get_data()) for line in ax.lines if line.get_linestyle() != "None" and len(line.get_xdata()) > 2
    ]


def points(ax):
    return [np.array(each.lines[0].get_data(), dtype=float) for each in ax.containers]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()] if ax.get_legend() else []


def band(ax, position, x):
    """Its lower and upper edge at an end of the curve."""
    corners = [each for each in ax.collections if "band" in each.get_label()][position].get_paths()[0].vertices
    heights = corners[np.isclose(corners[:, 0], x), 1]
    return heights.min(), heights.max()


def texts(ax):
    return [each.get_text() for each in ax.figure.findobj(Text) if each.get_visible() and each.get_text()]
