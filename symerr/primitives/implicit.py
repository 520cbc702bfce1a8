"""Results that are defined by an equation. A fit's parameters are the root of its score equation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from symerr.algebra.constructs import effort
from symerr.algebra.derivatives import is_linear, jacobian
from symerr.algebra.program import Program
from symerr.arrays import Array, Numbers, Shape
from symerr.graph.maps import Change, Dense, LinearMap, Product, Selection, at
from symerr.graph.primitive import Expansion, Primitive, require
from symerr.kernels.careful import repaired_outputs
from symerr.primitives.weights import SharedWeights, Weights, unwhitened, whitened
from symerr.units.unit import PLAIN, Unit

_MOST_STEPS, _ROWS_TO_JUDGE = 60, 2000
_SETTLED = 1e-4  # a step this small beside the first ends a trial's search
_DEARER = 16  # a pass through an integral or a differential equation
_PASSES_IN_A_TRIAL = 40  # over the rows, for each parameter


@dataclass(eq=False)
class Projection(LinearMap):
    """From a fit's residuals to its parameters, along the columns of their factor. It is formed only when used."""

    keeps_digits = True

    model: Program
    inputs: tuple[Numbers, ...]  # the parameters, then the variables
    factor: Array
    weights: Weights
    rows: int
    _matrix: Array | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        self.shape = len(self.factor), self.rows

    @property
    def matrix(self) -> Array:
        if self._matrix is None:
            _, *slopes = repaired_outputs(jacobian(self.model, tuple(range(self.shape[0]))), self.inputs, (self.rows,))
            basis = whitened(self.factor.T @ np.array(slopes), self.weights)
            # It is orthonormal but for rounding, which an ill-conditioned fit has magnified.
            basis = np.linalg.inv(np.linalg.cholesky(basis @ basis.T)) @ basis
            self._matrix = unwhitened(basis, self.weights)
        return self._matrix

    def dot(self, columns: Array) -> Array:
        return self.matrix @ columns

    def transposed_dot(self, columns: Array) -> Array:
        return self.matrix.T @ columns

    def with_entries(self, change: Change) -> LinearMap:
        return Dense(change(self.matrix))

    def weighted_gram(self, variances: Numbers) -> Array | None:
        if self.weights is not None and not (isinstance(self.weights, np.ndarray) and self.weights.ndim == 1):
            return None
        scales = np.ravel(variances if self.weights is None else variances * self.weights**2)
        return scales[0] * np.eye(self.shape[0]) if np.ptp(scales) <= 1e-14 * scales[0] else None


@dataclass(eq=False)
class LeastSquares(Primitive):
    """The parameters of a model. Its arguments are the model's variables, and then the left side.

    The derivative is Gauss and Newton's, which gives the usual standard errors. Each trial is fitted afresh.
    """

    kind = "least_squares"

    model: Program  # of the parameters, and then the variables
    solution: Array
    rows: int
    weights: Weights
    factor: Array  # factor·factorᵀ is the inverse of JᵀJ, weighted
    wider: Array | None = None  # a factor of the parameters' covariance, where that one understates it
    bounds: Array | None = None  # (2, parameters)
    # With errors in variables: which arguments are moved onto the curve, their covariances, and where they went.
    moved: tuple[int, ...] = ()
    covariances: Array | None = None  # (moved, moved, rows), or (moved, moved, rows, rows)
    shifts: Array | None = None  # (moved, rows)
    unit: Unit = PLAIN
    name: str | None = None
    _projection: Projection | None = None

    def __post_init__(self) -> None:
        self.work = self.rows * len(self.solution) * (1 if self.is_linear_in((True,)) else _PASSES_IN_A_TRIAL)
        self.work *= _DEARER if effort(self.model) else 1

    def is_linear_in(self, varying: tuple[bool, ...]) -> bool:
        count = len(self.solution)
        by = [*range(count), *(count + position for position, moves in enumerate(varying[:-1]) if moves)]
        return self.bounds is None and not self.moved and is_linear(self.model, by)

    def _linearised(self, parameters: Sequence[Numbers], points: Sequence[Numbers], by: Sequence[int]) -> list[Array]:
        """The residual, and its slope by each of these points."""
        count, last = len(self.solution), len(points) - 1
        program = jacobian(self.model, tuple([count + position for position in by if position != last]))
        value, *found = repaired_outputs(program, [*parameters, *points[:-1]], np.shape(points[-1]))
        slopes = iter(found)
        return [points[-1] - value, *(np.ones(value.shape) if each == last else -next(slopes) for each in by)]

    def expansion(self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> Expansion:
        points, parameters, rows = list(args), np.ravel(value).tolist(), self.rows
        for position, shift in zip(self.moved, () if self.shifts is None else self.shifts):
            points[position] = points[position] + shift
        projection = Projection(self.model, (*parameters, *points[:-1]), self.factor, self.weights, rows)
        gain = Product(Dense(self.factor if self.wider is None else self.wider), projection)
        slopes: list[LinearMap | None] = [*[None] * (len(args) - 1), gain]
        if by := [position for position, radius in enumerate(radii[:-1]) if radius is not None]:
            for position, slope in zip(by, self._linearised(parameters, points, by)[1:]):
                size = np.size(args[position])
                picks = None if size == rows else np.zeros(rows, dtype=np.intp)
                slopes[position] = Product(gain, Selection((rows, size), slope, picks))
        # Standard errors are first order by definition, so a fit's own curvature counts only against its intervals.
        radius, weights = radii[-1], 1.0 if self.weights is None else self.weights
        if (
            radius is None
            or by
            or self.bounds is not None
            or isinstance(weights, SharedWeights)
            or np.ndim(weights) > 1
        ):
            return Expansion(slopes, remainder=np.nan, scatter=0.0)
        return Expansion(slopes, np.nan, 0.0, apart=lambda: (self._bend(args[:-1], radius, weights), 0.0))

    def _bend(self, variables: Sequence[Numbers], radius: Numbers, weights: Numbers) -> Array:
        """How far the model's curvature can move each parameter, judged on rows spread evenly through the data."""
        count, rows = len(self.solution), np.arange(0, self.rows, -(-self.rows // _ROWS_TO_JUDGE))
        weights = at(weights, rows)
        scatter = np.sqrt(np.mean(np.square(weights * at(radius, rows))))
        moves = scatter * np.hstack([self.factor, -self.factor, np.zeros((count, 1))])
        inputs = [*(self.solution[:, None] + moves)[:, :, None], *(at(variable, rows) for variable in variables)]
        (curves,) = repaired_outputs(self.model, inputs, (moves.shape[1], rows.size))
        bends = weights * (curves[:count] + curves[count:-1] - 2 * curves[-1])
        size = np.linalg.norm(bends, axis=1).sum() * np.sqrt(self.rows / rows.size)
        return size * np.linalg.norm(self.factor, axis=1)

    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> Array:
        """Gauss–Newton steps from the solution, for all trials at once. A step that does harm is halved.

        A trial whose minimum lies at infinity ends far out on the way there, and so counts in that tail.
        """
        count = max([arg.shape[-1] for arg in args])
        if count > 1 and all([arg.shape[-1] == 1 for arg in args[:-1]]) and self.is_linear_in((True,)):
            if self._projection is None:  # one step is exact, and the same in every trial
                inputs = (*self.solution, *(centre[..., 0] for centre in centres[:-1]))
                self._projection = Projection(self.model, inputs, self.factor, self.weights, self.rows)
            return self.solution[:, None] + self.factor @ self._projection.dot(args[-1] - centres[-1])
        points = [np.broadcast_to(arg, (*arg.shape[:-1], count)).T.reshape(count, -1) for arg in args]
        found, active = np.full((count, len(self.solution)), np.nan), np.arange(count)
        here, step = np.tile(self.solution, (count, 1)), np.zeros(found.shape)
        shifts, best = np.zeros((count, len(self.moved), self.rows)), np.full(count, np.inf)
        for attempt in range(_MOST_STEPS):
            misfit, proposed, moves = self._step(here + step, points, shifts)
            is_better = misfit <= best * (1.1 if self.moved else 1 + 1e-9)
            here[is_better] += step[is_better]
            best[is_better], shifts[is_better] = misfit[is_better], moves[is_better]
            step = np.where(is_better[:, None], self._within_bounds(here, proposed @ self.factor.T), step / 2)
            size = np.where(is_better, abs(proposed).max(axis=1), np.inf)
            if attempt == 0:
                enough = _SETTLED * size + 1e-12 * np.sqrt(misfit)
            is_done = (size <= enough) | ~(abs(step) > 1e-15 * abs(here)).any(axis=1)
            found[active] = np.where(np.isfinite(best)[:, None], here + step * is_done[:, None], np.nan)
            if is_done.all():
                break
            if is_done.any():
                active, here, step, shifts, best, enough = (
                    x[~is_done] for x in (active, here, step, shifts, best, enough)
                )
                points = [each[~is_done] for each in points]
        return found.T

    def _within_bounds(self, here: Array, step: Array) -> Array:
        """A step stops short at the first bound that it meets."""
        if self.bounds is None:
            return step
        allowed = np.clip(here + step, *self.bounds) - here
        share = np.where(allowed == 0, 1.0, allowed / step).min(axis=1, keepdims=True)
        return np.clip(here + step * share * (1 + 1e-12), *self.bounds) - here

    def _step(self, here: Array, points: list[Array], shifts: Array) -> tuple[Array, Array, Array]:
        """For each trial: χ², the step along the columns of the factor, and the points' new shifts."""
        parameters, moved, weights = list(here.T[:, :, None]), list(points), self.weights
        for position, shift in zip(self.moved, shifts.swapaxes(0, 1)):
            moved[position] = points[position] + shift
        program = jacobian(self.model, tuple(range(len(parameters))))
        value, *by_parameters = repaired_outputs(program, [*parameters, *moved[:-1]], points[-1].shape)
        design, residual, scales = np.stack(by_parameters, axis=1), moved[-1] - value, np.ones((1, 1))
        if self.covariances is not None:
            slopes = np.stack(self._linearised(parameters, moved, self.moved)[1:], axis=1)
            residual = residual - (slopes * shifts).sum(axis=1)
            if self.covariances.ndim == 3 and not isinstance(weights, SharedWeights):
                scales, weights = np.einsum("tia,ija,tja->ta", slopes, self.covariances, slopes) ** -0.5, None
        basis = whitened(self.factor.T @ design * scales[:, None], weights)
        residual = whitened(residual * scales, weights)
        step = self._solved(basis @ basis.swapaxes(1, 2), (basis @ residual[:, :, None])[..., 0], here)
        if self.covariances is not None:
            force = slopes * (unwhitened(residual - (step[:, None] @ basis)[:, 0], weights) * scales)[:, None]
            shifts = -np.einsum(
                "ija,tja->tia" if self.covariances.ndim == 3 else "ijab,tjb->tia", self.covariances, force
            )
        return np.einsum("ij,ij->i", residual, residual), step, shifts

    def _solved(self, normal: Array, pull: Array, here: Array) -> Array:
        """A parameter that is pressed against its bound is held there by a stiff spring."""
        if self.bounds is not None:
            outwards = pull @ np.linalg.inv(self.factor)
            is_held = ((here <= self.bounds[0]) & (outwards < 0)) | ((here >= self.bounds[1]) & (outwards > 0))
            directions = self.factor / np.linalg.norm(self.factor, axis=1, keepdims=True)
            normal = normal + 1e10 * (directions.T * is_held[:, None]) @ directions
        ridge = (1e-14 * normal.trace(axis1=1, axis2=2) + 1e-300)[:, None, None] * np.eye(len(self.factor))
        return np.linalg.solve(
            np.nan_to_num(normal + ridge) + np.isnan(ridge) * np.eye(len(self.factor)), pull[..., None]
        )[..., 0]

    def saved(self) -> dict[str, Any]:
        weights, bounds = (
            self.weights,
            None if self.bounds is None else np.where(np.isinf(self.bounds), np.nan, self.bounds),
        )
        shared = (
            vars(weights)
            if isinstance(weights, SharedWeights)
            else {"own": weights, "directions": None, "shrinking": None}
        )
        plain = {
            name: getattr(self, name) for name in ("model", "solution", "factor", "wider", "covariances", "shifts")
        }
        return plain | shared | {"bounds": bounds, "moved": np.array(self.moved, dtype=np.intp)}

    @classmethod
    def restored(cls, saved: Mapping[str, Any], shape: Shape, shapes: Sequence[Shape]) -> Self:
        (count,), (rows,), moved = shape, shapes[-1], tuple(saved["moved"].astype(int).tolist())
        rank, pairs = np.size(saved["shrinking"]), (len(moved), len(moved), rows)
        allowed: dict[str, list[Shape]] = {
            "solution": [shape],
            "factor": [(count, count)],
            "wider": [(), (count, count)],
            "bounds": [(), (2, count)],
        }
        allowed |= {"own": [(), (rows,), (rows, rows)], "directions": [(), (rows, rank)]}
        allowed |= {"covariances": [pairs, (*pairs, rows)] if moved else [()], "shifts": [pairs[1:] if moved else ()]}
        for name, forms in allowed.items():
            require(
                np.shape(saved[name]) in forms and not isinstance(saved[name], float), f"{name} has the wrong shape"
            )
        require(set(shapes) <= {(), (rows,)} and set(moved) <= set(range(len(shapes))), "sizes differ")
        require(saved["model"].arity == count + len(shapes) - 1, "the model has the wrong inputs")
        weights, bounds = saved["own"], saved["bounds"]
        if saved["directions"] is not None:
            weights = SharedWeights(weights, saved["directions"], saved["shrinking"])
        if bounds is not None:
            bounds = np.where(np.isnan(bounds), [[-np.inf], [np.inf]], bounds)
        fitted = saved["model"], saved["solution"], rows, weights, saved["factor"], saved["wider"], bounds
        return cls(*fitted, moved, saved["covariances"], saved["shifts"])
