"""`plot` in Python. What makes and draws a chart loads on first use."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from symerr.document.model import Style, style_of
from symerr.errors import SymerrError, did_you_mean, listed
from symerr.quantities.arguments import as_probability
from symerr.reports.plots.options import OPTIONS, Options, as_list

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot(
    subject: object,
    *more: object,
    kind: str | None = None,
    ax: Axes | None = None,
    curve: object = None,
    labels: Sequence[str] | str | None = None,
    x_label: Sequence[str] | str | None = None,
    y_label: Sequence[str] | str | None = None,
    caption: str | None = None,
    residuals: bool = False,
    straight: bool = False,
    original: bool = False,
    log_x: bool = False,
    log_y: bool = False,
    p: float = 0.95,
    **style: Any,
) -> Axes:
    """Draw fits, columns or single results, and return the Matplotlib axes of the first panel.

    Fits and columns may share a figure, and the first column is x. A fit can also be drawn as the `kind` "residuals",
    "qq" or "ellipse", which takes the names of two parameters. A single quantity is drawn as "monte_carlo" or "budget".

    It draws on `ax`, or else on a new pyplot figure. `curve` adds a function of x, a formula or a quantity, or a list
    of them. `labels` are the entries of the legend, `x_label` and `y_label` those of the axes, and `caption` the title.
    `residuals` adds a panel beneath a fit. For a fit such as that of 1/v, `straight` takes the axes on which it is a
    line, and `original` those of the data. `log_x` and `log_y` make an axis logarithmic, and `p` is the probability
    that a band or a region holds. Further keywords, such as `decimal_comma`, are those of a style.

    >>> fit = se.fit("h = v*t", {"t": [1, 2, 3, 4], "h": [2.1, 3.9, 6.2, 7.8]})
    >>> ax = se.plot(fit, residuals=True, y_label="Height")
    >>> ax.figure.savefig("heights.png")
    """
    from symerr.reports.plots.choosing import on_axes

    if ax is not None and not hasattr(ax, "errorbar"):
        raise SymerrError("ax must be Matplotlib axes")
    for name in style.keys() - {each.name for each in fields(Style)}:
        known = ["ax", "kind", *OPTIONS]
        raise SymerrError(f"plot has no option {name}", hint=did_you_mean(name, known) or f"use {listed(known, 20)}")
    options = Options(
        style_of({name: value for name, value in style.items() if value is not None}),
        curve=[curve] if isinstance(curve, np.ndarray) else as_list(curve),
        labels=as_list(labels),
        x_label=as_list(x_label),
        y_label=as_list(y_label),
        residuals=bool(residuals),
        straight=bool(straight),
        original=bool(original),
        log_x=bool(log_x),
        log_y=bool(log_y),
        p=as_probability(p),
    )
    return on_axes((subject, *more), kind, options, ax, caption)
