"""Plots with Matplotlib. Each draws on the axes that it is given."""

from typing import Any

import numpy as np

from symerr.document.latex import LatexMath
from symerr.document.model import Style, Symbol
from symerr.errors import SymerrError
from symerr.propagation.budget import Budget
from symerr.propagation.monte_carlo import MonteCarlo
from symerr.quantities.quantity import Quantity
from symerr.regression.fit import Fit
from symerr.regression.problem import ErrorsInVariables
from symerr.regression.residuals import row_us
from symerr.sampling.distributions import coverage_factor

_DATA, _MODEL, _OTHER = "#222222", "#1f6fb4", "#c8551b"
_MANY_POINTS = 2000
_MOST_BARS = 15


def label(name: str | None, unit: str = "", style: Style | None = None) -> str:
    """Only what symerr typesets goes between dollar signs; a user's own are escaped."""
    name = name or "value"
    text = name.replace("$", r"\$")
    if name.isidentifier() and name.isascii() and "" not in name.split("_"):
        text = f"${LatexMath(style or Style()).math(Symbol(name)).strip()}$"
    return f"{text} ({unit})" if unit else text


def _points(ax: Any, x: Any, y: Any, x_u: Any = 0.0, y_u: Any = 0.0, **options: Any) -> None:
    if np.size(y) > _MANY_POINTS:
        ax.plot(x, y, ".", color=_DATA, markersize=1, alpha=0.4, rasterized=True, **options)
    else:
        bars = {name: u for name, u in (("xerr", x_u), ("yerr", y_u)) if np.any(u)}
        ax.errorbar(x, y, fmt="o", color=_DATA, markersize=3.5, elinewidth=0.9, capsize=2, **bars, **options)


def data(ax: Any, style: Style, *columns: Quantity) -> None:
    """y against x, or one column against its index, with error bars of one u."""
    *others, y = columns
    if y.ndim != 1 or any(x.shape != y.shape for x in others):
        raise SymerrError("a plot of data takes one column, or two of the same length")
    x = others[0] if others else None
    _points(ax, x.value if x else np.arange(len(y)), y.value, x.u if x else 0.0, y.u)
    ax.set(xlabel=label(x.name, x.unit, style) if x else "index", ylabel=label(y.name, y.unit, style))


def _left_label(fit: Fit, style: Style) -> str:
    return label(fit.model.equation.left_text, str(fit.model.left.unit), style)


def _abscissa(fit: Fit, style: Style) -> tuple[Any, Any, str]:
    """The one predictor with its u or, where there are several, the fitted value."""
    if len(fit.model.predictors) != 1:
        return fit.problem.points[-1] - fit.residuals, 0.0, f"fitted {_left_label(fit, style)}"
    x = fit.problem.data.given[name := fit.model.predictors[0]]
    return x.value, x.u, label(name, x.unit, style)


def fitted(ax: Any, style: Style, fit: Fit) -> None:
    x, x_u, x_label = _abscissa(fit, style)
    y_u = row_us(fit) / fit.scale if fit.weighted else 0.0
    if np.any(x_u) and isinstance(fit.problem, ErrorsInVariables):  # a row's u includes x's, which has its own bar
        y_u = np.sqrt(fit.problem.own_variances(len(fit.model.variables)))
    _points(ax, x, fit.problem.points[-1], x_u, y_u, label="data")
    grid = (np.geomspace if ax.get_xscale() == "log" and x.min() > 0 else np.linspace)(x.min(), x.max(), 400)
    if len(fit.model.predictors) != 1:
        ax.plot(grid, grid, color=_MODEL, label="fit")
    else:
        mean = fit.predict(**{fit.model.predictors[0]: grid})
        if not fit.weighted:
            reach = coverage_factor(0.95, fit.dof) * np.hypot(mean.u, fit.s)
            band = {"color": _MODEL, "alpha": 0.1, "linewidth": 0, "label": "95% prediction band"}
            ax.fill_between(grid, mean.value - reach, mean.value + reach, **band)
        ax.fill_between(grid, *mean.interval(), color=_MODEL, alpha=0.28, linewidth=0, label="95% confidence band")
        ax.plot(grid, mean.value, color=_MODEL, label="fit")
    ax.set(xlabel=x_label, ylabel=_left_label(fit, style))
    ax.legend(frameon=False, loc="best" if fit.n <= _MANY_POINTS else "upper left")


def residuals(ax: Any, style: Style, fit: Fit) -> None:
    x, _, x_label = _abscissa(fit, style)
    ax.axhline(0, color=_MODEL, linewidth=1)
    _points(ax, x, fit.residuals, 0.0, row_us(fit) / fit.scale if fit.weighted else 0.0)
    left = label(fit.model.equation.left_text, str(fit.model.left.unit.as_difference()), style)
    ax.set(xlabel=x_label, ylabel=f"residual of {left}")


def quantiles(ax: Any, style: Style, fit: Fit) -> None:
    from scipy.special import ndtri

    found = fit.rows().studentised
    found = np.sort(found[np.isfinite(found)])
    ax.axline((0, 0), slope=1, color=_MODEL, linewidth=1)
    _points(ax, ndtri((np.arange(found.size) + 0.625) / (found.size + 0.25)), found)
    ax.set(xlabel="normal quantile", ylabel="studentised residual")


def ellipse(ax: Any, style: Style, fit: Fit, *names: str) -> None:
    names = names or tuple(fit.params)[:2]
    for p, alpha in ((0.95, 0.15), (0.68, 0.3)):
        region = fit.region(*names, p=p)
        ax.fill(*region.outline(), facecolor=(_MODEL, alpha), edgecolor=_MODEL, label=f"{p:.0%} joint region")
    ax.plot(*region.centre, "+", color=_DATA, markersize=9, label="estimate")
    ax.set(**{axis: label(name, fit.params[name].unit, style) for axis, name in zip(("xlabel", "ylabel"), names)})
    ax.legend(frameon=False)


def shares(ax: Any, style: Style, budget: Budget) -> None:
    names = [label(row.name, style=style) for row in budget.rows[:_MOST_BARS]]
    sizes = [100 * row.share + 0.0 for row in budget.rows[:_MOST_BARS]]
    if rest := budget.rows[_MOST_BARS:]:
        names.append(f"{len(rest):,} more")
        sizes.append(100 * sum(row.share for row in rest))
    bars = ax.barh(
        range(len(sizes)), sizes, 0.65, tick_label=names, color=[_MODEL if s >= 0 else _OTHER for s in sizes]
    )
    ax.bar_label(bars, fmt="{:z.1f}", padding=3, fontsize="small")
    ax.axvline(0, color=_DATA, linewidth=0.8)
    ax.margins(x=0.15)
    ax.invert_yaxis()
    ax.set_xlabel(f"share of the variance of {label(budget.result.name or 'the result', style=style)} (%)")


def distribution(ax: Any, style: Style, sampled: MonteCarlo) -> None:
    from scipy.stats import t

    low, high = sampled.interval(0.998 if sampled.settled else 0.96)
    if low == high:
        raise SymerrError("this result does not vary, so it has no distribution to plot")
    counts, edges = np.histogram(sampled.samples, 120, (low, high))
    ax.stairs(
        counts / (sampled.trials * np.diff(edges)), edges, fill=True, color=_MODEL, alpha=0.4, label="Monte Carlo"
    )
    ax.vlines(
        sampled.interval(),
        0,
        0.85,
        _MODEL,
        "dashed",
        label="its 95% interval",
        transform=ax.get_xaxis_transform(),
        lw=1,
    )
    result = sampled.quantity
    if result.method == "linear" and result.u:
        grid = np.linspace(min(low, result.value - 3 * result.u), max(high, result.value + 3 * result.u), 600)
        ax.plot(grid, t.pdf(grid, min(result.dof, 1e9), result.value, result.u), color=_OTHER, label="first order")
    ax.set(xlabel=label(sampled.name, sampled.unit, style), ylabel="probability density")
    ax.set_ylim(top=1.15 * ax.get_ylim()[1])
    ax.legend(frameon=False, loc="upper center", ncols=3)
