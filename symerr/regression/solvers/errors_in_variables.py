"""A problem whose predictors are uncertain too."""

import numpy as np

from symerr.algebra.derivatives import is_linear, jacobian
from symerr.arrays import Array, Numbers
from symerr.kernels.operations import interpret
from symerr.primitives.weights import own_weights, unwhitened, weights_of, whitened
from symerr.regression.model.data import Snapshot
from symerr.regression.solvers.problem import Problem
from symerr.regression.solvers.triangles import Triangle

_MOST_ADJUSTMENTS = 200
_PLACES_TRIED = 33


class ErrorsInVariables(Problem):
    """Uncertain x too: each point is moved to its likeliest place on the curve (the Gauss–Helmert model).

    `covariances[i][j]` is that of the points at `uncertain[i]` and `uncertain[j]`: row by row, or a full matrix.
    """

    def __init__(
        self, data: Snapshot, weights: Array | None, uncertain: list[int], covariances: Array, shared: Array | None
    ) -> None:
        super().__init__(data, weights)
        self.uncertain, self.covariances, self._shared = uncertain, covariances, shared
        self._scales = np.sqrt([covariances[at, at].max() or np.inf for at in range(len(uncertain))])

    def sharing(self, shared: Array) -> Problem:
        return ErrorsInVariables(self.data, own_weights(self.weights), self.uncertain, self.covariances, shared)

    def own_variances(self, position: int) -> Array:
        """Of the points at this position, row by row."""
        if position not in self.uncertain:
            return np.zeros(self.rows)
        own = self.covariances[(self.uncertain.index(position),) * 2]
        return np.asarray(own if own.ndim == 1 else own.diagonal())

    def likeliest_left(self, parameters: Array) -> Array:
        """The left side of each of its independent rows, less its own part of the misfit."""
        moved, own = self.at(parameters), self.own_variances(len(self.points) - 1)
        share = own * np.square(np.asarray(own_weights(moved.weights)))
        return np.asarray(self.points[-1] - share * moved.columns(parameters)[-1])

    def noise_share(self) -> float:
        """The largest share of a right-side column's variance that its own uncertainty accounts for."""
        shares = [0.0]
        for position in self.uncertain:
            if position < len(self.points) - 1:
                noise = float(np.mean(self.own_variances(position)))
                shares.append(noise / max(noise, float(self.points[position].var())))
        return max(shares)

    def _likeliest_places(self, parameters: Array) -> Array:
        """Shifts to begin with. A curve that bends may pass a point several times, so each predictor is scanned."""
        shifts, left = np.zeros((len(self.uncertain), self.rows)), len(self.points) - 1
        for shift, position in zip(shifts, self.uncertain):
            if position == left or is_linear(self.curve.program, [len(parameters) + position]):
                continue
            # No place can be likelier than staying put if the move alone costs more.
            best = self._on_the_tangent(parameters, position, shift, 0.0)[1]
            cell = np.sqrt(np.fmin(best, 100) * self.own_variances(position)) / (_PLACES_TRIED // 2)
            for place in np.arange(_PLACES_TRIED) - _PLACES_TRIED // 2:
                found, cost = self._on_the_tangent(parameters, position, place * cell, cell)
                np.copyto(shift, found, where=cost < best)
                best = np.minimum(best, cost)
        return shifts

    def _on_the_tangent(self, parameters: Array, position: int, offset: Array, reach: Numbers) -> tuple[Array, Array]:
        """The likeliest shift of one predictor within reach of this offset, and its χ²."""
        inputs, at = [*parameters, *self.points[:-1]], len(parameters) + position
        inputs[at] = inputs[at] + offset
        value, slope = interpret(jacobian(self.curve.program, (at,)), inputs)
        own, of_left = self.own_variances(position), self.own_variances(len(self.points) - 1)
        miss, of_right = self.points[-1] - value, slope * slope * own
        step = np.clip((slope * own * miss - of_left * offset) / (of_left + of_right), -reach, reach)
        cost = (offset + step) ** 2 / own + (miss - slope * step) ** 2 / (of_left + 1e-6 * of_right)
        return offset + step, np.fmin(cost, np.inf)

    def at(self, parameters: Array) -> Problem:
        moved, full = Problem(self.data), self.covariances.ndim == 4
        with np.errstate(all="ignore"):
            shifts = self._likeliest_places(parameters)
            self._move(moved, shifts)
            stride, on_the_right = _Stride(self.rows), np.array(self.uncertain) < len(self.points) - 1
            is_straight = is_linear(
                self.curve.program, (len(parameters) + np.array(self.uncertain)[on_the_right]).tolist()
            )
            for to_go in reversed(range(_MOST_ADJUSTMENTS)):
                residual, *found = moved.slopes(parameters, self.uncertain)
                slopes = np.array([np.broadcast_to(slope, self.rows) for slope in found])
                misfit = residual - np.einsum("ia,ia->a", slopes, shifts)
                pulls = np.einsum("ijab,jb->iab" if full else "ija,ja->ia", self.covariances, slopes)
                moved.weights = weights_of(np.einsum("ia,iab->ab" if full else "ia,ia->a", slopes, pulls), self._shared)
                force = unwhitened(whitened(misfit, moved.weights), moved.weights)
                change = -(pulls @ force if full else pulls * force) - shifts
                if is_straight:  # the slopes do not change on the way, so one move is enough
                    self._move(moved, change)
                    residual = misfit + np.einsum("ia,ia->a", slopes, change)
                    break
                proposed = (change / self._scales[:, None])[on_the_right]  # the left side's shift changes no misfit
                if not (to_go and np.abs(proposed).max() > 1e-11):
                    break
                shifts += np.where(on_the_right[:, None], stride.share_of(proposed), 1.0) * change
                self._move(moved, shifts)
        moved.points[-1] = moved.points[-1] + (misfit - residual)  # so that its residual is the whole misfit
        return moved

    def _move(self, moved: Problem, shifts: Array) -> None:
        for position, shift in zip(self.uncertain, shifts):
            moved.points[position] = self.points[position] + shift

    def triangles(self) -> Triangle:
        return lambda parameters: self.at(parameters).triangle(parameters)


class _Stride:
    """How much of its proposed move each point takes.

    A point that swings about a bend, or creeps along one, takes what a secant gives. Once it has turned back, its
    place lies within its last move, so it goes at most half as far.
    """

    def __init__(self, rows: int) -> None:
        self._share, self._reach, self._moved = np.ones(rows), np.full(rows, np.inf), np.zeros(rows)
        self._before: Array | None = None

    def share_of(self, proposed: Array) -> Array:
        """`proposed` is (predictors, rows), in standard deviations."""
        size = np.linalg.norm(proposed, axis=0)
        if self._before is not None:
            ratio = np.nan_to_num((proposed * self._before).sum(axis=0) / np.square(self._before).sum(axis=0))
            self._reach = np.where(ratio < -0.5, self._moved / 2, 1.2 * self._reach)
            self._share = np.minimum(self._share / np.clip(1 - ratio, 0.5, 10), 4)
        self._share = np.fmin(self._share, self._reach / size)
        self._before, self._moved = proposed, self._share * size
        return np.asarray(self._share)
