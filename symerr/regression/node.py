"""A fit as a node of the graph, so that its parameters are functions of its rows."""

import hashlib
from dataclasses import dataclass

import numpy as np

from symerr.algebra.derivatives import jacobian
from symerr.arrays import Array, Index, Numbers
from symerr.graph.sources import Group, Source, key_for, new_source
from symerr.graph.walk import rebuilt
from symerr.kernels.operations import interpret
from symerr.primitives.elementwise import Operation
from symerr.primitives.implicit import LeastSquares
from symerr.primitives.linear import Gather
from symerr.quantities.operations import elementary, take
from symerr.quantities.quantity import Quantity, operand
from symerr.regression.descent import Bounds
from symerr.regression.linear import Solution
from symerr.regression.model import FitModel
from symerr.regression.noise import Noise, points_of
from symerr.regression.problem import ErrorsInVariables, Problem
from symerr.units.unit import PLAIN


@dataclass
class FitNode:
    """Calling it gives the node, which is made only then: most fits are asked just for their standard errors."""

    problem: Problem
    solution: Solution
    bounds: Bounds | None
    noise: Noise
    scatter: tuple[float, float] | None  # s and its dof, if the residuals supply the rows' u or a factor on it
    _node: Quantity | None = None

    def __call__(self) -> Quantity:
        if self._node is None:
            scatter = None
            if self.scatter:
                s, dof = self.scatter
                scatter = new_source(0.0, s, dof=dof, pool=pool_for(self.problem.model, s, dof))
            self._node = _node(self.problem, self.solution, self.bounds, self.noise, scatter)
        return self._node


def pool_for(model: FitModel, s: float, dof: float) -> int:
    """It is known by what it is, so that the same fit made twice rests on one estimate of the scatter."""
    return key_for("pool", s, dof, model.equation.left_text)


def _node(
    problem: Problem, solution: Solution, bounds: Bounds | None, noise: Noise, scatter: Source | None
) -> Quantity:
    points, model, at_solution = noise.points or points_of(problem.data), problem.model, problem.at(solution.values)
    if scatter and noise.own:
        points = _rescaled(points, noise, scatter)
    elif scatter:
        points = [*points[:-1], _scattered(points[-1], scatter, [problem.data.given[n] for n in model.predictors])]
    limits = None if bounds is None or np.isinf(bounds).all() else np.array(bounds)
    origin = LeastSquares(
        model.right.program, solution.values, problem.rows, at_solution.weights, solution.factor, solution.wider, limits
    )
    if isinstance(problem, ErrorsInVariables):
        origin.moved, origin.covariances = tuple(problem.uncertain), problem.covariances
        origin.shifts = np.array([at_solution.points[at] - problem.points[at] for at in problem.uncertain])
    return Quantity.made(solution.values.copy(), origin, tuple(points))


def _rescaled(points: list[Quantity], noise: Noise, scatter: Source) -> list[Quantity]:
    own = {source for part in noise.own.values() for source in part.sources()}

    def rescaled(node: Quantity) -> Quantity | None:
        if not isinstance(source := node.origin, Source) or source not in own:
            return None
        changes = {"u": source.u * scatter.u, "dof": scatter.dof, "pool": scatter.pool, "distribution": "normal"}
        return Quantity.of(source.twin(key_for(int(source), scatter.pool or 0), **changes))

    return rebuilt(points, rescaled)


def _scattered(left: Quantity, scatter: Source, predictors: list[Quantity]) -> Quantity:
    """The left side with the errors that its scatter shows. They belong to the rows of the column that it comes from,
    so every fit of that column has the same ones, each at its own size.
    """
    column, rows, signs = column_beneath(left, predictors)
    name = column.name or ""
    key = key_for("scatter", name, hashlib.sha256(np.ascontiguousarray(column.value).data).digest())
    source = scatter.replaced(
        key_for(key, scatter.pool or 0),
        value=np.broadcast_to(0.0, column.shape),
        name=f"{name} (scatter)".lstrip(),
        unit=left.origin.unit.as_difference(),
        group=Group(np.ones((1, 1)), key),
    )
    errors = Quantity.of(source) if rows is None else take(Quantity.of(source), rows)
    if np.any(signs < 0):
        errors = Quantity.made(errors.value, elementary("mul", (PLAIN, PLAIN)), (errors, operand(signs)))
    return Quantity.made(left.value, elementary("add", (PLAIN, PLAIN)), (left, errors))


def column_beneath(node: Quantity, predictors: list[Quantity]) -> tuple[Quantity, Index | None, Numbers]:
    """The column of which these rows are a part or a function, which rows they are, and whether each rises with it."""
    rows: Index | None = None
    signs: Numbers = 1.0
    while True:
        origin, args = node.origin, node.arguments
        if isinstance(origin, Gather) and np.bincount(picks := np.ravel(origin.rows)).max(initial=0) < 2:
            node, rows = args[0], picks if rows is None else picks[rows]
            continue
        columns = [at for at, arg in enumerate(args) if arg.shape]
        columns = [at for at in columns if all(args[at] is not each for each in predictors)] or columns
        if not isinstance(origin, Operation) or len(columns) != 1:
            return node, rows, signs
        _, slope = interpret(jacobian(origin.program, tuple(columns)), [np.asarray(arg.value) for arg in args])
        falls: Array = np.broadcast_to(np.where(slope < 0, -1.0, 1.0), node.shape).ravel()
        node, signs = args[columns[0]], signs * (falls if rows is None else falls[rows])
