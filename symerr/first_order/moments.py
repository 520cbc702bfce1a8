"""Variances and covariances from Jacobians."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array, Numbers
from symerr.errors import SymerrError
from symerr.first_order.blocks import Block
from symerr.first_order.jacobian import Jacobian, as_columns
from symerr.first_order.matrices import nonzeros, triangle_of
from symerr.graph.maps import Selection
from symerr.graph.sources import Group, Source, require_known_correlations

MAX_MATRIX_ROWS = 5000
_SAFE = 1e-280, 1e280  # a variance in this range has lost nothing to overflow or underflow

Channel = int | tuple[int, int]  # the key of a source or a group; for a group's later columns, with the column


class Channels(NamedTuple):
    """A Jacobian by independent variables of unit variance, which are scalars or arrays."""

    shared: dict[Channel, Numbers]
    per_row: dict[Channel, Block]


def channel(key: int, column: int) -> Channel:
    return (key, column) if column else key


def channels_of(jacobian: Jacobian) -> Channels:
    """Groups are turned into independent variables through their factor, which keeps ill-conditioned ones accurate."""
    require_known_correlations(jacobian.sources())
    shared: dict[Channel, Numbers] = {}
    groups: dict[tuple[Group, int], list[Source]] = {}
    for source, weight in jacobian.shared.items():
        if source.group is None:
            shared[source] = weight
        else:
            groups.setdefault((source.group, len(source.group.factor.T)), []).append(source)
    for (group, _), members in groups.items():
        weights = [jacobian.shared[source] for source in members]
        matrix = np.array(weights if jacobian.rows == 1 else np.broadcast_arrays(*weights))
        whitened = np.array([source.loadings for source in members]).T @ matrix
        for column, weight in enumerate(whitened.tolist() if whitened.ndim == 1 else whitened):
            key = channel(group.key, column)
            shared[key] = shared[key] + weight if key in shared else weight
    alone: dict[Channel, Block] = {
        source.owner: block for source, block in jacobian.per_row.items() if source.loadings.tolist() == [1.0]
    }
    if len(alone) == len(jacobian.per_row):
        return Channels(shared, alone)
    pieces: dict[Channel, list[tuple[int, Block]]] = {}
    for source, block in jacobian.per_row.items():
        for column, loading in enumerate(source.loadings.tolist() if source.group else [1.0]):
            if loading:
                scaled = block if loading == 1 else block.mapped(Selection((jacobian.rows,) * 2, loading))
                pieces.setdefault(channel(source.owner, column), []).append((0, scaled))
    return Channels(shared, {key: Block.total(found, jacobian.rows) for key, found in pieces.items()})


def _variances(jacobian: Jacobian) -> Array:
    shared, per_row = channels_of(jacobian)
    parts = [*[weight * weight for weight in shared.values()], *[block.variances() for block in per_row.values()]]
    total = sum(parts[1:], parts[0]) if parts else 0.0
    return total if isinstance(total, np.ndarray) else np.full(jacobian.rows, total)


def sizes_of(jacobian: Jacobian) -> Array:
    """For each row, about the size of its largest weight."""
    sizes = [*map(np.abs, jacobian.shared.values()), *(block.sizes() for block in jacobian.per_row.values())]
    return reduce(np.maximum, sizes, np.zeros(jacobian.rows))


@np.errstate(all="ignore")
def norms(jacobian: Jacobian) -> Array:
    """The first-order standard uncertainty of each row, with no overflow in the squares."""
    variances = _variances(jacobian)
    if not variances.size:
        return variances
    if variances.item(variances.argmin()) > _SAFE[0] and variances.item(variances.argmax()) < _SAFE[1]:
        return np.sqrt(variances)
    sizes = sizes_of(jacobian)
    if not ((sizes > 1e100) | ((sizes < 1e-100) & (sizes > 0))).any():
        return np.sqrt(np.maximum(variances, 0))
    return np.where(np.isinf(sizes), sizes, sizes * np.sqrt(np.maximum(_variances(jacobian.divided(sizes)), 0)))


def norm(jacobian: Jacobian) -> float:
    """The same for a result of one row."""
    if jacobian.per_row:
        return norms(jacobian).item()
    for source in jacobian.shared:
        if source.group:
            return math.hypot(*channels_of(jacobian).shared.values())
    return math.hypot(*jacobian.shared.values())


def row_covariance(a: Jacobian, b: Jacobian) -> Numbers:
    """The covariance of two results, row by row."""
    require_known_correlations(a.sources() + b.sources())
    return row_products(channels_of(a), channels_of(b))


def row_products(ours: Channels, theirs: Channels) -> Numbers:
    total: Numbers = sum([w * theirs.shared[key] for key, w in ours.shared.items() if key in theirs.shared], 0.0)
    for key, block in ours.per_row.items():
        if key in theirs.per_row:
            total = total + block.row_dots(theirs.per_row[key])
    return total


def row_correlations(standardised: Sequence[Jacobian]) -> Array:
    """For each row, the correlation matrix of results whose Jacobians are divided by their u."""
    rows, count = standardised[0].rows, len(standardised)
    if rows == 1:
        matrices = covariance_matrix(Jacobian.stacked(standardised))[None]
    else:
        require_known_correlations([source for each in standardised for source in each.sources()])
        channels, matrices = list(map(channels_of, standardised)), np.zeros((rows, count, count))
        for i, a in enumerate(channels):
            for j, b in enumerate(channels[:i]):
                matrices[:, i, j] = matrices[:, j, i] = row_products(a, b)
    matrices[:, range(count), range(count)] = 1
    return matrices


def require_matrix_allowed(rows: int) -> None:
    if rows > MAX_MATRIX_ROWS:
        hint = "take fewer rows, or pass by_row=True"
        raise SymerrError(f"a full matrix is made for at most {MAX_MATRIX_ROWS:,} rows, not {rows:,}", hint=hint)


def covariance_matrix(jacobian: Jacobian) -> Array:
    """The covariance of every row with every other."""
    require_matrix_allowed(jacobian.rows)
    shared, per_row = channels_of(jacobian)
    factor = as_columns(shared.values(), jacobian.rows)
    return sum([block.covariance() for block in per_row.values()], factor @ factor.T)


def width_of(jacobian: Jacobian) -> int:
    """How many columns `covariance_factor` works with."""
    shared, per_row = channels_of(jacobian)
    return len(shared) + sum([block.width() for block in per_row.values()])


def covariance_factor(jacobian: Jacobian) -> Array:
    """F, with F·Fᵀ the covariance of the rows and no more columns than rows. No digits are lost to squaring."""
    sizes = sizes_of(jacobian)
    shared, per_row = channels_of(jacobian.divided(sizes))
    factor = np.hstack([as_columns(shared.values(), jacobian.rows), *(block.factor() for block in per_row.values())])
    factor = factor[:, factor.any(axis=0)]
    return sizes[:, None] * (triangle_of(factor.T).T if factor.shape[1] > jacobian.rows else factor)


def are_independent(jacobians: Sequence[Jacobian]) -> bool:
    """Whether no two share a source or a group."""
    require_known_correlations([source for each in jacobians for source in each.sources()])
    supports = [{source.owner for source in each.sources()} for each in jacobians]
    return sum(map(len, supports)) == len(set().union(*supports))


def are_rows_independent(*jacobians: Jacobian) -> bool:
    """Whether no source, and no row of one, reaches two different rows of these results."""
    reached: dict[int, Array] = {}  # for each row of a source, the row of the results that it reaches, or -1
    if len(jacobians) == 1 and are_rows_aligned(jacobians[0]):
        return True
    for jacobian in jacobians:
        columns = {source: np.full((jacobian.rows, 1), np.reshape(w, (-1, 1))) for source, w in jacobian.shared.items()}
        for source, matrix in (columns | {s: block.sparse_form() for s, block in jacobian.per_row.items()}).items():
            if matrix is None:
                return False
            entries, rows, taken = nonzeros(matrix)
            rows, taken = rows[entries == entries], taken[entries == entries]
            owners = reached.setdefault(source.owner, np.full(source.size, -1.0))
            earlier = owners[taken]
            owners[taken] = rows
            if ((earlier >= 0) & (earlier != rows)).any() or (owners[taken] != rows).any():
                return False
    return True


def are_rows_aligned(jacobian: Jacobian) -> bool:
    """Whether it is plain from its form that each row depends only on the same row of its sources."""
    plain = [block.plain for block in jacobian.per_row.values()]
    return not jacobian.shared and all([isinstance(matrix, Selection) and matrix.picks is None for matrix in plain])
