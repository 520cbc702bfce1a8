"""The few things that a Jacobian does to a matrix, whether that is a selection, sparse or dense."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np

from symerr.arrays import Array, Index
from symerr.graph.maps import Selection, Sums, at, for_each_row, sparse_matrix, totals_by

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Written: TypeAlias = "Array | csr_array"
Matrix: TypeAlias = "Selection | Array | csr_array"

SMALL = 4096  # cells, up to which a matrix is dense


def dense(matrix: Matrix) -> Array:
    if isinstance(matrix, np.ndarray):
        return matrix
    if not isinstance(matrix, Selection):
        return cast(Array, matrix.toarray())
    cells = np.zeros(matrix.shape)
    cells[np.arange(matrix.shape[0]), matrix.positions()] = matrix.weights
    return cells


def nonzeros(matrix: Matrix) -> tuple[Array, Index, Index]:
    """The entries that are not zero, with their rows and columns."""
    if isinstance(matrix, Selection):
        weights = for_each_row(matrix.weights, matrix.shape[0])
        rows = np.flatnonzero(weights)
        return weights[rows], rows, matrix.positions()[rows]
    if isinstance(matrix, np.ndarray):
        rows, columns = np.nonzero(matrix)
        return matrix[rows, columns], rows, columns
    cells = matrix.tocoo()
    kept = cells.data != 0
    return cells.data[kept], cells.row[kept].astype(np.intp), cells.col[kept].astype(np.intp)


def sparse(matrix: Matrix) -> "csr_array":
    from scipy.sparse import csr_array

    if isinstance(matrix, Selection):
        index = np.int32 if max(matrix.shape) < 2**31 else np.intp
        starts = np.arange(matrix.shape[0] + 1, dtype=index)
        cells = np.full(matrix.shape[0], matrix.weights), matrix.positions().astype(index), starts
        return csr_array(cells, shape=matrix.shape)
    return csr_array(matrix)


def written(matrix: Matrix) -> Written:
    """Dense if it is already, or is small."""
    is_dense = isinstance(matrix, np.ndarray) or matrix.shape[0] * matrix.shape[1] <= SMALL
    return dense(matrix) if is_dense else sparse(matrix)


def selected(matrix: Matrix, selection: Selection) -> Matrix:
    """selection·matrix"""
    weights, picks = selection.weights, selection.picks
    if isinstance(matrix, np.ndarray):
        return selection.dot(matrix)
    if isinstance(matrix, Selection):
        columns = picks if matrix.picks is None else matrix.picks if picks is None else matrix.picks[picks]
        return Selection((selection.shape[0], matrix.shape[1]), weights * at(matrix.weights, picks), columns)
    rows = matrix.tocsr() if picks is None else matrix.tocsr()[picks]
    if isinstance(weights, float) and weights == 1:
        return rows
    rows.sum_duplicates()  # SciPy would otherwise do it later, in place, to the indices that the two then share
    scales = weights if isinstance(weights, float) else np.repeat(weights, np.diff(rows.indptr))
    return type(rows)((rows.data * scales, rows.indices, rows.indptr), shape=rows.shape)


def summed(matrix: Matrix, sums: Sums) -> Written:
    """sums·matrix"""
    (rows, count), width = sums.shape, matrix.shape[1]
    if isinstance(matrix, np.ndarray):
        return sums.dot(matrix)
    if isinstance(matrix, Selection) and rows * width <= max(SMALL, 2 * count):
        weights = np.where(sums.weights == 0, 0.0, np.full(count, sums.weights * matrix.weights))
        if sums.groups is None and matrix.picks is None:
            return weights[None]
        return totals_by(sums.targets() * width + matrix.positions(), weights, rows * width).reshape(rows, width)
    return sums.sparse() @ sparse(matrix)


def added(pieces: Sequence[tuple[int, Matrix]], shape: tuple[int, int]) -> Matrix:
    """The sum of matrices, each of which is placed from some row on."""
    (_, first), is_whole = pieces[0], all([matrix.shape == shape for _, matrix in pieces])
    if is_whole and len(pieces) == 1:
        return first
    selections = [matrix for _, matrix in pieces if isinstance(matrix, Selection)]
    is_alike = len(selections) == len(pieces) and all([same(s.picks, selections[0].picks) for s in selections[1:]])
    if is_whole and is_alike:
        return Selection(shape, sum([each.weights for each in selections], 0.0), selections[0].picks)
    written = sum([matrix.size for _, matrix in pieces if isinstance(matrix, np.ndarray)])
    if shape[0] * shape[1] <= max(SMALL, 2 * written):
        total = np.zeros(shape)
        for start, matrix in pieces:
            total[start : start + matrix.shape[0]] += dense(matrix)
        return total
    if is_whole:
        return sum([sparse(matrix) for _, matrix in pieces[1:]], sparse(first))
    cells = [(start, *nonzeros(matrix)) for start, matrix in pieces]
    parts = zip(*[(entries, rows + start, columns) for start, entries, rows, columns in cells])
    entries, rows, columns = map(np.concatenate, parts)
    return sparse_matrix(entries, rows, columns, shape)


def times(matrix: Matrix, other: Written) -> Written:
    if not isinstance(matrix, Selection):
        return matrix @ other
    found = selected(other, matrix)
    assert not isinstance(found, Selection)
    return found


def transposed_times(matrix: Matrix, columns: Array) -> Array:
    return matrix.transposed_dot(columns) if isinstance(matrix, Selection) else matrix.T @ columns


def entries_at(matrix: Written, rows: Index, columns: Index) -> Array:
    return dense(matrix[rows, columns]) if rows.size else np.empty(0)


def row_dots(a: Matrix, b: Matrix) -> Array:
    """The diagonal of a·bᵀ."""
    if isinstance(a, Selection):
        if not isinstance(b, Selection):
            return a.weights * entries_at(b, np.arange(a.shape[0]), a.positions())
        products = for_each_row(a.weights * b.weights, a.shape[0])
        return products if a.picks is b.picks else products * (a.positions() == b.positions())
    if isinstance(b, Selection):
        return b.weights * entries_at(a, np.arange(b.shape[0]), b.positions())
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return cast(Array, np.einsum("ij,ij->i", a, b))
    if a is b and not isinstance(a, np.ndarray):
        a.sum_duplicates()
        return cast(Array, type(a)((np.square(a.data), a.indices, a.indptr), shape=a.shape) @ np.ones(a.shape[1]))
    return cast(Array, (a * b).sum(axis=1))


def row_sizes(matrix: Matrix) -> Array:
    """The largest size of an entry, in each row."""
    if isinstance(matrix, Selection):
        return for_each_row(np.abs(matrix.weights), matrix.shape[0])
    if isinstance(matrix, np.ndarray):
        return cast(Array, abs(matrix).max(axis=1, initial=0.0))
    return dense(abs(matrix).max(axis=1)).ravel()


def has_independent_rows(matrix: Matrix) -> bool:
    """Whether no column has entries in two rows."""
    is_diagonal = isinstance(matrix, Selection) and matrix.picks is None
    return is_diagonal or np.bincount(nonzeros(matrix)[2]).max(initial=0) < 2


def powered(matrix: Matrix, power: int) -> Matrix:
    if isinstance(matrix, Selection):
        return matrix.with_entries(lambda weights: np.power(weights, power))
    return matrix**power


def same(a: Any, b: Any) -> bool:
    """Whether two matrices, maps or tuples of them have the same content."""
    if a is b or type(a) is not type(b):
        return a is b
    if is_dataclass(a):
        return all(same(getattr(a, field.name), getattr(b, field.name)) for field in fields(a) if field.compare)
    if isinstance(a, tuple):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, np.ndarray):
        return a.shape == b.shape and np.array_equal(a.flat[:4], b.flat[:4]) and np.array_equal(a, b)
    if hasattr(a, "indptr"):
        return same((a.shape, a.indptr, a.indices, a.data), (b.shape, b.indptr, b.indices, b.data))
    return bool(a == b)


def factor_of(covariance: Array) -> Array:
    """F with F·Fᵀ equal to this positive semidefinite matrix, or to each of a stack. Singular matrices are fine."""
    sizes = np.sqrt(np.maximum(np.diagonal(covariance, axis1=-2, axis2=-1), 0))
    scales = np.where(sizes > 0, sizes, 1.0)
    return sizes[..., None] * eigen_factor(*np.linalg.eigh(covariance / scales[..., None] / scales[..., None, :]))


def eigen_factor(weights: Array, directions: Array) -> Array:
    noise = 4 * weights.shape[-1] * np.finfo(float).eps
    return directions * np.sqrt(np.where(weights > noise, weights, 0))[..., None, :]


def triangle_of(matrix: Array) -> Array:
    """The R of a QR decomposition: Rᵀ·R is matrixᵀ·matrix, without the loss of digits of forming it."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))
