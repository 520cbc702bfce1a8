"""Intervals that hold their probability: y ± k·u, unless the propagated distribution's own is too far from that."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from symerr.algebra.solver_errors import MOST_ERROR
from symerr.arrays import Array, Index, Mask, Numbers
from symerr.first_order.chain_rule import first_order
from symerr.first_order.dof import effective_dof
from symerr.first_order.moments import norms
from symerr.first_order.solver_errors import solver_errors
from symerr.graph.node import LINEAR, Node
from symerr.graph.sources import Source
from symerr.graph.walk import ancestry, sources_of
from symerr.sampling.distributions import coverage_factor
from symerr.sampling.draws import Manner
from symerr.sampling.row_models import RowModel, WholeModel, affordable, row_models
from symerr.sampling.second_look import METHODS, Method
from symerr.sampling.shapes import form_of
from symerr.sampling.uncertainty import is_beyond_first_order, method, uncertainty
from symerr.sampling.zero_counts import where_exact

MOST_SHIFT = 0.25  # of an end, in half-widths
_MOST_WIDTH_ERROR = 0.1
_SURE_SHIFT, _SURE_SHAPE = 0.15, 0.04  # bounds below these need no draws
_TRIALS_TO_JUDGE, _TRIALS_TO_QUOTE = 2**14, 2**19
_WORK_TO_JUDGE = 2**25
_IN_THE_TAILS = 12  # draws, at the least
_TINY_SCALE = 2.0**-10  # at which the odd part of a model is its linearisation


class Coverage(NamedTuple):
    """Flat arrays, with an entry for each row."""

    p: float
    k: Array  # Student's t at the effective dof
    below: Array  # the ends of the interval, less the value
    above: Array
    is_sampled: Mask  # whether they are the distribution's own
    shift: Array  # how far an end of y ± k·u is off, in half-widths; a bound, where no draws were needed
    outside: Array  # the share of the draws that left the domain
    trials: int = 0  # the fewest behind any row that had draws


def degrees_of_freedom(node: Node) -> Numbers:
    """Flat. Where u does not come from first order, neither can they, and they count as infinite."""
    found = first_order(node)
    dof = effective_dof(found.jacobian, found.u)
    return dof if method(node) == LINEAR else np.where(is_beyond_first_order(node), math.inf, dof)


def coverage(node: Node, p: float) -> Coverage:
    notes = node.noted()
    kept: Coverage | None = notes.coverage
    if kept is None or kept.p != p:
        kept = notes.coverage = judged(node, p)
        if (alone := where_exact(node)) is not node:
            found, is_exact = judged(alone, p), np.broadcast_to(first_order(node).u == 0, node.size)
            kept.below[is_exact], kept.above[is_exact] = found.below[is_exact], found.above[is_exact]
    return kept


def judged(node: Node, p: float, tolerance: float = MOST_SHIFT, model: WholeModel | None = None) -> Coverage:
    """Given a scalar's `model`, draws are made also where a bound vouches for the interval, if they are cheap."""
    u, found = np.ravel(uncertainty(node)) + 0 * np.ravel(node.value), first_order(node)
    dof, stated = degrees_of_freedom(node), {source.dof for source in found.jacobian.sources()}
    dof = dof if isinstance(dof, float) else np.where(np.isnan(dof), math.inf, dof)
    k = np.full(u.size, coverage_factor(p, dof if node.shape else np.ravel(dof).item(), stated))
    with np.errstate(all="ignore"):
        bound = np.where(np.equal(found.remainder, 0), 0.0, k * found.remainder / found.u) * np.ones(u.size)
        by_shapes = _shift_by_shapes(node, p)
    is_normal = by_shapes <= _SURE_SHAPE
    doubts = ~((bound <= min(_SURE_SHIFT, 0.6 * tolerance)) & is_normal) & (u > 0)
    if method(node) == METHODS[Method.SOLVER]:  # every trial would have the same error
        doubts &= ~(np.asarray(solver_errors(node)) > MOST_ERROR * u)
    shift = np.where(u > 0, bound + by_shapes, 0.0)
    result = Coverage(p, k, -k * u, k * u, np.zeros(u.size, dtype=bool), shift, np.zeros(u.size))
    rows = np.flatnonzero(doubts | (bool(model) & (shift > 0)))
    if not rows.size:
        return result
    has_dof = any([source.dof < math.inf for source in sources_of(ancestry([node]))])
    models = row_models(node, rows, with_dof=True) if node.shape else [(rows, model or WholeModel(node, rows))]
    judge = _Judge(result, tolerance, has_dof)
    trials = [judge.run(rows[own], each, doubts[rows[own]], is_normal[rows[own]]) for own, each in models]
    return result._replace(trials=min(filter(None, trials), default=0))


def _shift_by_shapes(node: Node, p: float) -> Array:
    """A bound on how far inputs that are not normal move the ends, to first order; infinite if their share is large.

    A bounded input with a share s of the variance takes at most 1.5·s² off the kurtosis, and by Cornish and Fisher's
    series a quantile z then moves by that times (z² - 3)·z/24. A skewed input's share counts for more.
    """
    found, squares = first_order(node), np.zeros(node.size)
    owners: dict[int, list[Source]] = {}
    for source in found.jacobian.sources():
        if source.distribution != "normal":
            owners.setdefault(source.owner, []).append(source)
    for members in owners.values():
        part, weight = found.jacobian.only(members).divided(found.u), max([form_of(each).departure for each in members])
        block = part.per_row.get(members[0]) if len(members) == 1 else None
        is_quick = block is not None and (node.size == 1 or block.plain is not None)
        squares += weight * (block.fourth_powers() if block and is_quick else norms(part) ** 4)
    z = coverage_factor(p, math.inf)
    return np.where(squares <= 0.4**2, 1.5 * squares * abs(z * z - 3) / 24, math.inf)


def ends_of(changes: Array, p: float) -> tuple[Array, Array]:
    """Of the probabilistically symmetric interval of each row's finite draws (JCGM 101, 7.7)."""
    inside = np.isfinite(changes)
    counts = np.count_nonzero(inside, axis=1)
    ordered = np.sort(changes if inside.all() else np.where(inside, changes, np.nan), axis=1)
    spare = np.maximum(counts - (p * counts + 0.5).astype(int), 1)
    below, rows = (spare + 1) // 2, np.arange(len(changes))
    return ordered[rows, below - 1], ordered[rows, np.maximum(counts - 1 - spare + below, 0)]


def _trials(model: RowModel, p: float, most: int, work: int) -> int:
    least = max(model.least_trials, math.ceil(_IN_THE_TAILS / (1 - p)))
    return affordable(model.cost, least, max(least, most), work)


def trials_to_quote(model: RowModel, p: float) -> int:
    return _trials(model, p, _TRIALS_TO_QUOTE, 4 * _WORK_TO_JUDGE)


def tangent(changes: Callable[[Manner], Array], with_shapes: bool = True) -> Array:
    """The draws of a model's linear part. It takes both sides, since a cone looks the same at every scale."""
    up, down = (changes(Manner(side * _TINY_SCALE, with_shapes=with_shapes)) for side in (1, -1))
    return (up - down) / (2 * _TINY_SCALE)


class _Judge(NamedTuple):
    """It writes its findings into `result`."""

    result: Coverage
    tolerance: float
    has_dof: bool

    def run(self, rows: Index, model: RowModel, doubts: Mask, is_normal: Mask) -> int:
        if model.cost * _TRIALS_TO_JUDGE > _WORK_TO_JUDGE:
            left = np.flatnonzero(doubts)
            if is_normal[left].any():
                (bend,) = model.subset(left).summarised(model.probes, partial(self._bend, model.probes))
                shift = bend / self.result.above[rows[left]] / 2
                is_straight = (shift <= min(_SURE_SHIFT, 0.6 * self.tolerance)) & is_normal[left]
                self.result.shift[rows[left[is_straight]]] = shift[is_straight]
                left = left[~is_straight]
            if not left.size:
                return 0
            rows, model = rows[left], model.subset(left)
        trials = _trials(model.distinct()[0], self.result.p, _TRIALS_TO_JUDGE, _WORK_TO_JUDGE)
        excess, below, above = self._compared(rows, model, trials)
        close_calls = np.flatnonzero(excess > 1 - self._noise(trials))
        more = trials_to_quote(model.subset(close_calls).distinct()[0], self.result.p) if close_calls.size else 0
        if more > trials:
            rows, trials = rows[close_calls], more
            excess, below, above = self._compared(rows, model.subset(close_calls), trials)
        is_off = excess > 1
        self.result.below[rows[is_off]], self.result.above[rows[is_off]] = below[is_off], above[is_off]
        self.result.is_sampled[rows[is_off]] = True
        return trials

    def _noise(self, trials: int) -> float:
        """Three standard errors of the width of a normal interval from so many draws, in tolerances."""
        z, tail = coverage_factor(self.result.p, math.inf), (1 - self.result.p) / 2
        error = math.sqrt(tail * math.pi / trials) * math.exp(z * z / 2) / z
        return 3 * error / (_MOST_WIDTH_ERROR * self.tolerance / MOST_SHIFT)

    def _bend(self, probes: int, model: RowModel) -> list[Array]:
        """The most that a few draws, pushed well out, differ from the linearisation."""
        scale = max(2.0, coverage_factor(self.result.p, math.inf))
        far = model.beside_smooth(probes, Manner(scale))[0]
        return [abs(far - scale * tangent(lambda manner: model.beside_smooth(probes, manner)[1])).max(axis=1)]

    def _figures(self, trials: int, model: RowModel) -> list[Array]:
        changes = model.changes(trials, Manner())
        figures = [1 - np.isfinite(changes).mean(axis=1), *ends_of(changes, self.result.p)]
        if self.has_dof:
            figures += ends_of(tangent(partial(model.smooth.changes, trials), with_shapes=False), self.result.p)
        return figures

    def _compared(self, rows: Index, whole: RowModel, trials: int) -> tuple[Array, Array, Array]:
        """How far y ± k·u is off, in tolerances, and the distribution's own ends."""
        model, repeats = whole.distinct()
        figures = model.summarised(trials, partial(self._figures, trials))
        outside, below, above, *assumed = (each[repeats] for each in figures)
        half = self.result.above[rows]
        shift, excess = self._gap(below, above, -half, half)
        if assumed:  # what finite dof alone do to a linear model of normal inputs is left to Welch–Satterthwaite
            shift, excess = map(np.fmin, (shift, excess), self._gap(below, above, *assumed))
        is_rounding = half < 100 * np.spacing(abs(whole.values))
        self.result.shift[rows], self.result.outside[rows] = np.where(is_rounding, 0.0, shift), outside
        return np.where(is_rounding & (above - below < 4 * half), 0.0, excess), below, above

    def _gap(self, below: Array, above: Array, low: Array, high: Array) -> tuple[Array, Array]:
        with np.errstate(all="ignore"):
            half = (above - below) / 2
            shift = np.maximum(abs(low - below), abs(high - above)) / half
            width_error = abs((high - low) / 2 - half) / half
        return shift, np.maximum(shift / MOST_SHIFT, width_error / _MOST_WIDTH_ERROR) * MOST_SHIFT / self.tolerance
