"""The u of rows for which first order may not do.

It stands unless it is blind, or the second-order term would more than double it. Then u is the standard deviation of
the result: from that term if it explains the model, and else from draws.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array, Index
from symerr.errors import SymerrError
from symerr.graph.node import LINEAR
from symerr.kernels.careful import careful_value, domain_error
from symerr.sampling.draws import Manner
from symerr.sampling.row_models import NEAR, FormulaModel, RowModel, affordable, deviations, largest

METHODS = (LINEAR, "second order", "Monte Carlo", "the central 68%")

_DOUBLING = math.sqrt(3)  # times the first-order u, in quadrature with it
_UNFORESEEN = 20  # a spread of so many second-order terms comes from something that the series does not see
_PROBES, _MOST_TRIALS = 32, 2**17
_FAR = 2.0  # the scale of the probes
_QUADRATIC_MISFIT = 0.02
_MOST_OUTSIDE = 0.05  # of the draws may leave the domain
_HEAVY_TAIL = math.sqrt(8)  # a tail that grows by more as its probability falls eightfold has no finite variance


class Method(IntEnum):
    """Positions in METHODS, and the mark of a row whose draws leave the domain."""

    LINEAR = 0
    SECOND_ORDER = 1
    MONTE_CARLO = 2
    CENTRAL = 3
    OUTSIDE = -1


class Looked(NamedTuple):
    u: Array
    methods: Index
    trials: int


def _changes(model: RowModel, trials: int, scale: float) -> Array:
    return model.changes(trials, Manner(scale, with_dof=False))


def second_look(model: RowModel, first: Array, remainder: Array) -> Looked:
    """`first` is the first-order u of each row, and `remainder` the bound on what that leaves out."""
    affordable(model.cost, 8 * _PROBES, 8 * _PROBES)
    u, methods, is_exact = first.copy(), np.zeros(first.size, dtype=np.intp), isinstance(model, FormulaModel)
    second, spread, reach = model.summarised(_PROBES, _probed)
    with np.errstate(all="ignore"):
        second[~np.isfinite(second) | (np.isfinite(remainder) & (second < 1e-9 * remainder))] = 0  # terms that cancel
        # These margins are wide enough for the scatter of a few probes.
        may_double = second > (_DOUBLING if is_exact else 0.5) * first
        may_be_blind = ~(spread <= np.maximum(1.3 * first, _UNFORESEEN / 4 * second))
        has_steps = (first == 0) & ~np.isfinite(remainder)
    if not (rows := np.flatnonzero(may_double | may_be_blind | has_steps)).size:
        return Looked(u, methods, 0)
    rounding, misfit, valued = model.subset(rows).summarised(_PROBES, _probed_further)
    varies = ~(reach[rows] <= 100 * rounding)
    u[rows[np.isnan(first[rows]) & (valued > 0) & ~varies]] = 0
    # A change too small to outweigh its rounding can be seen only in the series.
    is_explained = is_exact & np.where(varies, misfit < _QUADRATIC_MISFIT, ~has_steps[rows]) & (u[rows] >= 0)
    if isinstance(model, FormulaModel) and set(model.distributions) != {"normal"}:
        is_explained &= ~(varies & may_double[rows])
    by_series = rows[is_explained & may_double[rows]]
    u[by_series], methods[by_series] = np.hypot(u, second)[by_series], Method.SECOND_ORDER
    to_draw = (varies | has_steps[rows]) & (valued > 0) & ~is_explained
    if not (rows := rows[to_draw]).size:
        return Looked(u, methods, 0)
    trials, sampled, how, drawn_second = _drawn(model.subset(rows))
    second, first = second[rows] if is_exact else drawn_second, u[rows]
    is_blind = sampled > np.maximum.reduce([2 * first, _UNFORESEEN * second, rounding[to_draw]])
    replaced = np.isnan(first) | (second > _DOUBLING * first) | is_blind
    u[rows[replaced]] = np.where(how == Method.OUTSIDE, np.nan, sampled)[replaced]
    methods[rows[replaced]] = how[replaced]
    return Looked(u, methods, trials if replaced.any() else 0)


def _probed(model: RowModel) -> list[Array]:
    """The second-order term; and from a few draws, pushed well out, their spread and the largest of them."""
    far = _changes(model, _PROBES, _FAR)
    return [model.quadratic(_PROBES), deviations(far) / _FAR, abs(far).max(axis=1)]


def _probed_further(model: RowModel) -> list[Array]:
    """The rounding, how far those draws are from the series, and how many of them have a value."""
    (odd, even), far = model.parts(_PROBES, NEAR), _changes(model, _PROBES, _FAR)
    misfit = np.abs(far - odd * (_FAR / NEAR) - even * (_FAR / NEAR) ** 2).max(axis=1) / largest(far)
    return [model.rounding(), misfit, np.isfinite(far).sum(axis=1, dtype=float)]


def _drawn(whole: RowModel) -> tuple[int, Array, Index, Array]:
    """The number of trials; and for each row its spread, the method of that, and the second-order term."""
    model, repeats = whole.distinct()
    trials = affordable(model.cost, model.least_trials, _MOST_TRIALS)

    def summary(part: RowModel) -> list[Array]:
        changes = _changes(part, trials, 1.0)
        spread, has_variance = _spread(changes)
        how = np.where(has_variance, Method.MONTE_CARLO, Method.CENTRAL)
        how[np.isfinite(changes).mean(axis=1) < 1 - _MOST_OUTSIDE] = Method.OUTSIDE
        return [spread, how, spread if isinstance(part, FormulaModel) else part.quadratic(max(64, trials // 4))]

    spread, how, second = (each[repeats] for each in model.summarised(trials, summary))
    return trials, spread, how.astype(np.intp), second


def _spread(changes: Array) -> tuple[Array, Array]:
    """Each row's standard deviation and True; or, where it has none, half the width of its central 68% and False."""
    spread, has_variance, count = deviations(changes), np.ones(len(changes)), changes.shape[1]
    ranks = count // 4096 + 1, count // 512 + 3, count // 64 + 8
    rows = np.flatnonzero(largest(changes) ** 2 > 0.02 * count * spread**2)  # few draws rule the variance
    for row in rows:
        finite = changes[row][np.isfinite(changes[row])]
        sizes = np.sort(abs(finite - np.median(finite)))[::-1]
        far, middle, near = sizes[np.minimum(ranks, sizes.size - 1)]
        if far > _HEAVY_TAIL * middle and middle > _HEAVY_TAIL * near > 0:
            spread[row], has_variance[row] = np.ptp(np.quantile(finite, [0.158655, 0.841345])) / 2, False
    return spread, has_variance


def edge_error(model: RowModel) -> SymerrError:
    """Why this one row has no u."""
    hint = "give the input a distribution within the domain, such as rectangular"
    with np.errstate(all="ignore"):
        outside = ~np.isfinite(_changes(model, model.least_trials, 1.0)[0])
        share = f"about {10 * round(10 * outside.mean()) or 5}% of"
        if not isinstance(model, FormulaModel) or not outside.any():
            return SymerrError(f"{share} the inputs' distribution lies outside the model's domain", hint=hint)
        draws = np.array(np.broadcast_arrays(*model.inputs(model.least_trials, Manner())))[:, 0]
        shifts = abs(draws[:, outside].mean(axis=1) - model.centres[:, 0])[: len(model.us)] / model.us[:, 0]
        cause = domain_error(model.program, draws[:, np.isnan(careful_value(model.program, draws)).argmax()])
    at = int(np.nanargmax(shifts))
    given = f"{model.names[at] or 'an input'} = {model.centres[at, 0]:.6g} ± {model.us[at, 0]:.2g}"
    return SymerrError(f"{share} {given} lies outside the domain ({cause.rule})", cause.span, hint)
