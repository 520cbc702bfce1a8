"""`plot`: which plot a subject gets."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from symerr.document.figures import SIZE
from symerr.document.model import Figure, Style
from symerr.errors import SymerrError, listed
from symerr.inputs.constructors import as_quantity
from symerr.propagation.budget import Budget, budget
from symerr.propagation.monte_carlo import MonteCarlo, monte_carlo
from symerr.regression.fit import Fit

KINDS = {
    "fit": "The data and the fit",
    "residuals": "The residuals of the fit",
    "qq": "The residuals against the normal distribution",
    "ellipse": "The joint confidence region of two parameters",
    "budget": "The uncertainty budget",
    "monte_carlo": "The Monte Carlo distribution against first order",
    "data": "The data, with their standard uncertainties",
}
_TRIALS = 1_000_000
OF_A_FIT = ("fit", "residuals", "qq", "ellipse")


def _chosen(
    subjects: tuple[Any, ...], kind: str | None, style: Style, most_trials: int = _TRIALS
) -> tuple[str, Callable[[Any], None]]:
    from symerr.reports import plots

    if kind is not None and kind not in KINDS:
        raise SymerrError(f"there is no plot called {kind}", hint=f"the kinds are {listed(KINDS)}")
    first, *rest = subjects
    draw: Any
    if isinstance(first, Fit):
        kind = kind or ("ellipse" if rest else "fit")
        draw = dict(zip(OF_A_FIT, (plots.fitted, plots.residuals, plots.quantiles, plots.ellipse))).get(kind)
        draw = draw if kind == "ellipse" or not rest else None
    else:
        if not isinstance(first, Budget | MonteCarlo):
            first, *rest = map(as_quantity, subjects)
            if not first.shape:
                first = budget(first) if kind == "budget" else monte_carlo(first, min(_TRIALS, most_trials))
        own = "budget" if isinstance(first, Budget) else "monte_carlo" if isinstance(first, MonteCarlo) else "data"
        draw = {"budget": plots.shares, "monte_carlo": plots.distribution, "data": plots.data}[own]
        draw, kind = draw if kind in (None, own) and len(rest) <= (own == "data") else None, kind or own
    if draw is None:
        raise SymerrError(f"a plot of kind {kind} cannot be made from this")
    return kind, lambda ax: draw(ax, style, first, *rest)


def figure(
    subjects: tuple[Any, ...], kind: str | None, style: Style, most_trials: int, logs: Collection[str], caption: Any
) -> Figure:
    """A plot for a document. It is drawn once here, so that what cannot be drawn is refused now."""
    from matplotlib.figure import Figure as Canvas

    kind, draw = _chosen(subjects, kind, style, most_trials)
    scales = {f"{axis}scale": "log" for axis in logs}
    draw(Canvas().add_subplot(**scales))
    return Figure(lambda canvas: draw(canvas.add_subplot(**scales)), str(caption or f"{KINDS[kind]}."))


def plot(
    subject: Any, *more: Any, kind: str | None = None, ax: Any = None, symbols: Mapping[str, str] | None = None
) -> Any:
    """Draw on `ax`, or on a new pyplot figure, and return the axes.

    A fit gives kind "fit", "residuals", "qq" or "ellipse" (of two parameters, by name); one or two columns give
    "data"; a single quantity gives "monte_carlo" or "budget", as do the results of those functions.
    """
    _, draw = _chosen((subject, *more), kind, Style(symbols=symbols or {}))
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=SIZE, layout="constrained")
    elif not hasattr(ax, "errorbar"):
        raise SymerrError("ax must be Matplotlib axes")
    draw(ax)
    return ax
