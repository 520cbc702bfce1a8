"""The least-squares problem that a solver sees: for given parameters, the weighted [Jacobian | residual]."""

import math
from collections.abc import Sequence

import numpy as np

from symerr.algebra.derivatives import jacobian
from symerr.algebra.program import Program
from symerr.arrays import Array, Index, Numbers
from symerr.kernels.careful import careful_outputs
from symerr.kernels.operations import interpret
from symerr.regression.data import Snapshot
from symerr.regression.triangles import triangle, triangle_over_rows

_RIDGE = 1e-12  # a combination of rows that has no uncertainty becomes, in effect, a constraint
_MOST_ADJUSTMENTS = 100


def whitened(columns: Array, weights: Array | None) -> Array:
    """`weights` are None, 1/u for each row, or the matrix that makes correlated rows independent."""
    return columns if weights is None else columns * weights if weights.ndim == 1 else columns @ weights.T


def weights_of(covariance: Array) -> Array:
    """From the rows' variances, or their covariance matrix."""
    if covariance.ndim == 1:
        return 1 / np.sqrt(covariance)
    from scipy.linalg import solve_triangular

    variances = np.diag(covariance)
    ridge = _RIDGE * np.where(variances > 0, variances, variances.max())
    try:
        lower = np.linalg.cholesky(covariance + np.diag(ridge))
    except np.linalg.LinAlgError:
        return np.full(covariance.shape, np.nan)
    return solve_triangular(lower, np.eye(len(lower)), lower=True, check_finite=False)


class Problem:
    """Parameters of None stand for a linear model's design matrix, which needs none."""

    def __init__(self, data: Snapshot, weights: Array | None = None) -> None:
        self.data, self.model, self.weights = data, data.model, weights
        # The right side's variables, and then the left side.
        self.points = [*[np.asarray(data.given[name]._value) for name in data.model.variables], data.target]
        self.rows = len(data.target)

    def subset(self, rows: Index | list[int]) -> "Problem":
        """A quicker problem with nearly the same solution, on some rows taken as independent."""
        part = Problem(self.data, None if self.weights is None or self.weights.ndim > 1 else self.weights[rows])
        part.points, part.rows = [each[rows] if each.ndim else each for each in self.points], len(rows)
        return part

    def at(self, parameters: Array) -> "Problem":
        """The problem with fixed points and weights that this one is at these parameters."""
        return self

    def program_and_inputs(self, parameters: Array | None) -> tuple[Program, list[Array]]:
        if parameters is None:
            return self.model.design, self.points
        return self.model.jacobian, [*map(np.asarray, parameters), *self.points]

    def columns(self, parameters: Array | None) -> Array:
        """[Jacobian | residual] in full and unweighted, column by column."""
        program, inputs = self.program_and_inputs(parameters)
        matrix = np.array([np.broadcast_to(output, self.rows) for output in interpret(program, inputs)])
        if (failed := ~np.isfinite(matrix).all(axis=0)).any():  # exp(x)/(1 + exp(x)) is fine at 800
            repaired = careful_outputs(program, [each[failed] if each.ndim else each for each in inputs])
            matrix[:, failed] = np.broadcast_arrays(*repaired, failed[failed])[:-1]
        return matrix

    def triangle(self, parameters: Array | None) -> Array:
        if self.weights is None or self.weights.ndim == 1:
            found = triangle_over_rows(*self.program_and_inputs(parameters), self.rows, self.weights)
            if math.isfinite(found.item(-1)):
                return found
        with np.errstate(all="ignore"):
            return triangle(whitened(self.columns(parameters), self.weights))

    def slopes(self, parameters: Array, by: Sequence[int]) -> list[Numbers]:
        """The residual, and then its derivative by each of these points."""
        count, last = len(parameters), len(self.points) - 1
        variables = tuple(count + position for position in by if position != last)
        value, *found = interpret(jacobian(self.model.right.program, variables), [*parameters, *self.points[:-1]])
        each = iter(found)
        return [self.points[-1] - value, *(1.0 if position == last else -next(each) for position in by)]

    def refuse_rows_outside_domain(self, parameters: Array | None) -> None:
        for row in np.flatnonzero(np.isnan(self.columns(parameters)).any(axis=0))[:1]:
            raise self.data.outside_domain(*self.program_and_inputs(parameters), row)


class ErrorsInVariables(Problem):
    """Uncertain x too: each point is moved to its likeliest place on the curve (the Gauss–Helmert model).

    `covariances[i][j]` is that of the points at `uncertain[i]` and `uncertain[j]`: row by row, or a full matrix.
    """

    def __init__(self, data: Snapshot, weights: Array | None, uncertain: list[int], covariances: Array) -> None:
        super().__init__(data, weights)
        self._uncertain, self._covariances = uncertain, covariances
        self._scales = np.sqrt([covariances[at, at].max() for at in range(len(uncertain))])

    def own_variances(self, position: int) -> Array:
        """Of the points at this position, row by row."""
        if position not in self._uncertain:
            return np.zeros(self.rows)
        own = self._covariances[(self._uncertain.index(position),) * 2]
        return own if own.ndim == 1 else own.diagonal()

    def noise_share(self) -> float:
        """The largest share of a right-side column's variance that its own uncertainty accounts for."""
        shares = [0.0]
        for position in self._uncertain:
            if position < len(self.points) - 1:
                noise = float(np.mean(self.own_variances(position)))
                shares.append(noise / max(noise, float(self.points[position].var())))
        return max(shares)

    def at(self, parameters: Array) -> Problem:
        moved, full = Problem(self.data), self._covariances.ndim == 4
        shifts = np.zeros((len(self._uncertain), self.rows))
        with np.errstate(all="ignore"):
            for attempt in range(_MOST_ADJUSTMENTS):
                residual, *found = moved.slopes(parameters, self._uncertain)
                slopes = np.array([np.broadcast_to(slope, self.rows) for slope in found])
                misfit = residual - (slopes * shifts).sum(axis=0)
                pulls = np.einsum("ijab,jb->iab" if full else "ija,ja->ia", self._covariances, slopes)
                moved.weights = weights_of(np.einsum("ia,iab->ab" if full else "ia,ia->a", slopes, pulls))
                force = whitened(whitened(misfit, moved.weights), moved.weights.T)
                change = -(pulls @ force if full else pulls * force) - shifts
                if not np.abs(change).max(axis=1) @ (1 / self._scales) > 1e-11:
                    break
                shifts += change if attempt < 8 else change / 2  # halving calms a point that swings about a bend
                for position, shift in zip(self._uncertain, shifts):
                    moved.points[position] = self.points[position] + shift
        moved.points[-1] = moved.points[-1] + (misfit - residual)  # so that its residual is the whole misfit
        return moved

    def triangle(self, parameters: Array | None) -> Array:
        assert parameters is not None  # the points move with the parameters, so there is no design matrix
        return self.at(parameters).triangle(parameters)
