"""Integrals, cut at their landmarks. SciPy's tanh-sinh rule takes all pieces at once, and QUADPACK what it leaves."""

from functools import cache

import numpy as np

from symerr.algebra.landmarks import landmarks
from symerr.algebra.program import Program
from symerr.arrays import Array, Index
from symerr.kernels.careful import repaired_outputs
from symerr.kernels.operations import stacked
from symerr.kernels.solvers.rough import ROUGH
from symerr.kernels.source import on_floats

_ROWS_AT_ONCE = 1024
_TOLERANCE = 1e-12
_ACCEPTED = 1e-8  # of QUADPACK's own estimate of its error
_SHARES = np.geomspace(1e-12, 0.4, 10)  # of a finite piece, from each end
_DISTANCES = np.geomspace(1e-40, 1e40, 81)  # along an infinite one
_EDGE = 1e-6  # nearer to a limit, rounding may spoil an integrand such as t/(exp(t) - 1)


def integrals(integrand: Program, limits: Array, parameters: Array) -> Array:
    rows = limits.shape[1]
    blocks = np.array_split(np.arange(rows), 1 + rows // _ROWS_AT_ONCE)
    return np.concatenate([_block(integrand, limits[:, block], parameters[:, block]) for block in blocks])


def _block(integrand: Program, limits: Array, parameters: Array) -> Array:
    low, high = np.sort(limits, axis=0)
    marks = stacked(landmarks(integrand, 1), list(parameters), low.shape)
    cuts = np.sort([low, *np.where(np.isfinite(marks), marks, low).clip(low, high), high], axis=0)
    piece, row = np.argwhere(cuts[1:] > cuts[:-1]).T
    parts = np.zeros(row.size)
    starts, ends = cuts[piece, row], cuts[piece + 1, row]
    for is_finite in (True, False):
        if (chosen := np.isfinite(ends - starts) == is_finite).any():
            parts[chosen] = _Pieces(integrand, starts[chosen], ends[chosen], parameters[:, row[chosen]]).totals()
    return np.where(limits[0] > limits[1], -1, 1) * np.bincount(row, parts, low.size)


class _Pieces:
    """All are finite, or all are infinite at one end. Each is taken in t = origin + scale·x, and scaled to about 1."""

    def __init__(self, integrand: Program, starts: Array, ends: Array, parameters: Array) -> None:
        self._integrand, self._parameters = integrand, parameters
        count, widths = starts.size, ends - starts
        self._all, self._is_finite = np.arange(count), bool(np.isfinite(widths[0]))
        if self._is_finite:
            self._origin, self._low, self._high = np.zeros(count), starts, ends
            distances = widths[:, None] * np.r_[_SHARES, -_SHARES]
            probes = np.where(distances > 0, starts[:, None], ends[:, None]) + distances
        else:
            self._origin = np.where(np.isfinite(starts), starts, ends)
            self._low, self._high = np.zeros(count), np.full(count, np.inf)
            distances = np.where(np.isfinite(starts), 1, -1)[:, None] * _DISTANCES
            probes = self._origin[:, None] + distances
        shares = np.nan_to_num(np.abs(self._heights(probes, self._all[:, None]) * distances), posinf=0)
        peaks = shares.argmax(axis=1)
        self._sizes = np.where(shares.any(axis=1), shares.max(axis=1), 1)
        self._scale = np.ones(count) if self._is_finite else distances[self._all, peaks]
        self._margins = _EDGE * (widths if self._is_finite else np.ones(count))
        self._undefined = (peaks == _DISTANCES.size - 1) & (not self._is_finite)

    def _heights(self, t: Array, piece: Index) -> Array:
        given = [t, *self._parameters[:, piece]]
        found = stacked(self._integrand, given)[0]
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

    def totals(self) -> Array:
        """Each rule takes what those before it left."""
        if ROUGH.get():
            totals = self._tanh_sinh(self._all, 2, 4, 1e-6)[0]
        else:
            totals, estimates = self._tanh_sinh(self._all, 4, 5)  # its estimate of its error needs so many points
            if self._is_finite and (left := self._left(totals)).size:
                totals[left] = self._with_roots_at_the_ends(left, estimates[left])
            if (left := self._left(totals)).size:
                totals[left] = self._tanh_sinh(left, 6, 8)[0]
            for piece in self._left(totals):
                totals[piece] = self._adaptive(piece)
        return np.where(self._undefined, np.nan, totals * self._sizes)

    def _left(self, totals: Array) -> Index:
        return np.flatnonzero(np.isnan(totals) & ~self._undefined)

    def _tanh_sinh(self, pieces: Index, first: int, last: int, tolerance: float = _TOLERANCE) -> tuple[Array, Array]:
        """The totals that settled, and the last estimates of all."""
        from scipy.integrate import tanhsinh

        limits, levels = (self._low[pieces], self._high[pieces]), {"minlevel": first, "maxlevel": last}
        found = tanhsinh(self._scaled, *limits, args=(pieces,), atol=tolerance, rtol=tolerance, **levels)
        return np.where(found.success, found.integral, np.nan), found.integral

    def _with_roots_at_the_ends(self, pieces: Index, estimates: Array) -> Array:
        """Beside the pole of 1/sqrt(b - t), rounding stops tanh-sinh at eight digits. In t = sin²θ there is no pole."""
        low, width = self._low[pieces, None], (self._high - self._low)[pieces, None]
        coarse, fine = (
            (width * self._scaled(low + width * shares, pieces[:, None])) @ weights
            for shares, weights in map(_gauss_in_an_angle, (24, 48))
        )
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
                return self._scaled(np.array([x]), np.array([piece]))[0]

        limits = self._low[piece], self._high[piece]
        total, error, _, *complaint = quad(scaled, *limits, epsabs=1e-10, epsrel=1e-10, limit=1000, full_output=True)
        is_divergent = complaint and "divergent" in complaint[0]
        return total if error <= _ACCEPTED * max(abs(total), 1) < np.inf and not is_divergent else np.nan


@cache
def _gauss_in_an_angle(count: int) -> tuple[Array, Array]:
    """Points between 0 and 1, and their weights."""
    points, weights = np.polynomial.legendre.leggauss(count)
    angles = (points + 1) * np.pi / 4
    return np.sin(angles) ** 2, weights * np.sin(2 * angles) * np.pi / 4
