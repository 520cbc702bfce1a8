"""The probability that each row of a result lies within limits, by the result's own distribution."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from symerr.arrays import Array, Index, Numbers
from symerr.first_order.chain_rule import first_order
from symerr.first_order.dof import effective_dof
from symerr.first_order.moments import norms
from symerr.graph.maps import at
from symerr.graph.node import LINEAR
from symerr.graph.walk import Degree, degrees, sources_of
from symerr.kernels.normal import compiled_within
from symerr.kernels.operations import least
from symerr.kernels.threads import share_out
from symerr.quantities.quantity import Quantity
from symerr.sampling.coverage import degrees_of_freedom, tangent
from symerr.sampling.draws import AS_STATED
from symerr.sampling.row_models import RowModel, affordable, row_models
from symerr.sampling.shapes import form_of

MOST_TRIALS = 2**19
_LEAST_TRIALS = 2**12
_USUAL_COST = 4  # of one trial of a row
_BLOCK = 2**16  # rows
_FAR = 8  # standard uncertainties
_ROWS_WORTH_COMPILING = 6_000_000
_rows_done = 0


def is_normal(result: Quantity) -> bool:
    """Whether it is a linear function of inputs that are normal, or Student's t."""
    degree = degrees([result])
    return degree[result] is not Degree.CURVED and all([s.distribution == "normal" for s in sources_of(degree)])


def has_dof(result: Quantity) -> bool:
    return any([source.dof < math.inf for source in sources_of(degrees([result]))])


def probability_within(result: Quantity, low: Numbers, high: Numbers) -> Array:
    """Flat. A limit is one number, which may be infinite, or is flat too.

    It comes from the normal distribution, or from t at the effective dof, wherever a bound shows that to be as near as
    the draws that could be afforded.
    """
    values, u = np.ravel(result.value), np.ravel(result.u)
    dof = degrees_of_freedom(result) if has_dof(result) else None
    found = (_by_formula if values.size <= _BLOCK else _in_blocks)(values, u, low, high, dof)
    if not is_normal(result) and (rows := _doubtful(result, values, u, low, high)).size:
        found[rows] = sampled_within(result, rows, low, high)
    return found


def sampled_within(result: Quantity, rows: Index, low: Numbers, high: Numbers) -> Array:
    """The same for these rows alone, always by draws."""
    values, found, linear = np.ravel(result.value), np.empty(rows.size), first_order(result)
    estimated = [each for each in linear.jacobian.sources() if each.distribution == "normal"]
    dof = effective_dof(linear.jacobian.only(estimated), linear.u)
    for own, model in row_models(result, rows, with_dof=True):
        chosen = rows[own]
        limits = [at(end, chosen) - values[chosen] for end in (low, high)]
        found[own] = _by_draws(model, np.array(np.broadcast_arrays(*limits, at(linear.u, chosen), at(dof, chosen))))
    return found


def _in_blocks(values: Array, u: Array, low: Numbers, high: Numbers, dof: Numbers | None) -> Array:
    """On all cores. Like a row kernel, the normal formula is compiled once it has done enough rows to repay that."""
    global _rows_done
    _rows_done += values.size * (dof is None)
    compiled = compiled_within() if dof is None and _rows_done >= _ROWS_WORTH_COMPILING else None
    found = np.empty(values.size)
    columns = np.broadcast_arrays(values, u, low, high, *([] if dof is None else [dof]))

    def work(blocks: Iterator[int]) -> None:
        for block in blocks:
            rows = slice(block * _BLOCK, (block + 1) * _BLOCK)
            own = [column[rows] for column in columns]
            if compiled:
                first, second = _margins(*own)
                compiled(first, second, found[rows])
            else:
                found[rows] = _by_formula(*own)

    share_out(-(-values.size // _BLOCK), work)
    return found


@np.errstate(all="ignore")
def _margins(values: Array, u: Array, low: Numbers, high: Numbers) -> list[Array]:
    """How far within each limit, in standard uncertainties. An exact value on a limit is within it."""
    inside = [values - low, high - values]
    for each in inside:
        each /= u
    if not u.size or least(u) > 0:
        return inside
    return [np.where((u == 0) & (values == end), math.inf, each) for each, end in zip(inside, (low, high))]


def _by_formula(values: Array, u: Array, low: Numbers, high: Numbers, dof: Numbers | None = None) -> Array:
    from scipy.special import ndtr, stdtr

    inside, below = _margins(values, u, low, high), ndtr if dof is None else partial(stdtr, dof)
    # Beyond the nearer limit two tails are subtracted, which keeps their digits.
    return np.asarray(below(np.minimum(*inside)) - below(-np.maximum(*inside)))


@np.errstate(all="ignore")
def _doubtful(result: Quantity, values: Array, u: Array, low: Numbers, high: Numbers) -> Index:
    """By the leading terms of Edgeworth's series: a shift by the curvature, then the skewness and the kurtosis."""
    found = first_order(result)
    by_shapes: Numbers = 0.0
    skewness: Numbers = 0.0
    for source in found.jacobian.sources():
        if source.distribution != "normal":
            share = (norms(found.jacobian.only([source])) / u) ** 2
            form = form_of(source)
            by_shapes += 0.035 * share**2
            skewness += math.sqrt(form.departure / 6) * share**1.5 if form.shape.skewness else 0.0
    bend, by_shapes = found.remainder / u, by_shapes + 0.07 * skewness
    if result.method != LINEAR:
        bend[~np.isclose(u, found.u, rtol=1e-9, atol=0)] = math.inf
    trials = affordable(_USUAL_COST * u.size, 1, MOST_TRIALS, limit=2**62)
    allowed = 0.5 / math.sqrt(max(trials, _LEAST_TRIALS))  # the scatter of the draws that could be afforded
    (rows,) = (~(bend <= (allowed / 2 - by_shapes) / 0.4)).nonzero()  # the others are safe at any limits
    inside = _margins(values[rows], u[rows], at(low, rows), at(high, rows))
    bend, error = bend[rows], np.zeros(rows.size)
    for z in inside:
        squares = np.minimum(z * z, _FAR**2)
        near = 0.4 * np.exp(-squares / 2 / (1 + _FAR * bend) ** 2) * np.maximum(squares, 1) * bend
        error += np.where(np.isinf(z), 0.0, near + at(by_shapes, rows) * (abs(z) < _FAR * (1 + at(skewness, rows))))
    return rows[~(error <= allowed) & (u[rows] > 0) & ~np.isnan(inside[0]) & ~np.isnan(inside[1])]


def _by_draws(whole: RowModel, figures: Array) -> Array:
    """The figures are each row's limits, as changes from its value; and its u and dof to first order."""
    model, repeats = whole.distinct()
    trials = affordable(model.cost, _LEAST_TRIALS, MOST_TRIALS)
    order, count = np.argsort(repeats, kind="stable"), model.values.size
    members = np.split(order, np.cumsum(np.bincount(repeats, minlength=count))[:-1])
    found, size = np.empty(repeats.size), max(1, 2**22 // trials)
    limits, us, dofs = figures[:2], figures[2], figures[3]
    are_estimated = np.isfinite(dofs) & (us > 0)
    for start in range(0, count, size):
        some = model.subset(np.arange(start, min(start + size, count)))
        with np.errstate(all="ignore"):
            changes = some.changes(trials, AS_STATED)
            assumed = (
                tangent(partial(some.smooth.changes, trials), with_shapes=False) if are_estimated.any() else changes
            )
        for draws, plain, rows in zip(changes, assumed, members[start : start + size]):
            below = _shares_below(draws, limits[:, rows])
            if are_estimated[row := rows[0]]:
                below = _at_the_effective_dof(below, plain / us[row], dofs[row])
            found[rows] = below[1] - below[0]
    return found


def _shares_below(draws: Array, limits: Array) -> Array:
    """Draws outside the domain are left out, and those on a limit are within it."""
    draws = np.sort(draws[np.isfinite(draws)])
    counts = np.array([np.searchsorted(draws, limits[0], "left"), np.searchsorted(draws, limits[1], "right")])
    return np.asarray(counts / (draws.size or math.nan))


def _at_the_effective_dof(shares: Array, assumed: Array, dof: float) -> Array:
    """What finite dof alone do is left to Welch–Satterthwaite, as it is in an interval and in the formula.

    `assumed` are the draws of the same model made linear and normal, in standard uncertainties. A sum of t variables
    is wider than the one t that stands for it, so each share is moved to where that t has it.
    """
    from scipy.special import stdtr

    places = np.interp(shares * assumed.size - 0.5, np.arange(assumed.size), np.sort(assumed))
    return np.where((shares > 0) & (shares < 1), stdtr(dof, places), shares)
