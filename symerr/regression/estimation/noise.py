"""What the data's uncertainties mean for a fit: what is each row's own, and what they share."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array
from symerr.first_order.chain_rule import jacobian
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.moments import covariance_matrix, norms, row_covariance, sizes_of
from symerr.graph.maps import Selection
from symerr.graph.walk import ancestry, sources_of
from symerr.inputs.notation import is_exact
from symerr.propagation.weighting import Parts, parts_of, shared_at, shared_factor, steadier_variances
from symerr.quantities.quantity import Quantity
from symerr.regression.model.data import Snapshot
from symerr.regression.solvers.problem import Problem
from symerr.sampling.uncertainty import beyond_first_order

_BESIDE = 4  # rows on each side


class Noise(NamedTuple):
    """The parts of the uncertainty of a problem's points, by position."""

    points: list[Quantity]  # empty if all are exact
    own: dict[int, Jacobian]
    shared: dict[int, Jacobian]


def noise_of(data: Snapshot) -> Noise:
    if all([is_exact(each) for part in data.parts or [data] for each in part.given.values()]):
        return Noise([], {}, {})
    return noise_in(data.quantities)


def noise_in(points: list[Quantity]) -> Noise:
    noise = Noise(points, {}, {})
    for position, point in enumerate(noise.points):
        if whole := jacobian(point):
            own, shared = parts_of(point) if point.shape else (Jacobian(1), whole)
            if own and (np.count_nonzero(point.u) if not shared else np.count_nonzero(sizes_of(own))):
                noise.own[position] = own
            if shared and np.count_nonzero(sizes_of(shared)):
                noise.shared[position] = shared
    return noise


def own_us(noise: Noise, position: int) -> Array:
    point = noise.points[position]
    if position not in noise.shared:
        return np.asarray(point.u)
    return np.hypot(norms(noise.own[position]), beyond_first_order(point))


def shared_us(noise: Noise) -> Array | float:
    left = len(noise.points) - 1
    return norms(noise.shared[left]) if left in noise.shared else 0.0


def steadier(noise: Noise, us: Array) -> Array | None:
    """Variances to weight by, if the left side's own rest on too few readings to be trusted for that."""
    own = noise.own[len(noise.points) - 1]
    if all([source.dof == np.inf for source in own.sources()]):
        return None
    found = steadier_variances(us * us, own)
    return None if np.allclose(found, us * us, rtol=1e-12, atol=0) else found


def from_neighbours(data: Snapshot, noise: Noise, us: Array) -> Array | None:
    """Variances to weight by, if the left side is made of several counts, as N - B is. A row's own follows its chance
    values, and would bias the fit, so those of the rows beside it stand in, as far as that bias would matter.
    """
    sources = sources_of(ancestry(noise.points[-1:]))
    if not (counts := [each.value for each in sources if each.distribution == "counts" and np.ndim(each.value)]):
        return None
    keys = [data.points[at] for at in (*data.curve.predictors[:1], *data.curve.codes)]
    order, window = np.lexsort(keys) if keys else np.arange(us.size), np.r_[np.ones(_BESIDE), 0, np.ones(_BESIDE)]
    totals, sizes = (np.convolve(each, window)[_BESIDE:-_BESIDE] for each in (us[order] ** 2, np.ones(us.size)))
    beside = np.empty(us.size)
    beside[order] = totals / np.maximum(sizes, 1) + 0.1 * np.min(us[us > 0]) ** 2
    with np.errstate(divide="ignore"):  # in standard errors, the bias is about the root of Σ 1/N
        trust = 1 / (1 + 10 * sum([np.nansum(1 / each) for each in counts]))
    return (us * us) ** trust * beside ** (1 - trust)


def own_covariances(noise: Noise, known: Mapping[int, Array], independent: bool, with_left: bool) -> Array | None:
    """Of the points at each of these positions with each: row by row, or a full matrix. None if there are none."""
    if not known:
        return None
    rows, left = noise.points[-1].size, len(noise.points) - 1
    parts, us, count = [noise.own[position] for position in known], list(known.values()), len(known)
    if with_left and left not in known:
        parts, us, count = [*parts, Jacobian(rows)], [*us, np.zeros(rows)], count + 1
    if independent:
        found = np.array(
            [[np.broadcast_to(0.0 if a is b else row_covariance(a, b), rows) for b in parts] for a in parts]
        )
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
