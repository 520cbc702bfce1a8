"""A problem in its nonlinear parameters alone, with the linear ones always at their best (Kaufman, 1975)."""

import numpy as np

from symerr.algebra.program import Program
from symerr.arrays import Array, Index, Numbers
from symerr.kernels.batched import descend_together, grams_of, solved, triangles_of
from symerr.kernels.operations import interpret
from symerr.primitives.weights import own_weights
from symerr.regression.solvers.descent import Bounds, Point, descend, only
from symerr.regression.solvers.problem import Problem

_AT_ONCE = 32_000  # cells of a column, few enough to stay in cache
_OF_EACH_LABEL = 8


def some_rows(problem: Problem, count: int) -> Problem:
    return problem.subset(sample_of(problem, count))


def sample_of(problem: Problem, count: int) -> Index:
    """Rows from all over the data, with the highest, the lowest and some of each label.

    They are drawn, as a stride could alias a wave.
    """
    if problem.rows <= count:
        return np.arange(problem.rows)
    generator, target = np.random.default_rng(0), problem.points[-1]
    drawn = ((np.arange(count) + generator.random(count)) * (problem.rows / count)).astype(int)
    chosen = [drawn, np.array([target.argmin(), target.argmax()])]
    for codes in map(problem.points.__getitem__, problem.curve.codes):
        order = np.argsort(codes, kind="stable")
        _, starts, sizes = np.unique(codes[order], return_index=True, return_counts=True)
        chosen.append(order[(starts + np.linspace(0, 1, _OF_EACH_LABEL)[:, None] * (sizes - 1)).astype(int).ravel()])
    rows = np.sort(np.concatenate(chosen))  # np.unique takes as long here as the warm-up itself
    return rows[np.diff(rows, prepend=-1) > 0]


class Projection:
    """Candidates are arrays of (candidates, nonlinear parameters)."""

    def __init__(self, problem: Problem, bounds: Bounds) -> None:
        self.problem, self.bounds = problem, bounds
        self.linear, self.others = problem.curve.linear_parameters, problem.curve.other_parameters
        self._weights = own_weights(problem.weights)
        self._points = list(problem.points)
        for position in problem.curve.singular_at_zero:  # near enough for a start, and no power of it overflows
            column = self._points[position]
            least = 1e-14 * abs(column).max()
            self._points[position] = np.where(abs(column) < least, np.copysign(least, column), column)

    def completed(self, others: Array) -> Array:
        values = np.zeros(len(self.bounds.low))
        values[self.others] = others
        if self.linear and np.isfinite(found := only(self.problem.triangle(values), self.linear)).all():
            sizes = np.abs(found[:, :-1]).max(axis=0).clip(1e-300)
            values[self.linear] = np.linalg.lstsq(found[:, :-1] / sizes, found[:, -1])[0] / sizes
        return values

    def triangle(self, others: Array) -> Array:
        skipped = len(self.linear)
        return only(self.problem.triangle(self.completed(others)), self.linear + self.others)[skipped:, skipped:]

    def descend(self, others: Array, most_steps: int, enough: float = 1e-7) -> Point:
        found = descend(self.triangle, others, self.bounds.of(self.others), most_steps, enough)
        values = np.clip(self.completed(found.values), *self.bounds)
        return Point(values, self.problem.triangle(values))

    def _columns(self, program: Program, others: Array, linear: Array | None = None) -> Array:
        """Its weighted outputs, each as (candidates, rows), from parameters with the candidates along the last axis."""
        values: list[Numbers] = [np.float64(0)] * len(self.bounds.low)
        for position, row in (*zip(self.others, others), *zip(self.linear, () if linear is None else linear)):
            values[position] = row[:, None]
        columns = np.empty((len(program.outputs), others.shape[1], self.problem.rows))
        for column, output in zip(columns, interpret(program, [*values, *self._points][: program.arity])):
            column[:] = output
        return columns if self._weights is None or program is self.problem.curve.phases else columns * self._weights

    def _best_linear(self, others: Array) -> tuple[Array, Array]:
        """The linear parameters, and the residuals that they leave."""
        columns = self._columns(self.problem.curve.linear_part, others)
        sizes = np.abs(columns[:-1]).max(axis=2, keepdims=True, initial=1e-300)
        columns[:-1] /= sizes
        columns[:-1][np.abs(columns[:-1]) < 1e-30] = 0  # subnormal numbers are a hundred times as slow
        upper = triangles_of(grams_of(columns), 1e-13)
        linear = solved(upper[:-1, :-1], upper[:-1, -1])
        return linear / sizes[..., 0], columns[-1] - np.einsum("kb,kbr->br", linear, columns[:-1])

    def misfits(self, candidates: Array) -> Array:
        """The sum of the absolute residuals of each."""
        batches = np.array_split(candidates, 1 + len(candidates) * self.problem.rows // _AT_ONCE)
        scores = np.concatenate([np.abs(self._best_linear(batch.T)[1]).sum(axis=1) for batch in batches])
        return np.where(self._are_aliased(candidates), np.inf, np.fmin(scores, np.inf))

    def _are_aliased(self, candidates: Array) -> Array:
        """A wave too fast for the rows to follow can pass through them as well as the true one."""
        if not self.problem.curve.phases.outputs:
            return np.zeros(len(candidates), dtype=bool)
        phases = self._columns(self.problem.curve.phases, candidates.T)
        is_fast = np.ptp(phases, axis=2) > np.pi * len(self.problem.data.target)
        return np.asarray((is_fast | (np.abs(phases[..., 0]) > 1e7)).any(axis=0))

    def descend_together(self, candidates: Array, most_steps: int, enough: float = 1e-3) -> tuple[Array, Array]:
        """Where each leads, and its misfit there."""
        skipped, order = len(self.linear), [*self.linear, *self.others, -1]

        def grams(others: Array, which: Index) -> Array:
            columns = self._columns(self.problem.curve.jacobian, others, self._best_linear(others)[0])
            upper = triangles_of(grams_of(columns)[np.ix_(order, order)])[skipped:, skipped:]
            return np.asarray(np.einsum("kib,kjb->ijb", upper, upper) + 0 * columns[-1].sum(axis=1))

        limits = self.bounds.of(self.others)
        bounds = np.array(limits) if limits.are_set else None
        found = descend_together(grams, candidates.T, bounds, most_steps=most_steps, enough=enough)
        misfits = np.fmin(np.linalg.norm(self._best_linear(found.values)[1], axis=1), np.inf)
        return found.values.T, np.where(self._are_aliased(found.values.T), np.inf, misfits)

    def pattern(self, others: Array) -> float:
        """How alike neighbouring residuals are, in standard deviations of what chance gives."""
        residuals = self._best_linear(others[:, None])[1][0]
        if (
            np.abs(residuals).max()
            <= 1e-9 * np.abs(self._points[-1] * (1 if self._weights is None else self._weights)).max()
        ):
            return 0.0
        curve = self.problem.curve
        keys = [self._points[at] for at in (*curve.predictors[:1], *curve.codes)]
        ordered = residuals[np.lexsort(keys)] if keys else residuals
        ordered = ordered - ordered.mean()  # first weights from observed counts leave an offset, which is no pattern
        likeness = ordered[1:] @ ordered[:-1] / (ordered @ ordered) + len(self.bounds.low) / ordered.size
        return float(likeness * np.sqrt(ordered.size))
