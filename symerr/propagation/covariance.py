"""Covariances between results, and the mean that is weighted by them."""

import math
from typing import Any

import numpy as np

from symerr.errors import SymerrError
from symerr.inputs.constructors import as_quantity
from symerr.kernels.operations import Numbers, interpret
from symerr.kernels.rows import common_shape
from symerr.quantities.chain_rule import sensitivity
from symerr.quantities.flatten import flatten_scalars
from symerr.quantities.grouping import groups_of
from symerr.quantities.labels import aligned_labels
from symerr.quantities.moments import covariance_matrix, norm, row_correlations
from symerr.quantities.operations import reduction
from symerr.quantities.quantity import Quantity
from symerr.quantities.sampling import Sampler
from symerr.quantities.sensitivity import Path, Sensitivity

MAX_MATRIX_ROWS = 5000
_TRIALS_FOR_BLIND = 200_000


def correlation(*quantities: Any, by_row: bool = False) -> Numbers:
    """The correlation matrix, in which each row of an array counts as one quantity.

    With `by_row`, arrays of one shape give a matrix for each row instead.
    """
    given = [as_quantity(each) for each in quantities]
    if not given:
        raise SymerrError("give at least one quantity")
    standardised = [sensitivity(each).divided(each.u.ravel() if each.shape else each.u) for each in given]
    if by_row:
        aligned_labels(given)
        shape = common_shape([each.shape for each in given], [each.name for each in given])
        spread = [found.broadcast(each.shape, shape) for found, each in zip(standardised, given)]
        return row_correlations(spread, int(np.prod(shape))).reshape(*shape, len(given), len(given))
    matrix = full_matrix(standardised, [math.prod(each.shape) for each in given])
    blind = [each.method != "linear" for each in given]
    if any(blind) and len(given) > 1 and not any(each.shape for each in given):
        matrix = np.where(np.logical_or.outer(blind, blind), _sampled_correlation(given), matrix)
    matrix.flat[:: len(matrix) + 1] = 1
    return np.minimum(np.maximum(matrix, -1), 1)


def covariance(*quantities: Any, by_row: bool = False) -> Numbers:
    """The covariance matrix, laid out as for `correlation`."""
    given = [as_quantity(each) for each in quantities]
    matrix = correlation(*given, by_row=by_row)
    columns = [each.u for each in given]
    us = np.stack(np.broadcast_arrays(*columns), -1) if by_row else np.concatenate(columns, axis=None)
    with np.errstate(over="ignore"):
        return matrix * us[..., None, :] * us[..., :, None]


def full_matrix(sensitivities: list[Sensitivity], sizes: list[int]) -> Numbers:
    if sum(sizes) > MAX_MATRIX_ROWS:
        hint = "take fewer rows, or pass by_row=True"
        raise SymerrError(f"a full matrix is made for at most {MAX_MATRIX_ROWS:,} rows, not {sum(sizes):,}", hint=hint)
    return covariance_matrix(sensitivities, sizes)


def _sampled_correlation(given: list[Quantity]) -> Numbers:
    program, leaves, _ = flatten_scalars(given, sensitivity, most_rows=0)
    draws = np.empty((len(leaves), max(2000, min(_TRIALS_FOR_BLIND, 2**25 // len(program.steps)))))
    Sampler(leaves).fill(np.random.default_rng(0), draws)
    outputs = interpret(program, [leaf.value + leaf.u * row for leaf, row in zip(leaves, draws)])
    with np.errstate(all="ignore"):
        results = np.array(np.broadcast_arrays(*[(out - q.value) / (q.u or 1) for out, q in zip(outputs, given)]))
        return np.nan_to_num(np.corrcoef(results[:, np.isfinite(results).all(axis=0)]))


def split_shared(column: Quantity) -> tuple[Sensitivity, Sensitivity]:
    """A column's sensitivity as its statistical part, and the systematic part from scalars that reach all rows."""
    whole = sensitivity(column)
    if not whole.shared and not any([isinstance(path.rows, int) for path in whole.per_row]):
        return whole, Sensitivity()
    rows, filled = column.value.size, np.nan_to_num(column.value.ravel()) != 0

    def reaches_all(weight: Numbers) -> bool:
        reached = np.broadcast_to(weight != 0, rows)
        return rows > MAX_MATRIX_ROWS or (reached.sum() > 1 and (reached.mean() > 0.9 or reached[filled].all()))

    systematic = {source: weight for source, weight in whole.shared.items() if reaches_all(weight)}
    statistical = {source: weight for source, weight in whole.shared.items() if source not in systematic}
    by_row = {path.source for path in whole.per_row if not isinstance(path.rows, int)}
    paths = [{p: w for p, w in whole.per_row.items() if (p.source in by_row) == wanted} for wanted in (True, False)]
    return Sensitivity(statistical, paths[0]), Sensitivity(systematic, paths[1])


def are_rows_independent(found: Sensitivity) -> bool:
    """Whether no source, and no row of one, reaches two rows."""
    if not found.shared and all([path.rows is None and path.mix is None for path in found.per_row]):
        return True
    reached: dict[int, Numbers] = {}  # for each row of a source, the row of the result that it reaches, or -1
    for path, weight in ({Path(source, 0): weight for source, weight in found.shared.items()} | found.per_row).items():
        positions, weights = np.broadcast_arrays(path.positions(), weight)
        rows = np.flatnonzero(weights)
        taken = positions.ravel()[rows]
        if rows.size and (not weights.ndim or np.bincount(taken).max() > 1):
            return False
        if path.mix is not None:
            among, taken = path.mix[taken].nonzero()
            rows = rows[among]
        if path.source.owner not in reached:
            reached[path.source.owner] = np.full(path.source.size, -1)
        earlier = reached[path.source.owner][taken]
        reached[path.source.owner][taken] = rows
        if ((earlier >= 0) & (earlier != rows)).any() or (reached[path.source.owner][taken] != rows).any():
            return False
    return True


def weighted_mean(*quantities: Any, by: Any = None) -> Quantity:
    """The mean of least variance, of one column or of several scalars; with `by`, one for each label.

    Rows are weighted by their statistical part, with its correlations. A source that scales them all reaches the
    result but not the weights, which it would bias (Peelle's puzzle).
    """
    if (
        len(quantities) == 1
        and isinstance(quantities[0], tuple)
        and all(isinstance(q, Quantity) for q in quantities[0])
    ):
        quantities = quantities[0]
    column = as_quantity(quantities[0] if len(quantities) == 1 else [as_quantity(each) for each in quantities])
    if column.ndim != 1:
        raise SymerrError("weighted_mean takes one column, or several single quantities")
    present = np.flatnonzero(~np.isnan(column.value))
    found = split_shared(column)[0].take(present)
    us = np.broadcast_to(norm(found), present.shape)
    if not (us > 0).all():
        found = sensitivity(column).take(present)
        us = np.broadcast_to(norm(found), present.shape)
    if not (us > 0).all() or not us.size:
        raise SymerrError("a weighted mean needs an uncertainty in every row", hint="for plain numbers, use readings")
    precisions = us.min() / us
    weights = np.zeros(column.shape)
    if are_rows_independent(found):
        weights[present] = precisions**2
    else:
        # A little on the diagonal makes a singular matrix solvable, and shares the weight between repeated rows.
        matrix = full_matrix([found.divided(us)], [us.size]) + 1e-12 * np.eye(us.size)
        if by is not None:
            labels = groups_of(by.value if isinstance(by, Quantity) else by)[0].take(present, mode="clip")
            matrix *= labels[:, None] == labels
        weights[present] = precisions * np.linalg.solve(matrix, precisions)
    return reduction(column, "weighted_mean", by=by, weights=weights)
