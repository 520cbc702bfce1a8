"""Integrals, in the pieces of a survey. Gauss and tanh-sinh rules take many at once, and QUADPACK what they leave."""

from collections.abc import Callable
from functools import cache

import numpy as np

from symerr.algebra.host import noise_of
from symerr.algebra.program import Program
from symerr.arrays import Array, Index, Mask
from symerr.kernels.careful import careful_value, repaired_outputs
from symerr.kernels.operations import stacked
from symerr.kernels.solvers.boxes import around_spots
from symerr.kernels.solvers.integrands import prepared
from symerr.kernels.solvers.rough import ROUGH
from symerr.kernels.solvers.survey import FARTHEST, NEGLIGIBLE, Spans, Survey
from symerr.kernels.solvers.work import integrating
from symerr.kernels.source import on_floats

_ROWS_AT_ONCE, _PIECES_AT_ONCE = 1024, 2048
_TOLERANCE = 1e-12
_OF_AN_INNER_SOLVER = 1e-10
_GAUSS_POINTS = (24, 48)
_OF_THE_COARSER_RULE = 30  # tolerances
_ACCEPTED = 1e-8  # of QUADPACK's own estimate of its error
_SHARES = np.geomspace(1e-12, 0.4, 10)  # of a finite piece, from each end
_DISTANCES = np.geomspace(1e-40, 1e40, 81)  # along an infinite one
_EDGE = 1e-6  # nearer to a limit, rounding may spoil an integrand such as t/(exp(t) - 1)


def integrals(integrand: Program, limits: Array, parameters: Array) -> Array:
    """(2, rows): the integrals, and how far each may be off."""
    rows, integrand = limits.shape[1], prepared(integrand)
    blocks = np.array_split(np.arange(rows), 1 + rows // _ROWS_AT_ONCE)
    with integrating(rows):
        return np.hstack([_block(integrand, limits[:, block], parameters[:, block]) for block in blocks])


def _block(integrand: Program, limits: Array, parameters: Array) -> Array:
    low, high = np.sort(limits, axis=0)
    survey = Survey(integrand, low, high, parameters)
    pieces = around_spots(integrand, survey.pieces, parameters)
    totals, errors = np.where(survey.is_unsettled, np.nan, 0), np.zeros(low.size)
    tolerance = max(_OF_AN_INNER_SOLVER, noise_of(survey.watch.program)) if survey.watch.sampled else _TOLERANCE
    sizes = survey.areas[0] if survey.watch.program.outputs[0] in survey.watch.felt else np.zeros(low.size)
    for is_finite in (True, False):
        chosen = np.flatnonzero(np.isfinite(pieces.high - pieces.low) == is_finite)
        for start in range(0, chosen.size, _PIECES_AT_ONCE):
            some = pieces.taken(chosen[start : start + _PIECES_AT_ONCE])
            parts, part_errors = _Pieces(integrand, some, parameters, sizes).totals(tolerance)
            # A feature that is narrower than the step between two floats cannot be measured.
            parts[some.is_indivisible & (np.abs(parts) > _ACCEPTED * sizes[some.owner])] = np.nan
            totals += np.bincount(some.owner, parts, low.size)
            errors += np.bincount(some.owner, part_errors, low.size)
    for limit in (low, high):
        if (rows := np.flatnonzero(np.isinf(limit) & (sizes > 0) & ~np.isnan(totals))).size:
            tail = FARTHEST * careful_value(integrand, [np.sign(limit[rows]) * FARTHEST, *parameters[:, rows]])
            totals[rows[np.abs(tail) > tolerance * sizes[rows]]] = np.nan  # an overflow may have hidden it
    return np.array([np.where(limits[0] > limits[1], -1, 1) * totals, errors])


class _Pieces:
    """All are finite, or all are infinite at one end. Each is taken in t = origin + scale·x, and scaled to about 1."""

    def __init__(self, integrand: Program, pieces: Spans, parameters: Array, least_sizes: Array) -> None:
        rows, starts, ends = pieces
        self._integrand, self._parameters = integrand, parameters[:, rows]
        count, widths = starts.size, ends - starts
        self._all, self._is_finite = np.arange(count), bool(np.isfinite(widths[0]))
        if self._is_finite:
            self._origin, self._low, self._high = np.zeros(count), starts, ends
            distances = widths[:, None] * np.r_[_SHARES, -_SHARES]
            probes = np.where(distances > 0, starts[:, None], ends[:, None]) + distances
        else:
            self._origin = np.where(np.isfinite(starts), starts, ends)
            self._low, self._high = np.zeros(count), np.full(count, np.inf)
            reach = np.where(np.isfinite(starts), 1, -1) * np.where(self._origin, np.abs(self._origin), 1)
            distances = reach[:, None] * _DISTANCES
            probes = self._origin[:, None] + distances
        heights = self._heights(probes, self._all[:, None])
        shares = np.nan_to_num(np.abs(heights * distances), posinf=0)
        peaks = shares.argmax(axis=1)
        sizes = np.maximum(shares.max(axis=1), least_sizes[rows])
        self._sizes = np.where(sizes > 0, np.maximum(sizes, 1e-280), 1)
        self._has_low_ends = shares[:, [0, _SHARES.size]].max(axis=1) < 100 * _SHARES[0] * self._sizes
        self._scale = np.ones(count) if self._is_finite else distances[self._all, peaks]
        self._margins = _EDGE * (widths if self._is_finite else np.ones(count))
        self._undefined = peaks == _DISTANCES.size - 1
        if self._is_finite:  # QUADPACK would give a pole a finite part
            rises = np.nan_to_num(np.abs(np.diff(heights) * distances[:, :-1]), posinf=0)  # free of any background
            self._undefined = self._ends_in_a_pole(shares) | self._ends_in_a_pole(rises)

    def _ends_in_a_pole(self, shares: Array) -> Mask:
        """Whether each step towards an end, by a like factor, holds no less of the area than the one before."""
        nearest = np.stack([shares[:, :4], shares[:, _SHARES.size :][:, :4]], axis=1)
        grows = (nearest[..., :-1] > 0.99 * nearest[..., 1:]).all(axis=2) & nearest.all(axis=2)
        return np.asarray((grows & (nearest[..., 0] > NEGLIGIBLE * self._sizes[:, None])).any(axis=1))

    def _heights(self, t: Array, piece: Index) -> Array:
        given = [t, *self._parameters[:, piece]]
        found: Array = stacked(self._integrand, given)[0]
        if (spoilt := np.isnan(found) & np.isfinite(t)).any():  # as exp(t)/(exp(t) - 1)**2 is, far out
            given = [np.broadcast_to(each, found.shape)[spoilt] for each in given]
            found[spoilt] = repaired_outputs(self._integrand, given, given[0].shape)[0]
        return found

    def _scaled(self, x: Array, which: Array | Index) -> Array:
        """It notes a gap in the domain, which the tanh-sinh rule would paper over."""
        piece = which.astype(np.intp)
        scale, margin = self._scale[piece], self._margins[piece]
        found = self._heights(self._origin[piece] + scale * x, piece) * (np.abs(scale) / self._sizes[piece])
        inside = (x > self._low[piece] + margin) & (x < np.minimum(self._high[piece] - margin, 1e30))
        self._undefined[np.broadcast_to(piece, found.shape)[np.isnan(found) & inside]] = True
        return found

    def totals(self, tolerance: float) -> tuple[Array, Array]:
        """With their errors. Each rule takes what those before it left. Gauss's would not see a pole at an end."""
        totals, estimates = np.full((2, self._all.size), np.nan)
        errors = np.full(self._all.size, tolerance)
        if self._is_finite:
            coarse, fine = self._by_rules(self._all, _gauss)
            gaps = np.abs(coarse - fine) / np.maximum(np.abs(fine), 1)
            agree = (gaps < _OF_THE_COARSER_RULE * tolerance) & self._has_low_ends
            agree |= noise_of(self._integrand) > 0  # no other rule would do better, and its error is given
            totals[agree], errors[agree] = fine[agree], np.maximum(errors, gaps)[agree]
        if (left := self._left(totals)).size and ROUGH.get():
            totals[left] = self._tanh_sinh(left, 2, 4, 1e-6)[0]
        elif left.size:
            # Its estimate of its error needs so many levels.
            totals[left], estimates[left] = self._tanh_sinh(left, 4, 5, tolerance)
            if self._is_finite and (left := self._left(totals)).size:
                totals[left], errors[left] = self._with_roots_at_the_ends(left, estimates[left]), _ACCEPTED
            if (left := self._left(totals)).size:
                totals[left] = self._tanh_sinh(left, 6, 8, tolerance)[0]
            for piece in self._left(totals):
                totals[piece], errors[piece] = self._adaptive(piece), _ACCEPTED
        return np.where(self._undefined, np.nan, totals * self._sizes), errors * np.fmax(abs(totals), 1) * self._sizes

    def _left(self, totals: Array) -> Index:
        return np.flatnonzero(np.isnan(totals) & ~self._undefined)

    def _by_rules(self, pieces: Index, rule: Callable[[int], tuple[Array, Array]]) -> list[Array]:
        """With few points and with more, from one call, in which an inner solver makes the same error for both."""
        shares, weights = zip(*map(rule, _GAUSS_POINTS))
        low, width = self._low[pieces, None], (self._high - self._low)[pieces, None]
        heights = width * self._scaled(low + width * np.concatenate(shares), pieces[:, None])
        return list(map(np.matmul, np.hsplit(heights, _GAUSS_POINTS[:1]), weights))

    def _tanh_sinh(self, pieces: Index, first: int, last: int, tolerance: float) -> tuple[Array, Array]:
        """The totals that settled, and the last estimates of all."""
        from scipy.integrate import tanhsinh

        limits, levels = (self._low[pieces], self._high[pieces]), {"minlevel": first, "maxlevel": last}
        found = tanhsinh(self._scaled, *limits, args=(pieces,), atol=tolerance, rtol=tolerance, **levels)
        return np.where(found.success, found.integral, np.nan), found.integral

    def _with_roots_at_the_ends(self, pieces: Index, estimates: Array) -> Array:
        """Beside the pole of 1/sqrt(b - t), rounding stops tanh-sinh at eight digits. In t = sin²θ there is no pole."""
        coarse, fine = self._by_rules(pieces, _gauss_in_an_angle)
        size = np.maximum(np.abs(fine), 1)
        return np.where((np.abs(coarse - fine) < 1e-10 * size) & (np.abs(estimates - fine) < 1e-6 * size), fine, np.nan)

    def _adaptive(self, piece: int) -> float:
        from scipy.integrate import quad

        function, given = on_floats(self._integrand), self._parameters[:, piece].tolist()
        origin, scale, size = (float(each[piece]) for each in (self._origin, self._scale, self._sizes))

        def scaled(x: float) -> float:
            try:
                return function(origin + scale * x, *given)[0] * (abs(scale) / size)
            except (ArithmeticError, ValueError):
                return self._scaled(np.array([x]), np.array([piece])).item()

        limits = self._low[piece], self._high[piece]
        total, error, _, *complaint = quad(scaled, *limits, epsabs=1e-10, epsrel=1e-10, limit=1000, full_output=True)
        is_divergent = complaint and "divergent" in complaint[0]
        return total if error <= _ACCEPTED * max(abs(total), 1) < np.inf and not is_divergent else np.nan


@cache
def _gauss(count: int) -> tuple[Array, Array]:
    """Points between 0 and 1, and their weights."""
    points, weights = np.polynomial.legendre.leggauss(count)
    return (points + 1) / 2, weights / 2


def _gauss_in_an_angle(count: int) -> tuple[Array, Array]:
    angles, weights = np.multiply(_gauss(count), np.pi / 2)
    return np.sin(angles) ** 2, weights * np.sin(2 * angles)
