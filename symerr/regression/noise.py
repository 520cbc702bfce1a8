"""What the data's uncertainties mean for a fit: the per-row part weights it, and the shared part passes through it."""

from typing import NamedTuple

import numpy as np

from symerr.errors import SymerrError
from symerr.inputs.notation import is_exact
from symerr.kernels.operations import Numbers
from symerr.propagation.covariance import are_rows_independent, full_matrix, split_shared
from symerr.quantities.chain_rule import sensitivity
from symerr.quantities.moments import norm, row_covariance
from symerr.quantities.operations import apply
from symerr.quantities.quantity import Quantity
from symerr.quantities.sensitivity import Sensitivity
from symerr.regression.data import Snapshot
from symerr.regression.problem import ErrorsInVariables, Problem, weights_of, whitened


class Noise(NamedTuple):
    """Sensitivities by position among a problem's points."""

    statistical: dict[int, Sensitivity]
    systematic: dict[int, Sensitivity]


def noise_of(data: Snapshot) -> Noise:
    noise, model = Noise({}, {}), data.model
    if all([is_exact(each) for each in data.given.values()]):
        return noise
    left = [data.given[name] for name in model.left_names]
    points = [
        *(data.given[name] for name in model.variables),
        apply(Quantity, model.left, left) if model.is_transformed else left[0],
    ]
    for position, point in enumerate(points):
        parts = split_shared(point) if point.shape else (Sensitivity(), sensitivity(point))
        for found, part in zip(noise, parts):
            if (part.shared or part.per_row) and np.count_nonzero(norm(part)):
                found[position] = part
    return noise


def weighted_problem(data: Snapshot, statistical: dict[int, Sensitivity]) -> Problem:
    if not statistical:
        return Problem(data)
    rows, parts, left = len(data.target), list(statistical.values()), len(data.model.variables)
    us = {position: norm(part) * np.ones(rows) for position, part in statistical.items()}
    if list(us) == [left] and us[left].all() and are_rows_independent(parts[0]):
        return Problem(data, 1 / us[left])
    together = Sensitivity()
    for part in parts:
        together.add(part.mapped(np.abs), 1.0)
    independent = are_rows_independent(together)
    for row in np.flatnonzero(sum(us.values()) == 0)[: int(independent)]:
        hint = "give every row an uncertainty, or none"
        raise SymerrError(
            f"{data.place(row)}, has no uncertainty, while other rows have", data.model.equation.span, hint
        )
    weights = 1 / us[left] if left in us and us[left].all() else None
    if independent:
        covariances = np.array([[np.broadcast_to(row_covariance(a, b), rows) for b in parts] for a in parts])
    else:
        matrix = full_matrix(parts, [rows] * len(parts))
        covariances = matrix.reshape(len(parts), rows, len(parts), rows).transpose(0, 2, 1, 3)
    if list(statistical) == [left]:
        return Problem(data, weights_of(covariances[0, 0]))
    return ErrorsInVariables(data, weights, list(statistical), covariances)


def carried_through(
    problem: Problem, values: Numbers, factor: Numbers, systematic: dict[int, Sensitivity]
) -> list[Sensitivity]:
    """Each parameter's sensitivity to the shared sources. `factor`·`factor`ᵀ is the inverse of JᵀJ, weighted."""
    weighted = whitened(problem.columns(values)[:-1], problem.weights)
    gains = whitened(factor @ (factor.T @ weighted), None if problem.weights is None else problem.weights.T)
    slopes = problem.slopes(values, list(systematic))[1:]
    found = [Sensitivity() for _ in values]
    for total, gain in zip(found, gains):
        for part, slope in zip(systematic.values(), slopes):
            total.add(part.reduced(problem.rows, gain * slope, None, 1), 1.0)
    return found
