"""The shares of a process's items that an inspection judges wrongly: by formula, by quadrature or by draws."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array
from symerr.first_order.chain_rule import jacobian
from symerr.graph.sources import Source
from symerr.graph.walk import Degree, degrees
from symerr.laboratory.budget_rows import only_entry
from symerr.laboratory.probability import MOST_TRIALS, has_dof, is_normal
from symerr.quantities.quantity import Quantity
from symerr.sampling.draws import AS_STATED
from symerr.sampling.row_models import affordable, row_models
from symerr.sampling.shapes import form_of

LEAST_RISK = 1e-12  # that rounding leaves a meaning
_LEAST_DRAWS = 5  # behind a risk that is shown
_BEYOND = 40.0  # standard deviations, past which a normal tail is zero
_SCORES = np.linspace(-8, 8, 2**13 + 1)  # normal scores that reach every risk worth showing
_NEAR_A_LIMIT = np.linspace(-9, 9, 1801)  # in units of the measurement's u; further off, no item is misjudged

Ends = tuple[float, float]  # as changes from the process's value


class Figures(NamedTuple):
    consumer: float
    producer: float
    conforming: float


class Inspection(NamedTuple):
    figures: Callable[[Ends], Figures]  # for any acceptance limits
    least: float  # the smallest risk that they can show


def inspection_of(process: Quantity) -> Callable[[int, float, Ends], Inspection]:
    """It takes a row of the process, the u of a measurement, and the tolerance."""
    return partial(_by_formula if is_normal(process) and not has_dof(process) else _by_items, process)


def _by_formula(process: Quantity, row: int, u: float, tolerance: Ends) -> Inspection:
    return Inspection(partial(_normal, np.asarray(process.u).item(row), u, tolerance), LEAST_RISK)


def _normal(spread: float, u: float, tolerance: Ends, acceptance: Ends) -> Figures:
    """The true and the measured value are jointly normal, and Owen's T gives the probability of each corner."""
    from scipy.special import ndtr, owens_t

    measured = math.hypot(spread, u)
    rho, rest = spread / measured, u / measured
    h, k = (
        np.array([min(max(end / scale, -_BEYOND), _BEYOND) or 1e-150 for end in ends])
        for ends, scale in ((tolerance, spread), (acceptance, measured))
    )
    conforming, accepted = float(ndtr(h[1]) - ndtr(h[0])), float(ndtr(k[1]) - ndtr(k[0]))
    h = h[:, None]
    # Of the four corners' probabilities, only these terms do not cancel.
    corners = owens_t(h, (k - rho * h) / (h * rest)) + owens_t(k, (h - rho * k) / (k * rest)) + 0.5 * (h * k < 0)
    both = float(corners[0, 1] + corners[1, 0] - corners[0, 0] - corners[1, 1])
    return Figures(max(accepted - both, 0.0), max(conforming - both, 0.0), conforming)


def _by_items(process: Quantity, row: int, u: float, tolerance: Ends) -> Inspection:
    """The true values are a list of items, each with its share. The chance that each is accepted is known."""
    from scipy.special import ndtr

    if rising := _from_normal_scores(process, row):
        (items, shares), least = _cells(rising, u, tolerance), LEAST_RISK
    else:
        items = _drawn(process, row)
        shares, least = np.full(items.size, 1 / items.size), float(f"{_LEAST_DRAWS / items.size:.0e}")
    is_good = (tolerance[0] <= items) & (items <= tolerance[1])

    def accepted(items: Array, shares: Array, low: float, high: float) -> float:
        """Only those near a limit are in doubt."""
        first, last = np.searchsorted(items, [low - 9 * u, high + 9 * u])
        inner = np.searchsorted(items, [low + 9 * u, high - 9 * u])
        sure = slice(inner[0], max(inner))
        near = np.r_[first : sure.start, sure.stop : last]
        chances = ndtr((high - items[near]) / u) - ndtr((low - items[near]) / u)
        return float(shares[sure].sum() + shares[near] @ chances)

    good, bad = (items[is_good], shares[is_good]), (items[~is_good], shares[~is_good])
    conforming = float(good[1].sum())

    def figures(acceptance: Ends) -> Figures:
        return Figures(accepted(*bad, *acceptance), max(conforming - accepted(*good, *acceptance), 0.0), conforming)

    return Inspection(figures, least)


def _from_normal_scores(process: Quantity, row: int) -> Callable[[Array], Array] | None:
    """For a row that is one input, shifted or scaled: the rising function from normal scores to its changes."""
    own = jacobian(process).take(row)
    if len(sources := own.sources()) != 1 or degrees([process])[process] is Degree.CURVED:
        return None
    (source,) = sources
    entry = (0, float(own.shared[source])) if own.shared else only_entry(own.per_row[source])
    if entry is None or source.batches:
        return None
    index, weight = entry
    return lambda scores: weight * _standardised(source, index, math.copysign(1, weight) * scores)


def _standardised(source: Source, index: int, scores: Array) -> Array:
    from scipy.special import ndtr, stdtrit

    if source.distribution == "normal" and source.dof < math.inf:
        return np.asarray(np.copysign(stdtrit(source.dof, ndtr(-abs(scores))), scores))
    return form_of(source, np.array([index])).from_normal(scores[None]).ravel()


def _cells(rising: Callable[[Array], Array], u: float, tolerance: Ends) -> tuple[Array, Array]:
    """The middles and the shares of narrow cells, which are narrower still about the limits and end on them."""
    from scipy.special import ndtr

    near = np.add.outer([end for end in tolerance if math.isfinite(end)], u * _NEAR_A_LIMIT).ravel()
    edges = _SCORES
    for _ in range(2):  # the second round finds the limits among the narrow cells of the first
        edges = np.union1d(edges, np.interp(near, rising(edges), edges))
    tails = ndtr(-abs(edges))  # zero is an edge, so no cell has a part in each tail
    return rising((edges[1:] + edges[:-1]) / 2), abs(np.diff(tails))


def _drawn(process: Quantity, row: int) -> Array:
    ((_, model),) = row_models(process, np.array([row]), with_dof=True)
    with np.errstate(all="ignore"):
        (draws,) = model.changes(affordable(model.cost, 2**14, MOST_TRIALS), AS_STATED)
    return np.sort(draws[np.isfinite(draws)])
