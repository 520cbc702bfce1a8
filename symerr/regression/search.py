"""Starting values. The linear parameters are projected out, and the others are sought over every scale in the data."""

import numpy as np

from symerr.arrays import Array, Numbers
from symerr.kernels.operations import interpret
from symerr.kernels.solvers.rough import roughly
from symerr.primitives.weights import own_weights
from symerr.regression.descent import Bounds, Point, descend, only
from symerr.regression.problem import Problem

_ROWS = 160
_CANDIDATES = 1200
_ROUNDS = 5
_AT_ONCE = 200  # candidates, few enough to stay in cache
_FAR_WORSE = 2
_PARENTS = 30
_FINALISTS_EACH = 4  # for each nonlinear parameter


class Projection:
    """The problem in its nonlinear parameters alone, with the linear ones always at their best (Kaufman, 1975)."""

    def __init__(self, problem: Problem, bounds: Bounds) -> None:
        self.problem, self.bounds = problem, bounds
        self.linear = problem.model.linear_parameters
        self.others = [at for at in range(len(bounds.low)) if at not in self.linear]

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

    def misfits(self, candidates: Array) -> Array:
        """For many candidates at once, what the best linear parameters leave, by Gram–Schmidt."""
        problem = self.problem
        values: list[Numbers] = [np.float64(0)] * len(self.bounds.low)
        for position, column in zip(self.others, candidates.T):
            values[position] = column[:, None]
        own = own_weights(problem.weights)
        weights = np.ones((len(candidates), problem.rows)) * (1.0 if own is None else own)
        columns = [output * weights for output in interpret(problem.model.linear_part, [*values, *problem.points])]
        while len(columns) > 1:
            basis = columns.pop(0)
            basis /= np.abs(basis).max(axis=1, keepdims=True)
            basis[np.abs(basis) < 1e-30] = 0  # subnormal numbers are a hundred times as slow
            squares = np.einsum("ij,ij->i", basis, basis)
            for each in columns:
                each -= basis * (np.einsum("ij,ij->i", basis, each) / squares)[:, None]
        scores = np.fmin(np.abs(columns[0]).sum(axis=1), np.inf)
        for phase in interpret(problem.model.phases, [*values, *problem.points[:-1]]):
            # A wave too fast for the rows to follow can pass through them as well as the true one.
            phase = np.broadcast_to(phase, columns[0].shape)
            scores[(np.ptp(phase, axis=1) > np.pi * len(problem.data.target)) | (np.abs(phase[:, 0]) > 1e7)] = np.inf
        return scores


def some_rows(problem: Problem, count: int) -> Problem:
    """Rows from all over the data, with the highest and the lowest. They are drawn, as a stride could alias a wave."""
    if problem.rows <= count:
        return problem.subset(np.arange(problem.rows))
    drawn = (np.arange(count) + np.random.default_rng(0).random(count)) * (problem.rows / count)
    return problem.subset(np.append(drawn.astype(int), [problem.points[-1].argmin(), problem.points[-1].argmax()]))


def _pools(problem: Problem, rows_in_all: int) -> list[Array]:
    """Kinds of value that a parameter might take: a pure number, a place, a width, a rate, or anything at all."""
    target, ladder = problem.points[-1], np.geomspace(1e-3, 1e2, 41)
    signed = np.concatenate([ladder, -ladder[::2]])
    anything = np.geomspace(1e-36, 1e36, 217)
    pools = [np.array([0.25, 0.5, 1, 1.5, 2, 3, 4, 6, -0.5, -1, -2, -3]), signed, np.concatenate([anything, -anything])]
    height = np.abs(target).max() or 1.0
    pools.append(np.concatenate([signed[20:] * height, signed[20:] / height]))
    for column in problem.points[:-1]:
        if column.ndim and (span := np.ptp(column)):
            peaks = np.repeat(column[[target.argmax(), target.argmin()]], 8)
            beyond = np.concatenate([column.min() - span * ladder[12::3], column.max() + span * ladder[12::3]])
            places = np.concatenate([peaks, np.quantile(column, np.linspace(0, 1, 40)), beyond])
            pools += [
                places,
                places,
                -places,
                signed * span,
                signed * span,
                1 / (signed * span),
                signed / np.ptp(column) ** 2,
            ]
            pools.append(signed * np.abs(column).max())
            if problem.model.phases.outputs:
                cycles = np.arange(0.25, min(rows_in_all / 2, 150), 0.2) / span
                pools += [cycles, 2 * np.pi * cycles, 1 / cycles]
    return pools


def _valleys(candidates: Array, scores: Array) -> tuple[Array, Array]:
    """Of one parameter's values, those that beat their neighbours and are not far worse than the best."""
    order = np.unique(candidates, return_index=True)[1]
    ordered = np.pad(scores[order], 1, constant_values=np.inf)
    kept = order[ordered[1:-1] <= np.minimum(np.minimum(ordered[:-2], ordered[2:]), _FAR_WORSE * scores.min())]
    return candidates[kept], scores[kept]


@roughly()
def starts(problem: Problem, bounds: Bounds, given: dict[int, float]) -> list[Array]:
    """Promising starts, the best first. Each round keeps the best candidates, and redraws or nudges their values."""
    projection = Projection(some_rows(problem, _ROWS), bounds)
    others, generator = projection.others, np.random.default_rng(0)
    if not others:
        return [np.clip(projection.completed(np.empty(0)), *bounds)]
    pools, limits = _pools(projection.problem, problem.rows), bounds.of(others)
    everything = np.concatenate(pools)
    chances = np.concatenate([np.full(pool.size, 1 / (pool.size * len(pools))) for pool in pools])

    def drawn(count: int) -> Array:
        fresh = generator.choice(everything, (count, len(others)), p=chances)
        if len(others) == 1:
            fresh[: everything.size, 0] = everything[:count]
        within = limits.low + (limits.high - limits.low) * generator.random(fresh.shape)
        fresh = np.where((fresh == np.clip(fresh, *limits)) | ~np.isfinite(within), fresh, within)
        for column, position in enumerate(others):
            if position in given:
                fresh[:, column] = given[position]
        return fresh

    candidates = drawn(everything.size if len(others) == 1 else 2 * _CANDIDATES)
    best, scores = candidates[:0], np.empty(0)
    for _ in range(1 if len(others) == 1 else _ROUNDS + len(others)):
        candidates = np.clip(candidates, *limits)
        pooled = np.vstack([best, candidates])
        batches = np.array_split(candidates, 1 + len(candidates) // _AT_ONCE)
        scores = np.concatenate([scores, *map(projection.misfits, batches)])
        if len(others) == 1:
            pooled, scores = _valleys(pooled, scores)
        order = np.argsort(scores, kind="stable")
        # Candidates on one plateau score alike, and would crowd out the rest.
        order = order[np.concatenate([[True], np.diff(scores[order]) > 1e-3 * scores[order][:-1]])][:_PARENTS]
        best, scores = pooled[order], scores[order]
        parents = best[generator.integers(len(best), size=_CANDIDATES)]
        nudged = parents * np.exp(
            0.3 * generator.standard_normal(parents.shape) * (generator.random(parents.shape) < 0.2)
        )
        candidates = np.where(generator.random(parents.shape) < 1 / len(others), drawn(_CANDIDATES), nudged)
    closer = Projection(some_rows(problem, 10 * _ROWS), bounds)
    finalists = [closer.descend(candidate, 60, 3e-4) for candidate in best[: _FINALISTS_EACH * len(others)]]
    return [point.values for point in sorted(finalists, key=lambda point: point.misfit) if point.misfit < np.inf]
