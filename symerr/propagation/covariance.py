"""Covariances between results."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np

from symerr.arrays import Array
from symerr.errors import SymerrError
from symerr.first_order.chain_rule import first_order
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.moments import covariance_matrix, require_matrix_allowed, row_correlations
from symerr.graph.node import LINEAR
from symerr.inputs.given import as_quantity
from symerr.kernels.rows import common_shape
from symerr.quantities.arguments import is_complex
from symerr.quantities.complex import as_complex
from symerr.quantities.labels import aligned_labels
from symerr.quantities.operations import joined, take
from symerr.quantities.quantity import Quantity
from symerr.sampling.draws import Manner
from symerr.sampling.replay import Replay
from symerr.sampling.row_models import affordable
from symerr.sampling.uncertainty import is_beyond_first_order

_LEAST_TRIALS, _MOST_TRIALS, _CELLS_KEPT = 1024, 2**18, 2**24


def correlation(*quantities: object, by_row: bool = False) -> Array:
    """The correlation matrix, in which each row of an array counts as one quantity.

    With `by_row`, arrays of one shape give a matrix for each row instead. A complex quantity counts as its real
    part and then its imaginary part.

    >>> a, b = se.measured(1, 0.3), se.measured(2, 0.4)
    >>> se.correlation(a, a + b)
    array([[1. , 0.6],
           [0.6, 1. ]])
    """
    given = _real_parts(quantities)
    if not given:
        raise SymerrError("give at least one quantity")
    return _by_row(given) if by_row else _of_all_rows(given)


def covariance(*quantities: object, by_row: bool = False) -> Array:
    """The covariance matrix, laid out as for `correlation`.

    >>> a, b = se.measured(1, 0.3), se.measured(2, 0.4)
    >>> se.covariance(a, a + b)
    array([[0.09, 0.09],
           [0.09, 0.25]])
    """
    given = _real_parts(quantities)
    matrix = correlation(*given, by_row=by_row)
    columns = [each.u for each in given]
    us = np.stack(np.broadcast_arrays(*columns), -1) if by_row else np.concatenate(columns, axis=None)
    with np.errstate(over="ignore"):
        return cast(Array, matrix * us[..., None, :] * us[..., :, None])


def _real_parts(quantities: Sequence[object]) -> list[Quantity]:
    given: list[Quantity] = []
    for each in quantities:
        given += [(z := as_complex(each)).real, z.imag] if is_complex(each) else [as_quantity(each)]
    return given


def _standardised(quantity: Quantity) -> Jacobian:
    found = first_order(quantity)
    return found.jacobian.divided(found.u)


@np.errstate(all="ignore")
def _of_all_rows(given: list[Quantity]) -> Array:
    require_matrix_allowed(sum([each.size for each in given]))
    matrix = covariance_matrix(Jacobian.stacked(list(map(_standardised, given))))
    if len(matrix) > 1 and any([each.method != LINEAR for each in given]):
        is_beyond = np.concatenate(list(map(is_beyond_first_order, given)))
        draws = _standard_draws(given)
        matrix = np.where(is_beyond | is_beyond[:, None], draws @ draws.T, matrix)
    matrix.flat[:: len(matrix) + 1] = 1
    return np.minimum(np.maximum(matrix, -1), 1)


@np.errstate(all="ignore")
def _by_row(given: list[Quantity]) -> Array:
    aligned_labels(given)
    shape = common_shape([each.shape for each in given], [each.name for each in given])
    places = [np.broadcast_to(np.arange(each.size).reshape(each.shape), shape).ravel() for each in given]
    matrices = row_correlations([_standardised(each).take(rows) for each, rows in zip(given, places)])
    is_beyond = np.array([is_beyond_first_order(each)[rows] for each, rows in zip(given, places)]).T
    doubtful = np.flatnonzero(is_beyond.any(axis=1))
    for part in np.array_split(doubtful, math.ceil(doubtful.size * len(given) * _LEAST_TRIALS / _CELLS_KEPT) or 1):
        if part.size and len(given) > 1:
            columns = [take(each if each.shape else joined([each]), rows[part]) for each, rows in zip(given, places)]
            draws = _standard_draws(columns).reshape(len(given), part.size, -1).swapaxes(0, 1)
            is_sampled = (is_beyond[part, None] | is_beyond[part, :, None]) & ~np.eye(len(given), dtype=bool)
            matrices[part] = np.where(is_sampled, draws @ draws.swapaxes(1, 2), matrices[part])
    return matrices.reshape(*shape, len(given), len(given))


def _standard_draws(results: Sequence[Quantity]) -> Array:
    """Joint draws of every row, centred and of unit length. One outside the domain counts as the mean."""
    replay = Replay(results)
    most = max(_LEAST_TRIALS, min(_MOST_TRIALS, _CELLS_KEPT // replay.values.size))
    draws = replay.outcomes(affordable(replay.cost, _LEAST_TRIALS, most), Manner(with_dof=False))
    inside = np.isfinite(draws)
    draws = np.where(inside, draws - replay.values[:, None], 0.0)
    draws /= abs(draws).max(axis=1, keepdims=True)
    draws = (draws - draws.sum(axis=1, keepdims=True) / inside.sum(axis=1, keepdims=True)) * inside
    return cast(Array, np.nan_to_num(draws / np.linalg.norm(draws, axis=1, keepdims=True)))
