"""The derivatives of functions of matrices, as maps that are never written out. Each acts on a stack of matrices."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np

from symerr.arrays import Array, Index, Numbers
from symerr.graph.maps import Change, LinearMap, Product, Selection, Sums
from symerr.kernels.operations import extremes

if TYPE_CHECKING:
    from scipy.sparse import csr_array


_SHORT_ROW = 64  # entries, up to which a stack's map is sparse, and so combines cheaply with whatever follows


def stacked(matrices: Numbers) -> Array:
    """With one axis for the stack, whatever it had."""
    cells = np.asarray(matrices)
    return cells.reshape(-1, *cells.shape[-2:])


@dataclass(eq=False)
class Sandwich(LinearMap):
    """From the cells of each X to those of left·X·right. With no `right`, X has `count` columns."""

    left: Array
    right: Array | None
    count: int = 0

    def __post_init__(self) -> None:
        stack, outer, inner = self.left.shape
        before, after = (self.count, self.count) if self.right is None else self.right.shape[1:]
        self._given, self._made = (stack, inner, before), (stack, outer, after)
        self.shape = stack * outer * after, stack * inner * before

    def dot(self, columns: Array) -> Array:
        width, (stack, inner, before) = columns.shape[1], self._given
        if self.right is None:
            return (self.left @ columns.reshape(stack, inner, before * width)).reshape(self.shape[0], width)
        cells = np.ascontiguousarray(columns.T).reshape(width, *self._given)
        is_narrowing = self._made[2] < before
        found = self.left @ (cells @ self.right) if is_narrowing else self.left @ cells @ self.right
        return found.reshape(width, self.shape[0]).T

    def transposed_dot(self, columns: Array) -> Array:
        return Sandwich(self.left.mT, None if self.right is None else self.right.mT, self.count).dot(columns)

    def with_entries(self, change: Change) -> "Sandwich":
        return Sandwich(change(self.left), None if self.right is None else change(self.right), self.count)

    def entries(self, rows: Index, columns: Index) -> Array:
        (own, i, j), (other, a, b) = np.unravel_index(rows, self._made), np.unravel_index(columns, self._given)
        return cast(
            Array, self.left[own, i, a] * (b == j if self.right is None else self.right[own, b, j]) * (own == other)
        )

    def variances(self, of_independent_rows: Array) -> Array:
        return self.with_entries(np.square).dot(of_independent_rows[:, None])[:, 0]

    def weighted_gram(self, variances: Numbers) -> Array | None:
        if self._made[0] > 1 or self._made[2] > 1:
            return None
        cells = np.broadcast_to(variances, self.shape[1]).reshape(self._given[1:])
        by_row = cells[:, 0] if self.right is None else cells @ self.right[0, :, 0] ** 2
        return cast(Array, (self.left[0] * by_row) @ self.left[0].T)

    def covariances(self, other: LinearMap, middle: "csr_array", rows: Index, others: Index) -> Array | None:
        if not isinstance(other, Sandwich) or (other._given, other._made) != (self._given, self._made):
            return None
        diagonal = middle.diagonal()
        if (self.right is None) != (other.right is None) or np.count_nonzero(diagonal) != np.count_nonzero(middle.data):
            return None
        if not np.array_equal(rows, others):
            return None
        right = None if self.right is None or other.right is None else self.right * other.right
        return cast(Array, Sandwich(self.left * other.left, right, self.count).dot(diagonal[:, None])[rows, 0])


def sandwich(left: Array, right: Array | None, count: int = 0) -> LinearMap:
    """The same map, sparse if it is a stack of small ones. Otherwise its size is taken out,
    so that the squares of its entries stay within the range of floats.
    """
    left, right = stacked(left), None if right is None else stacked(right)
    if len(left) > 1 and left.shape[2] * (1 if right is None else right.shape[1]) <= _SHORT_ROW:
        return _as_sparse(left, right, count)
    if _has_moderate_rows(left) and (right is None or _has_moderate_rows(right.mT)):
        return Sandwich(left, right, count)
    of_rows = _sizes(left, 2)
    of_columns = np.ones((1, 1, count)) if right is None else _sizes(right, 1)
    scaled = Sandwich(left / of_rows, None if right is None else right / of_columns, count)
    return Product(Selection((scaled.shape[0],) * 2, (of_rows * of_columns).ravel()), scaled)


def _as_sparse(left: Array, right: Array | None, count: int) -> LinearMap:
    stack, _, inner = left.shape
    cells = np.arange(stack * inner * (count if right is None else right.shape[1])).reshape(stack, inner, -1)
    if right is None:
        return _sums_of(left[:, :, None], cells.mT[:, None], cells.size)
    weights = left[:, :, None, :, None] * right.mT[:, None, :, None]
    return _sums_of(weights.reshape(*weights.shape[:3], -1), cells.reshape(stack, 1, 1, -1), cells.size)


def _sums_of(weights: Array, columns: Index, width: int) -> LinearMap:
    """A row's entries run along the last axis."""
    shape = np.broadcast_shapes(weights.shape, columns.shape)
    weights, columns = np.broadcast_to(weights, shape).ravel(), np.broadcast_to(columns, shape).ravel()
    sums = Sums((weights.size // shape[-1], weights.size), weights, np.arange(weights.size) // shape[-1])
    return Product(sums, Selection((weights.size, width), 1.0, columns))


def pairing(left: Array, right: Array) -> LinearMap:
    stack, size = len(left), left.shape[1] * right.shape[1]
    if stack == 1 or size > _SHORT_ROW:
        return Pairing(left, right)
    weights = (left.mT[..., None] * right.mT[:, :, None]).reshape(stack, -1, size)
    return _sums_of(weights, np.arange(stack * size).reshape(stack, 1, size), stack * size)


def _has_moderate_rows(matrices: Array) -> bool:
    least, most = extremes(np.vecdot(matrices, matrices))
    return least > 1e-60 and most < 1e60


def _sizes(matrices: Array, axis: int) -> Array:
    sizes = np.abs(matrices).max(axis, keepdims=True)
    return np.where(sizes > 0, sizes, 1.0)


def cell_by_cell(weights: Array) -> Selection:
    return Selection((weights.size, weights.size), weights.ravel())


@dataclass(eq=False)
class Pairing(LinearMap):
    """From the cells of each X to the diagonal of leftᵀ·X·right."""

    left: Array
    right: Array

    def __post_init__(self) -> None:
        stack, rows, count = self.left.shape
        self._given = stack, rows, self.right.shape[1]
        self.shape = stack * count, stack * rows * self.right.shape[1]

    def dot(self, columns: Array) -> Array:
        cells = np.ascontiguousarray(columns.T).reshape(columns.shape[1], *self._given)
        return cast(Array, (self.left * (cells @ self.right)).sum(axis=2).reshape(columns.shape[1], self.shape[0]).T)

    def transposed_dot(self, columns: Array) -> Array:
        weights = columns.T.reshape(columns.shape[1], len(self.left), 1, self.left.shape[2])
        return ((self.left * weights) @ self.right.mT).reshape(columns.shape[1], self.shape[1]).T

    def with_entries(self, change: Change) -> "Pairing":
        return Pairing(change(self.left), change(self.right))

    def covariances(self, other: LinearMap, middle: "csr_array", rows: Index, others: Index) -> Array | None:
        """For cells that are independent, or tied to their mirror images as those of a symmetric matrix are."""
        if not isinstance(other, Pairing) or (other._given, other.shape) != (self._given, self.shape):
            return None
        cells, (_, height, width) = middle.tocoo(), self._given
        is_off = cells.row != cells.col
        (own, a, b), (same, c, d) = (np.unravel_index(at[is_off], self._given) for at in (cells.row, cells.col))
        if not (np.array_equal(rows, others) and ((own == same) & (a == d) & (b == c)).all()):
            return None
        total = Pairing(self.left * other.left, self.right * other.right).dot(middle.diagonal()[:, None])
        if is_off.any():
            if height != width:
                return None
            mirrored = np.bincount(cells.row[is_off], cells.data[is_off], self.shape[1]).astype(float)
            total += Pairing(self.left * other.right, self.right * other.left).dot(mirrored[:, None])
        return cast(Array, total[rows, 0])
