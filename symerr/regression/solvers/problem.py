"""The least-squares problem that a solver sees: for given parameters, the weighted [Jacobian | residual]."""

from collections.abc import Sequence

import numpy as np

from symerr.algebra.derivatives import jacobian
from symerr.algebra.program import Program
from symerr.arrays import Array, Index, Numbers
from symerr.kernels.careful import repaired_outputs
from symerr.primitives.weights import Weights, own_weights, weights_of, whitened
from symerr.regression.model.data import Snapshot
from symerr.regression.solvers.triangles import Triangle, triangle, triangles_over_rows

_NO_PARAMETERS = np.empty(0)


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

    @np.errstate(all="ignore")
    def triangle(self, parameters: Array | None) -> Array:
        if parameters is None:
            return self._triangles(self.curve.design)(_NO_PARAMETERS)
        return self.triangles()(parameters)

    def triangles(self) -> Triangle:
        """`triangle`, prepared for the many steps of one solver, which must turn off NumPy's warnings."""
        return self._triangles(self.curve.jacobian)

    def _triangles(self, program: Program) -> Triangle:
        def carefully(parameters: Array) -> Array:
            columns = np.array(repaired_outputs(program, [*map(np.asarray, parameters), *self.points], (self.rows,)))
            return triangle(whitened(columns, self.weights))

        if not (self.weights is None or (isinstance(self.weights, np.ndarray) and self.weights.ndim == 1)):
            return carefully
        return triangles_over_rows(program, self.points, self.rows, self.weights, carefully)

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
