"""What a fit's residuals say of the scatter: σ, the dispersion of counts, and lack of fit beside replicates."""

import math

import numpy as np

from symerr.arrays import Array, Index
from symerr.document.model import Words
from symerr.errors import SymerrError, counted
from symerr.graph.sources import key_for, new_source
from symerr.primitives.weights import Weights, whitened
from symerr.quantities.quantity import Quantity
from symerr.regression.estimates import Estimates
from symerr.regression.significance import Significance, as_risk, chi2_test, f_test, special
from symerr.regression.triangles import triangle
from symerr.units.unit import PLAIN, Unit

_MOST_CELLS = 5 * 10**7  # of correlated rows times their groups


def has_equal_weights(fit: Estimates) -> bool:
    return not fit.weighted and (not fit.has_rows or fit.at_solution.weights is None)


def unit_of_scatter(fit: Estimates) -> Unit:
    """With weights, the scatter is a factor on the uncertainties that they stand for."""
    return fit.model.left.unit.as_difference() if has_equal_weights(fit) else PLAIN


def sigma(fit: Estimates) -> Quantity:
    if fit.robust:
        raise SymerrError("the scale of a robust fit has no χ² distribution", hint="its value is in the summary")
    if fit.family != "normal" and not fit.from_scatter:
        raise SymerrError("the scatter of counts follows from their mean, so this fit has no σ")
    if not fit.dof:
        raise SymerrError("σ needs more rows than parameters")
    source = new_source(fit.s, fit.s / math.sqrt(2 * fit.dof), name="sigma", unit=unit_of_scatter(fit))
    shape = {"distribution": "inverse_chi", "form": (float(fit.dof),), "evaluation": "A"} if fit.s else {}
    return Quantity.of(source.replaced(key_for("sigma", fit.s, fit.dof, fit.model.equation.left_text), **shape))


def fitted_values(fit: Estimates) -> Array:
    return fit.problem.points[-1] - fit.residuals


def _precisions(fit: Estimates) -> Array:
    """One over each row's variance, for rows that are independent."""
    return whitened(np.ones(fit.n), fit.at_solution.weights) ** 2


def dispersion_p(fit: Estimates) -> float:
    """The chance that counts give so large a χ². Small counts make it vary more than its dof say, and few trials less.

    So it is taken as a multiple of a χ² variable with the same mean and variance.
    """
    means, precisions = fitted_values(fit), _precisions(fit)
    if fit.family == "binomial":
        precisions = precisions * (1 - 6 * means * (1 - means))
    multiple = max(1 + float(np.mean(precisions)) / 2, 1e-9)  # the precision of a count is its excess kurtosis
    return float(special().chdtrc(fit.dof / multiple, fit.sse / multiple))


def lack_of_fit(fit: Estimates, alpha: float) -> Significance:
    """The model against a mean of its own for each set of replicates, which are the rows with the same right side."""
    if fit.robust:
        raise SymerrError("lack of fit compares sums of squares, which a robust fit does not minimise")
    places = np.array([np.zeros(fit.n), *(each for each in fit.problem.points[:-1] if each.ndim)])
    groups = np.unique(places, axis=1, return_inverse=True)[1].ravel()
    count = int(groups.max()) + 1
    terms, spare = count - len(fit.estimates), fit.n - count
    if not spare:
        hint = "diagnostics looks for curvature without them"
        raise SymerrError("lack of fit needs replicates, but no two rows have the same right side", hint=hint)
    if terms <= 0:
        message = f"the rows lie at only {counted(count, 'place')}, so the model passes through the mean of each"
        raise SymerrError(message, hint="lack of fit needs more places than parameters")
    if fit.family == "normal" or fit.from_scatter:
        residuals = fit.at_solution.columns(fit.solution.values)[-1]
        between, within = _parted(residuals, groups, fit.at_solution.weights)
        if within <= 1e-12 * between:
            raise SymerrError("the replicates agree exactly, so they show no scatter to judge the model by")
        found = f_test("no lack of fit", between, terms, within, spare)
    else:
        found = chi2_test("no lack of fit", _deviance_of_groups(fit, groups), terms)
    return found.titled(Words("Test that the model fits the replicates"), as_risk(alpha))


def _parted(residuals: Array, groups: Index, weights: Weights) -> tuple[float, float]:
    """The roots of the sums of squares between the groups and within them."""
    if weights is None or weights.ndim == 1:
        precisions = whitened(np.ones(residuals.size), weights) ** 2
        means = (np.bincount(groups, precisions * residuals) / np.bincount(groups, precisions))[groups]
        between, within = (np.hypot.reduce(whitened(part, weights)) for part in (means, residuals - means))
        return float(between), float(within)
    if groups.size * groups.max() > _MOST_CELLS:
        raise SymerrError(f"for correlated rows, the rows times their places may be at most {_MOST_CELLS:,}")
    members = np.arange(groups.max() + 1)[:, None] == groups
    parts = triangle(whitened(np.vstack([members, residuals]), weights))[:, -1]
    return math.hypot(*parts[:-1]), abs(parts.item(-1))


def _deviance_of_groups(fit: Estimates, groups: Index) -> float:
    means, observed = fitted_values(fit), fit.problem.points[-1]
    outcomes = [(observed, means)]
    if fit.family == "binomial":
        trials = _precisions(fit) * means * (1 - means)
        outcomes = [(trials * observed, trials * means), (trials * (1 - observed), trials * (1 - means))]
    parts = [special().kl_div(np.bincount(groups, seen), np.bincount(groups, due)) for seen, due in outcomes]
    return 2 * float(np.sum(parts))
