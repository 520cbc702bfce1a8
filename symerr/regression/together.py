"""Groups of independent rows, all stepped at once."""

from collections.abc import Callable

import numpy as np

from symerr.arrays import Array, Index, Mask
from symerr.graph.sources import Batches, key_for, new_source
from symerr.kernels.batched import descend_together, solved, triangles_of
from symerr.kernels.careful import repaired_outputs
from symerr.primitives.grouped_fit import GroupedLeastSquares
from symerr.primitives.scores import Segments
from symerr.primitives.weights import own_weights
from symerr.quantities.operations import take
from symerr.quantities.quantity import Quantity
from symerr.regression.estimation.description import described
from symerr.regression.estimation.laws import BINOMIAL, OF_EVENTS, RELATIVE
from symerr.regression.estimation.weighting import Weighting
from symerr.regression.fit import Fit
from symerr.regression.grouped import GroupFigures
from symerr.regression.model.curve import ALMOST_ZERO
from symerr.regression.model.labels import Label
from symerr.regression.model.row_errors import errors_for, with_errors
from symerr.regression.results.node import assumed_points
from symerr.regression.solvers.descent import Bounds
from symerr.regression.solvers.mirrors import are_in_order, mirrors
from symerr.regression.solvers.nonlinear import off_any_kink

_STEPS, _ENOUGH = 60, 1e-5
_APART = 1e-9  # the least share of a column's square that those before it must leave; with less, digits are lost
_LEAST_SQUARE = 1e-270  # below it, squares underflow
_LEADERS = 3  # groups that are searched alone, to give the others their starts
_PATTERN, _POOR = 2.5, 2.5  # standard deviations; times the usual scatter


class Together:
    """The groups along the last axis of its arrays are those that have rows. `alone` fits one by the usual route."""

    def __init__(
        self,
        weighting: Weighting,
        sizes: Index,
        start: dict[int, float],
        bounds: Bounds,
        alone: Callable[[int], Fit | None],
    ) -> None:
        self._weighting, self._all_sizes, self._bounds, self._alone = weighting, sizes, bounds, alone
        self._problem, self._curve, law = weighting.problem(None), weighting.data.curve, weighting.laws[0]
        self._law = law if law and law.follows_curve else None
        self._groups, count = np.flatnonzero(sizes), len(self._curve.parameters)
        self._sizes = sizes[self._groups]
        self._starts = np.cumsum(self._sizes) - self._sizes
        first = weighting.first_problem()
        self._first = Segments(self._curve.program, first.points, self._sizes, own_weights(first.weights), None)
        self._last = self._law and Segments(self._curve.program, self._problem.points, self._sizes, None, self._law.law)
        self._values = np.full((count, self._groups.size), np.nan)
        self._factors = np.full((count, count, self._groups.size), np.nan)
        self._misfits, self._first_misfits = np.full(self._groups.size, np.nan), np.full(self._groups.size, np.inf)
        with np.errstate(all="ignore"):
            self._solve(start)

    def _solve(self, start: dict[int, float]) -> None:
        count, others = len(self._values), self._curve.other_parameters
        is_open = self._sizes >= count + (not self._weighting.is_known)
        is_searched, leader = not set(others) <= set(start), None
        if not is_searched:
            self._descend_from(
                off_any_kink(self._curve, np.array([start.get(at, 0.0) for at in range(count)])),
                is_open,
                len(start) < count,
            )
        tried = np.zeros(is_open.size, dtype=bool)
        for attempt in range(_LEADERS * len(others) if is_searched else 0):
            waiting = np.flatnonzero(is_open & ~tried & (self._are_in_doubt(leader) | (attempt < len(others))))
            if not waiting.size:
                break
            tried[group := waiting[waiting.size // 2]] = True
            if fit := self._alone(self._groups[group]):
                leader = leader or fit
                self._descend_from(fit.solution.values, is_open, True)
        for group in np.flatnonzero(self._are_in_doubt(leader) | tried | ~is_open).tolist():
            self._keep(group, self._alone(self._groups[group]))
        for group in np.flatnonzero(~self._all_sizes.astype(bool)).tolist():
            self._alone(group)

    def _keep(self, group: int, fit: Fit | None) -> None:
        found = (fit.solution.values, fit.solution.factor, fit.solution.misfit) if fit else (np.nan,) * 3
        self._values[:, group], self._factors[..., group], self._misfits[group] = found

    def _descend_from(self, values: Array, is_open: Mask, with_own_linear: bool) -> None:
        """Each group keeps what it finds, if that is better than what it has."""
        everyone, linear = np.arange(is_open.size), self._curve.linear_parameters
        start, limits = np.repeat(values[:, None], is_open.size, axis=1), self._limits
        if with_own_linear and linear:
            upper = triangles_of(self._first(start, everyone)[np.ix_([*linear, -1], [*linear, -1])])
            start[linear] += solved(upper[:-1, :-1], upper[:-1, -1])
            start = np.clip(start, *np.array(self._bounds)[:, :, None])
        found = descend_together(self._first, start, limits, most_steps=_STEPS, enough=1e-2 if self._last else _ENOUGH)
        first_misfits = found.grams[-1, -1]
        if self._last:
            found = descend_together(
                self._last, found.values, limits, most_steps=_STEPS, enough=_ENOUGH, weights_move=True
            )
        upper, count = triangles_of(found.grams, 0.0), len(start)
        is_clear = (np.diagonal(upper)[:, :-1] ** 2 > _APART * np.diagonal(found.grams)[:, :-1]).all(axis=1)
        is_clear &= (np.diagonal(found.grams) > _LEAST_SQUARE).all(axis=1)
        is_kept = is_open & found.settled & is_clear & (first_misfits < self._first_misfits * (1 - 1e-3))
        factors = solved(upper[:-1, :-1], np.repeat(np.eye(count)[:, :, None], is_open.size, axis=2))
        misfits = upper[-1, -1] if limits is None else np.sqrt(found.grams[-1, -1])
        new = found.values, factors, misfits, first_misfits
        for kept, each in zip((self._values, self._factors, self._misfits, self._first_misfits), new):
            np.copyto(kept, each, where=is_kept)

    @property
    def _limits(self) -> Array | None:
        return np.array(self._bounds) if self._bounds.are_set else None

    def fitted(self, points: list[Array] | None = None) -> Array:
        inputs = [*np.repeat(self._values, self._sizes, axis=1), *(points or self._problem.points)[:-1]]
        return repaired_outputs(self._curve.program, inputs, (self._problem.rows,))[0]

    def _in_any_row(self, marks: Mask) -> Mask:
        return np.logical_or.reduceat(marks, self._starts)

    def _are_in_doubt(self, leader: Fit | None) -> Mask:
        """Whether the usual route might refuse what a group has found, or find something else."""
        doubts, law, points = np.isnan(self._misfits), self._law, self._problem.points
        if law and law.kind == RELATIVE:
            doubts |= self._in_any_row(~(law.law.variances(self.fitted()) > 0))
        elif law and law.kind in OF_EVENTS:
            expected = law.counted(self.fitted())
            rarer = np.minimum(expected, 1 - expected) * law.trials if law.kind == BINOMIAL else expected
            doubts |= self._in_any_row(rarer < 0.01)
        if self._curve.singular_at_zero:
            further = [np.where(abs(each) == ALMOST_ZERO, each * ALMOST_ZERO**-0.4, each) for each in points]
            doubts |= self._in_any_row(~(abs(self.fitted(further) - self.fitted()) <= 1e-6 * np.ptp(points[-1])))
        return np.asarray(doubts | self._are_unlike(leader) | self._show_a_pattern() if leader else doubts)

    def _are_unlike(self, leader: Fit) -> Mask:
        """Whether they might be at another mirror solution than the one that the leader chose."""
        own, others, values = leader.solution.values, self._curve.other_parameters, self._values
        unlike = ((values[others] < 0) != (own[others, None] < 0)).any(axis=0)
        for twin in mirrors(leader.at_solution, own, self._bounds):
            if twin.swap:
                errors = np.linalg.norm(leader.solution.factor, axis=1)
                order = are_in_order(self._problem, twin.swap, values, np.linalg.norm(self._factors, axis=1))
                unlike |= order != are_in_order(self._problem, twin.swap, own, errors)
        return np.asarray(
            unlike | bool(self._curve.phases.outputs or self._curve.has_kinks)
        )  # these have minima side by side

    def _show_a_pattern(self) -> Mask:
        weights, count = self._problem.weights, len(self._values)
        residuals = (self._problem.points[-1] - self.fitted()) * (1.0 if weights is None else weights)
        keys = [self._problem.points[at] for at in self._curve.predictors[:1]]
        residuals = residuals[np.lexsort([*keys, np.repeat(self._starts, self._sizes)])]
        products = residuals * np.roll(residuals, 1)
        products[self._starts] = 0
        likeness = np.add.reduceat(products, self._starts) / np.add.reduceat(residuals**2, self._starts)
        pattern = (likeness + count / self._sizes) * np.sqrt(self._sizes)
        scatter = self._misfits / np.sqrt(self._sizes - count)
        usual = np.quantile(scatter[np.isfinite(scatter)], 0.25) if np.isfinite(scatter).any() else 0.0
        return np.asarray((pattern > _PATTERN) | ((pattern > 0.5) & (scatter > _POOR * usual)))

    @property
    def _scatters(self) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(self._misfits / np.sqrt(self._sizes - len(self._values)))

    def figures(self, labels: list[Label]) -> GroupFigures:
        errors = np.hypot.reduce(self._factors, axis=1, initial=0.0) * (
            1.0 if self._weighting.is_known else self._scatters
        )
        found = np.full((2 * len(errors) + 1, len(labels)), np.nan)
        found[:, self._groups] = np.vstack([self._values, errors, self._scatters])
        values, errors = np.split(found[:-1], 2)
        return GroupFigures(
            labels,
            self._curve.parameters,
            values,
            errors,
            self._all_sizes,
            found[-1],
            {},
            0,
            described(self._weighting),
        )

    def node(self) -> Quantity:
        """(parameters, groups), of the groups that were fitted."""
        weighting, is_fitted = self._weighting, np.isfinite(self._misfits)
        rows, variances = np.flatnonzero(np.repeat(is_fitted, self._sizes)), weighting.variances(None)
        variances = np.ones(self._problem.rows) if variances is None else variances
        if self._law:
            variances[rows] = self._law.law.variances(self.fitted())[rows]
        points = assumed_points(weighting, variances, [None], None)
        if not weighting.is_known:
            points = [*points[:-1], with_errors(points[-1], self._errors(np.sqrt(variances)))]
        if rows.size < self._problem.rows:
            points = [take(each, rows) if each.shape else each for each in points]
        values, law = self._values[:, is_fitted], self._law.law.of_rows(rows) if self._law else None
        fitted = values, self._sizes[is_fitted], variances[rows] ** -0.5, self._factors[..., is_fitted]
        return Quantity.made(
            values.copy(), GroupedLeastSquares(self._curve.program, *fitted, self._limits, law), tuple(points)
        )

    def _errors(self, sizes: Array) -> Quantity:
        """Each group's rest on its own estimate of the scatter."""
        data, scatters = self._weighting.data, np.nan_to_num(self._scatters)
        dofs = np.maximum(self._sizes - len(self._values), 1).astype(float)
        like = new_source(
            0.0, 1.0, dof=float(dofs.min()), row_pool=key_for("pools", scatters.tobytes(), dofs.tobytes())
        )
        groups = np.repeat(np.arange(self._sizes.size), self._sizes)
        return errors_for(data.quantities[-1], data.predictors, like, sizes * scatters[groups], Batches(groups, dofs))
