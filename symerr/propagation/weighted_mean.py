"""The mean of least variance."""

import warnings

import numpy as np

from symerr.arrays import Array, Index
from symerr.errors import SymerrError, SymerrWarning
from symerr.first_order.dof import effective_dof
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.moments import (
    norms,
)
from symerr.graph.maps import totals_by
from symerr.graph.walk import ancestry, sources_of
from symerr.inputs.given import as_quantity
from symerr.inputs.stated_power import stated_power
from symerr.primitives.weights import unwhitened, weights_of, whitened
from symerr.propagation.following import Rows, following_of
from symerr.propagation.weighting import (
    NO_DOUBT,
    own_covariance,
    parts_of,
    rests_on_one_estimate,
    shared_at,
    shared_factor,
    steadier_covariance,
)
from symerr.quantities.operations import reduction, sums_of, take
from symerr.quantities.quantity import Quantity

_MOST_ROUNDS = 50  # of weighting and fitting in turn
_ROUNDS_AT_THE_MEAN = 8  # each leaves a small part of the last one's change
_UNSETTLED = 1e-3  # of a row's u, in the last round
_CONTRADICTION = 0.01  # the p below which results disagree


def weighted_mean(*quantities: object, by: object = None) -> Quantity:
    """The mean of least variance, of one column or of several scalars; with `by`, one for each label.

    The weights count any correlations. It warns if the results disagree by more than their uncertainties allow.

    >>> se.weighted_mean(se.measured(9.8, 0.1), se.measured(9.9, 0.2))
    9.820 ± 0.089
    """
    if len(quantities) == 1 and isinstance(only := quantities[0], tuple) and all(isinstance(q, Quantity) for q in only):
        quantities = only
    column = as_quantity(quantities[0] if len(quantities) == 1 else [as_quantity(each) for each in quantities])
    if column.ndim != 1:
        raise SymerrError("weighted_mean takes one column, or several single quantities")
    present = np.flatnonzero(~np.isnan(column.value))
    rows = column if present.size == column.size else take(column, present)
    if not present.size or not np.all(rows.u > 0):
        raise SymerrError("a weighted mean needs an uncertainty in every row", hint="for plain numbers, use readings")
    groups, _ = sums_of(column.shape, None, by)
    weights = np.ones(column.shape)  # a missing row keeps one, so that it is counted as it is left out
    weights[present] = _mean_weights(rows, np.zeros(present.size, dtype=np.intp) if groups is None else groups[present])
    return reduction(column, "weighted_mean", by=by, weights=weights)


def _at_the_mean(column: Quantity, variances: Array, groups: Index) -> Array:
    """The variances as they would be if each row had read its mean, so far as they follow the values."""
    rows = Rows(np.asarray(column.value), np.sqrt(variances), groups, int(groups.max()) + 1, stated_power(column))

    def means(variances: Array) -> Array:
        weights = variances.min() / variances
        with np.errstate(all="ignore"):
            return rows.spread(rows.totals(weights * rows.values) / rows.totals(weights))

    if _are_counts(column, rows):
        return variances * means(variances / rows.values) / rows.values
    if not (following := following_of(rows, rows.values - means(variances))).any():
        return variances
    law = rows.law(following, rows.values)
    for _ in range(_ROUNDS_AT_THE_MEAN):
        variances = law.variances(means(variances))
    return variances


def _are_counts(column: Quantity, rows: Rows) -> bool:
    """Each may be over a time of its own."""
    events = np.square(rows.values / rows.us)
    if rows.values.min() <= 0 or not np.allclose(events, np.rint(events), rtol=1e-9, atol=0):
        return False
    return {source.distribution for source in sources_of(ancestry([column])) if np.ndim(source.u)} == {"counts"}


def _mean_weights(column: Quantity, groups: Index) -> Array:
    unit = float(np.median(column.u))  # in which no square overflows
    scaled = column * (1 / unit) if not (column.origin.unit.offset or 1e-100 < unit < 1e100) else column
    parts, values = parts_of(scaled), np.asarray(scaled.value)
    stated = own_covariance(scaled, parts.own)
    covariance = steadier_covariance(stated, parts.own, groups)
    if covariance is stated and stated.ndim == 1 and 0 < stated.min() < stated.max():
        covariance = _at_the_mean(scaled, stated, groups)

    def divided(numbers: Array, shared: Array | None) -> Array:
        """By the covariance within each group."""
        if covariance.ndim == 1 and shared is None:
            return numbers / covariance
        found = np.zeros(groups.size)
        for rows in filter(len, np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])):
            block = covariance[rows] if covariance.ndim == 1 else covariance[np.ix_(rows, rows)]
            whitening = weights_of(block, None if shared is None else shared[rows])
            found[rows] = unwhitened(whitened(numbers[rows], whitening), whitening)
        return found

    def solved(shared: Array | None) -> Array:
        is_plain = covariance.ndim == 1 and shared is None
        return covariance.min() / covariance if is_plain else divided(np.ones(groups.size), shared)

    def means(weights: Array) -> Array:
        with np.errstate(all="ignore"):
            return (np.bincount(groups, weights * values) / np.bincount(groups, weights))[groups]

    variances = covariance if covariance.ndim == 1 else covariance.diagonal()
    used = None if variances.all() else shared_factor(parts.shared, variances)
    weights, change = solved(used), 0.0
    for _ in range(_MOST_ROUNDS if parts.shared else 0):
        before = means(weights)
        shared = shared_factor(shared_at(scaled, parts, before), variances)
        firsts = np.unique(groups, return_index=True)[1][np.unique(groups, return_inverse=True)[1]]
        if variances.all() and np.allclose(shared, shared[firsts], rtol=1e-12, atol=0):
            change = 0.0
            break  # what moves all the rows of a mean alike changes no weight
        weights = solved(used := shared)
        if (change := np.max(abs(means(weights) - before) / scaled.u)) <= 1e-10:
            break
    if change > _UNSETTLED:
        message = "these results disagree so much that their weights and their mean keep changing each other"
        raise SymerrError(message, hint="use consensus, or the plain mean")
    residuals = values - means(weights)
    _warn_if_contradictory(totals_by(groups, residuals * divided(residuals, used)), groups, parts.own)
    return weights


def _warn_if_contradictory(chi2: Array, groups: Index, own: Jacobian) -> None:
    """χ² of each group. Where the rows' uncertainties are themselves estimates, it is judged by F."""
    free = np.maximum(np.bincount(groups) - 1, 0)
    if not (doubtful := np.flatnonzero((chi2 > free + 3 * np.sqrt(free)) & (free > 0))).size:
        return
    from scipy.special import fdtrc

    dof = np.broadcast_to(effective_dof(own, norms(own)), groups.shape)
    doubt = np.bincount(groups, np.nan_to_num(1 / dof))[doubtful] / (free[doubtful] + 1)
    doubt /= 1 if rests_on_one_estimate(own) else free[doubtful] / 2 + 0.5
    p = fdtrc(free[doubtful], 1 / np.maximum(doubt, 1 / NO_DOUBT), chi2[doubtful] / free[doubtful])
    if p.min() * np.count_nonzero(free > 0) < _CONTRADICTION:
        worst = doubtful[p.argmin()]
        figures = f"χ² = {chi2[worst]:.3g} with {free[worst]:,} dof" + f" in group {worst}" * (free.size > 1)
        message = f"these results disagree by more than their uncertainties allow ({figures}), so the u of their"
        warnings.warn(f"{message} weighted mean is too small; use consensus", SymerrWarning, stacklevel=4)
