"""What the data's uncertainties mean for a fit: the covariance that weights its rows."""

from typing import NamedTuple

import numpy as np

from symerr.arrays import Array
from symerr.errors import SymerrError
from symerr.first_order.chain_rule import jacobian
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.moments import are_rows_independent, covariance_matrix, norms, row_covariance, sizes_of
from symerr.graph.maps import Selection
from symerr.inputs.notation import is_exact
from symerr.primitives.weights import weights_of
from symerr.propagation.weighting import Parts, parts_of, shared_at, shared_factor
from symerr.quantities.operations import apply
from symerr.quantities.quantity import Quantity
from symerr.regression.data import Snapshot
from symerr.regression.problem import ErrorsInVariables, Problem
from symerr.sampling.uncertainty import beyond_first_order


class Noise(NamedTuple):
    """The parts of the uncertainty of a problem's points, by position."""

    points: list[Quantity]  # empty if all are exact
    own: dict[int, Jacobian]
    shared: dict[int, Jacobian]


def points_of(data: Snapshot) -> list[Quantity]:
    """The right side's variables, and then the left side."""
    model = data.model
    left = [data.given[name] for name in model.left_names]
    target = apply(Quantity, model.left, left) if model.is_transformed else left[0]
    return [*(data.given[name] for name in model.variables), target]


def noise_of(data: Snapshot) -> Noise:
    if all([is_exact(each) for each in data.given.values()]):
        return Noise([], {}, {})
    noise = Noise(points_of(data), {}, {})
    for position, point in enumerate(noise.points):
        if whole := jacobian(point):
            own, shared = parts_of(point) if point.shape else (Jacobian(1), whole)
            if own and (np.count_nonzero(point.u) if not shared else np.count_nonzero(sizes_of(own))):
                noise.own[position] = own
            if shared and np.count_nonzero(sizes_of(shared)):
                noise.shared[position] = shared
    return noise


def weighted_problem(data: Snapshot, noise: Noise) -> Problem:
    """Weighted by the rows' own uncertainties. Only if a row has none does it also take in what they share."""
    if not noise.own:
        return Problem(data)
    rows, parts, left = len(data.target), list(noise.own.values()), len(data.model.variables)
    us = {position: _own_us(noise, position) for position in noise.own}
    independent, is_left_only = are_rows_independent(*parts), list(us) == [left]
    weights = 1 / us[left] if left in us and us[left].all() else None
    if is_left_only and independent and weights is not None:
        return Problem(data, weights)
    for row in np.flatnonzero(sum(us.values()) + _shared_us(noise) == 0)[: int(independent)]:
        message = f"{data.place(row)}, has no uncertainty, while other rows have"
        raise SymerrError(message, data.model.equation.span, "give every row an uncertainty, or none")
    covariances = _covariances(parts, list(us.values()), independent)
    shared = None
    if left in noise.shared and not sum(us.values(), np.zeros(rows)).all():
        shared = shared_factor(noise.shared[left], sum(us.values(), np.zeros(rows)))
    if is_left_only:
        return Problem(data, weights_of(covariances[0, 0], shared), covariances[0, 0])
    return ErrorsInVariables(data, weights, list(us), covariances, shared)


def _own_us(noise: Noise, position: int) -> Array:
    point = noise.points[position]
    if position not in noise.shared:
        return np.asarray(point.u)
    return np.hypot(norms(noise.own[position]), beyond_first_order(point))


def _shared_us(noise: Noise) -> Array | float:
    left = len(noise.points) - 1
    return norms(noise.shared[left]) if left in noise.shared else 0.0


def _covariances(parts: list[Jacobian], us: list[Array], independent: bool) -> Array:
    """Of each part with each: row by row, or a full matrix."""
    count, rows = len(parts), parts[0].rows
    if independent:
        found = np.array([[np.broadcast_to(row_covariance(a, b), rows) for b in parts] for a in parts])
        found[range(count), range(count)] = np.square(us)
        return found
    matrix = covariance_matrix(Jacobian.stacked(parts))
    np.fill_diagonal(matrix, np.maximum(matrix.diagonal(), np.square(us).ravel()))
    return matrix.reshape(count, rows, count, rows).transpose(0, 2, 1, 3)


def shared_variables(problem: Problem, noise: Noise, parameters: Array) -> Array:
    """U, with U·Uᵀ the covariance that the shared sources give to the residuals, taken on the fitted curve."""
    moved = problem.at(parameters)
    residual, *slopes = moved.slopes(parameters, list(noise.shared))
    fitted, parts = [*moved.points[:-1], moved.points[-1] - residual], []
    for (position, shared), slope in zip(noise.shared.items(), slopes):
        point, own = noise.points[position], noise.own.get(position, Jacobian(shared.rows))
        picks = None if point.shape else np.zeros(problem.rows, dtype=np.intp)
        step = Selection((problem.rows, shared.rows), slope * np.ones(problem.rows), picks)
        parts.append((step, shared_at(point, Parts(own, shared), fitted[position])))
    return shared_factor(Jacobian.total(problem.rows, parts), np.ones(1))
