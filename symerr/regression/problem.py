"""The least-squares problem that a solver sees: for given parameters, the weighted [Jacobian | residual]."""

import math
from collections.abc import Sequence

import numpy as np

from symerr.algebra.derivatives import is_linear, jacobian
from symerr.algebra.program import Program
from symerr.arrays import Array, Index, Numbers
from symerr.kernels.careful import repaired_outputs
from symerr.kernels.operations import interpret
from symerr.primitives.weights import Weights, own_weights, unwhitened, weights_of, whitened
from symerr.regression.data import Snapshot
from symerr.regression.triangles import triangle, triangle_over_rows

_MOST_ADJUSTMENTS = 100
_PLACES_TRIED = 33


class Problem:
    """Parameters of None stand for a linear model's design matrix, which needs none."""

    def __init__(self, data: Snapshot, weights: Weights = None, covariance: Array | None = None) -> None:
        self.data, self.model, self.curve, self.weights = data, data.model, data.curve, weights
        self._covariance = covariance  # the rows' own, unless the weights are just 1/u
        self.points = list(data.points)
        self.rows = len(data.target)

    def subset(self, rows: Index | list[int]) -> "Problem":
        """A quicker problem with nearly the same solution, on some rows taken as independent."""
        weights = own_weights(self.weights)
        part = Problem(self.data, None if weights is None or weights.ndim > 1 else weights[rows])
        part.points, part.rows = [each[rows] if each.ndim else each for each in self.points], len(rows)
        return part

    def sharing(self, shared: Array) -> "Problem":
        """The problem in which shared·sharedᵀ adds to the rows' own covariance."""
        own = self._covariance if self._covariance is not None else np.asarray(own_weights(self.weights)) ** -2
        return Problem(self.data, weights_of(own, shared), own)

    def at(self, parameters: Array) -> "Problem":
        """The problem with fixed points and weights that this one is at these parameters."""
        return self

    def program_and_inputs(self, parameters: Array | None) -> tuple[Program, list[Array]]:
        if parameters is None:
            return self.curve.design, self.points
        return self.curve.jacobian, [*map(np.asarray, parameters), *self.points]

    def columns(self, parameters: Array | None) -> Array:
        """[Jacobian | residual] in full and unweighted, column by column."""
        return np.array(repaired_outputs(*self.program_and_inputs(parameters), (self.rows,)))

    def triangle(self, parameters: Array | None) -> Array:
        if self.weights is None or (isinstance(self.weights, np.ndarray) and self.weights.ndim == 1):
            found = triangle_over_rows(*self.program_and_inputs(parameters), self.rows, self.weights)
            if math.isfinite(found.item(-1)):
                return found
        with np.errstate(all="ignore"):
            return triangle(whitened(self.columns(parameters), self.weights))

    def slopes(self, parameters: Array, by: Sequence[int]) -> list[Numbers]:
        """The residual, and then its derivative by each of these points."""
        count, last = len(parameters), len(self.points) - 1
        variables = tuple(count + position for position in by if position != last)
        program = jacobian(self.curve.program, variables)
        value, *found = repaired_outputs(program, [*parameters, *self.points[:-1]], (self.rows,))
        each = iter(found)
        return [self.points[-1] - value, *(1.0 if position == last else -next(each) for position in by)]

    def refuse_rows_outside_domain(self, parameters: Array | None) -> None:
        for row in np.flatnonzero(np.isnan(self.columns(parameters)).any(axis=0))[:1]:
            raise self.data.outside_domain(*self.program_and_inputs(parameters), row)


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
        return own if own.ndim == 1 else own.diagonal()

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
        shifts, left, count = np.zeros((len(self.uncertain), self.rows)), len(self.points) - 1, len(parameters)
        of_left, inputs = self.own_variances(left), [*parameters, *self.points[:-1]]
        for shift, position in zip(shifts, self.uncertain):
            if position == left or is_linear(self.curve.program, [count + position]):
                continue
            program, own = jacobian(self.curve.program, (count + position,)), self.own_variances(position)

            def near(
                offset: Array, reach: Numbers, at: int = position, program: Program = program, own: Array = own
            ) -> tuple[Array, Array]:
                """The likeliest place on the tangent, within reach of this offset, and its χ²."""
                value, slope = interpret(
                    program, [*inputs[: count + at], self.points[at] + offset, *inputs[count + at + 1 :]]
                )
                miss, total = self.points[-1] - value, of_left + slope * slope * own
                step = np.clip((slope * own * miss - of_left * offset) / total, -reach, reach)
                floor = of_left + 1e-6 * (total - of_left)
                return offset + step, np.fmin((offset + step) ** 2 / own + (miss - slope * step) ** 2 / floor, np.inf)

            # No place can be likelier than staying put if the move alone costs more.
            best = near(shift, 0.0)[1]
            cell = np.sqrt(np.fmin(best, 100) * own) / (_PLACES_TRIED // 2)
            for place in np.arange(_PLACES_TRIED) - _PLACES_TRIED // 2:
                found, cost = near(place * cell, cell)
                np.copyto(shift, found, where=cost < best)
                best = np.minimum(best, cost)
        return shifts

    def at(self, parameters: Array) -> Problem:
        moved, full = Problem(self.data), self.covariances.ndim == 4
        with np.errstate(all="ignore"):
            shifts = self._likeliest_places(parameters)
            for position, shift in zip(self.uncertain, shifts):
                moved.points[position] = self.points[position] + shift
            share, before = np.ones(self.rows), np.zeros(shifts.shape)
            for _ in range(_MOST_ADJUSTMENTS):
                residual, *found = moved.slopes(parameters, self.uncertain)
                slopes = np.array([np.broadcast_to(slope, self.rows) for slope in found])
                misfit = residual - (slopes * shifts).sum(axis=0)
                pulls = np.einsum("ijab,jb->iab" if full else "ija,ja->ia", self.covariances, slopes)
                moved.weights = weights_of(np.einsum("ia,iab->ab" if full else "ia,ia->a", slopes, pulls), self._shared)
                force = unwhitened(whitened(misfit, moved.weights), moved.weights)
                change = -(pulls @ force if full else pulls * force) - shifts
                if not np.abs(change).max(axis=1) @ (1 / self._scales) > 1e-11:
                    break
                # A point that swings about a bend, or creeps along one, takes the step that a secant gives.
                now = (change / self._scales[:, None])[: len(shifts) - (self.uncertain[-1] == len(self.points) - 1)]
                ratio = np.nan_to_num((now * before[: len(now)]).sum(axis=0) / np.square(before).sum(axis=0))
                share, before = np.minimum(share / np.clip(1 - ratio, 0.5, 10), 4), now
                shifts += share * change
                for position, shift in zip(self.uncertain, shifts):
                    moved.points[position] = self.points[position] + shift
        moved.points[-1] = moved.points[-1] + (misfit - residual)  # so that its residual is the whole misfit
        return moved

    def triangle(self, parameters: Array | None) -> Array:
        assert parameters is not None  # the points move with the parameters, so there is no design matrix
        return self.at(parameters).triangle(parameters)
