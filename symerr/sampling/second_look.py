"""The u of rows for which first order may not do.

It stands unless it is blind, or the second-order term would more than double it. Then u is the standard deviation of
the result: from that term if it explains the model, and else from draws.
"""

import math
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array, Index
from symerr.errors import SymerrError
from symerr.graph.node import LINEAR
from symerr.kernels.careful import careful_value, domain_error
from symerr.sampling.draws import Manner
from symerr.sampling.row_models import NEAR, FormulaModel, RowModel, WholeModel, affordable, deviations, largest
from symerr.sampling.spreads import Spreads, spreads_of

METHODS = (LINEAR, "second order", "Monte Carlo", "the central 68%", "the solver's error")

_DOUBLING = math.sqrt(3)  # times the first-order u, in quadrature with it
_UNFORESEEN = 20  # a spread of so many second-order terms comes from something that the series does not see
_MOST_TRIALS = 2**17
_MOST_PROBES, _WORK_TO_PROBE = 1024, 2**20
_FAR = 2.0  # the scale of the probes
_QUADRATIC_MISFIT = 0.02
_MOST_OUTSIDE = 0.05  # of the draws may leave the domain


class Method(IntEnum):
    """Positions in METHODS, and the mark of a row whose draws leave the domain."""

    LINEAR = 0
    SECOND_ORDER = 1
    MONTE_CARLO = 2
    CENTRAL = 3
    SOLVER = 4
    OUTSIDE = -1


class Looked(NamedTuple):
    u: Array
    methods: Index
    trials: int


def _changes(model: RowModel, trials: int, scale: float) -> Array:
    return model.changes(trials, Manner(scale, with_dof=False))


def second_look(model: RowModel, first: Array, remainder: Array) -> Looked:
    """`first` is the first-order u of each row, and `remainder` the bound on what that leaves out."""
    u = model.counted_spread(_MOST_TRIALS)
    methods, trials = np.where(u > 0, Method.MONTE_CARLO, Method.LINEAR), _MOST_TRIALS * bool((u > 0).any())
    if (rows := np.flatnonzero(np.isnan(u))).size:
        u[rows], methods[rows], drawn = _probed_and_drawn(model.subset(rows), first[rows], remainder[rows])
        trials = drawn or trials
    return Looked(u, methods, trials)


def _probed_and_drawn(model: RowModel, first: Array, remainder: Array) -> Looked:
    probes = affordable(model.cost, 4 * model.probes, 4 * model.probes) // 4
    u, methods, is_exact = first.copy(), np.zeros(first.size, dtype=np.intp), isinstance(model, FormulaModel)
    many = affordable(model.cost, probes, _MOST_PROBES, _WORK_TO_PROBE)  # which a narrow bump cannot slip between
    second, spread, bend, reach = model.summarised(many, partial(_probed, many))
    with np.errstate(all="ignore"):
        second[~np.isfinite(second) | (np.isfinite(remainder) & (second < 1e-9 * remainder))] = 0  # terms that cancel
        # These margins are wide enough for the scatter of a few probes.
        may_double = second > (_DOUBLING if is_exact else probes / 64) * first
        # A jump does not grow with the scale of the probes, so one that doubles u shows little more than u in them.
        foreseen = np.clip(_UNFORESEEN / 4 * second, (1.05 if is_exact else 0.75) * first, 3 * first)
        may_be_blind = ~(spread <= foreseen) & ~(bend < probes / 64 * first)
        has_steps = (first == 0) & ~np.isfinite(remainder)
    if not (rows := np.flatnonzero(may_double | may_be_blind | has_steps)).size:
        return Looked(u, methods, 0)
    rounding, misfit, valued = model.subset(rows).summarised(probes, partial(_probed_further, probes))
    varies = ~(reach[rows] <= 100 * rounding)
    u[rows[np.isnan(first[rows]) & (valued > 0) & ~varies]] = 0
    # A change too small to outweigh its rounding can be seen only in the series.
    is_explained = is_exact & np.where(varies, misfit < _QUADRATIC_MISFIT, ~has_steps[rows]) & (u[rows] >= 0)
    if isinstance(model, FormulaModel) and not model.is_normal:
        is_explained &= ~(varies & may_double[rows])
    by_series = rows[is_explained & may_double[rows]]
    u[by_series], methods[by_series] = np.hypot(u, second)[by_series], Method.SECOND_ORDER
    to_draw = (varies | has_steps[rows]) & (valued > 0) & ~is_explained
    if not (rows := rows[to_draw]).size:
        return Looked(u, methods, 0)
    trials, spreads = _drawn(model.subset(rows))
    second, first, rounding = second[rows], u[rows], rounding[to_draw]
    how = np.where(spreads.has_variance, Method.MONTE_CARLO, Method.CENTRAL)
    how[spreads.inside < 1 - _MOST_OUTSIDE] = Method.OUTSIDE
    replaced = np.isnan(first) | (spreads.central > np.maximum(2 * first, rounding))
    replaced |= (first == 0) & (how == Method.OUTSIDE)  # as 1/floor(x) is at 1, though no draw within it varies
    if not is_exact and (undecided := np.flatnonzero(~replaced)).size:
        more = max(64, trials // 4)
        (second[undecided],) = model.subset(rows[undecided]).summarised(more, lambda part: [part.quadratic(more)])
    seen = np.where(first > 0, spreads.bulk, spreads.whole)  # a few draws beside a pole do not make a slope blind
    replaced |= (second > _DOUBLING * first) | (seen > np.maximum.reduce([2 * first, _UNFORESEEN * second, rounding]))
    u[rows[replaced]] = np.where(how == Method.OUTSIDE, np.nan, spreads.whole)[replaced]
    methods[rows[replaced]] = how[replaced]
    return Looked(u, methods, trials if replaced.any() else 0)


def _probed(probes: int, model: RowModel) -> list[Array]:
    """The second-order term, or more; and of draws pushed well out, the spread, its nonlinear part and the largest."""
    far = _changes(model, probes, _FAR)
    spread, reach = deviations(far) / _FAR, abs(far).max(axis=1)
    if not isinstance(model, WholeModel):
        return [model.quadratic(probes), spread, spread + np.inf, reach]
    odd, even = model.parts(probes, NEAR)
    if (smooth := model.smooth) is not model:
        even = smooth.parts(probes, NEAR)[1]
    return [deviations(even) / NEAR**2, spread, deviations(far / _FAR - odd / NEAR), reach]


def _probed_further(probes: int, model: RowModel) -> list[Array]:
    """The rounding, how far those draws are from a formula's series, and how many of them have a value."""
    far = _changes(model, probes, _FAR)
    odd, even = model.parts(probes, NEAR) if isinstance(model, FormulaModel) else (far, far)
    misfit = np.abs(far - odd * (_FAR / NEAR) - even * (_FAR / NEAR) ** 2).max(axis=1) / largest(far)
    return [model.rounding(), misfit, np.isfinite(far).sum(axis=1, dtype=float)]


def _drawn(whole: RowModel) -> tuple[int, Spreads]:
    """The number of trials, and the spreads of each row."""
    model, repeats = whole.distinct()
    trials = affordable(model.cost, model.least_trials, _MOST_TRIALS)
    figures = model.summarised(trials, lambda part: spreads_of(part, _changes(part, trials, 1.0)))
    return trials, Spreads(*[each[repeats] for each in figures])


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
