"""`plot` in Python. What makes and draws a chart loads on first use."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from symerr.document.model import Style, style_of
from symerr.errors import SymerrError, did_you_mean, listed
from symerr.quantities.arguments import as_probability
from symerr.reports.plots.options import OPTIONS, Options, as_list


def plot(
    subject: Any,
    *more: Any,
    kind: str | None = None,
    ax: Any = None,
    curve: Any = None,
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
) -> Any:
    """Draw on `ax`, or on a new pyplot figure, and return the axes of the first panel.

    Fits and columns, the first of which is x, may share a figure. A fit also gives kind "residuals", "qq" or "ellipse"
    (of two parameters, by name); a single quantity gives "monte_carlo" or "budget", as do the results of those
    functions. `curve` is a function of x, a formula or a quantity, or a list of them. Further keywords, such as
    `decimal_comma`, `words` and `symbols`, are those of a style.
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
