"""Linear maps from the rows of one array to those of another: what a primitive gives as its derivative."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast, overload

import numpy as np

from symerr.arrays import Array, Index, Numbers

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Change = Callable[[Any], Any]  # a ufunc, such as np.abs

_CELLS_WORTH_SCIPY = 20_000


class LinearMap:  # not an ABC, for which isinstance is several times slower
    """A matrix that need not be written out. It acts on arrays of two dimensions, column by column."""

    __slots__ = ()

    shape: tuple[int, int]
    keeps_digits = False  # whether its rows are orthonormal, which writing it out would throw away

    @abstractmethod
    def dot(self, columns: Array) -> Array: ...

    @abstractmethod
    def transposed_dot(self, columns: Array) -> Array: ...

    @abstractmethod
    def with_entries(self, change: Change) -> "LinearMap":
        """The map with a function that keeps 0 and 1 applied to each entry."""

    def of_rows(self, picks: Index, size: int) -> "LinearMap":
        """The map from an array of this size, of which its own argument is these rows."""
        return Product(self, Selection((picks.size, size), 1.0, picks))

    def entries(self, rows: Index, columns: Index) -> Array | None:
        """The entry at each of these places, if there is a quick way to it."""
        return None

    def variances(self, of_independent_rows: Array) -> Array | None:
        """The diagonal of self·diag(those)·selfᵀ, if there is a quick way to it."""
        return None

    def weighted_gram(self, variances: Numbers) -> Array | None:
        """self·diag(variances)·selfᵀ, if there is a quick way to it."""
        return None

    def covariances(self, other: "LinearMap", middle: "csr_array", rows: Index, others: Index) -> Array | None:
        """The entries of self·middle·otherᵀ at (rows, others), if there is a quick way to them."""
        return None


def sparse_matrix(entries: Array, rows: Index, columns: Index, shape: tuple[int, int]) -> "csr_array":
    """Entries at one place add up. SciPy is slow to load, so small jobs never come here."""
    from scipy.sparse import csr_array

    return csr_array((entries, (rows, columns)), shape=shape)


def totals_by(groups: Index, terms: Array, count: int = 0) -> Array:
    """The sum of each group's terms. NumPy alone gives integers if there are no terms."""
    return np.bincount(groups, terms, count).astype(float, copy=False)


@overload
def at(numbers: Array, rows: Index | None) -> Array: ...
@overload
def at(numbers: Numbers, rows: Index | None) -> Numbers: ...
def at(numbers: Numbers, rows: Index | None) -> Numbers:
    """These rows of a flat array, or the one number that stands for them all."""
    return numbers if rows is None or isinstance(numbers, float) else numbers[rows]


def for_each_row(numbers: Numbers, rows: int) -> Array:
    return numbers if isinstance(numbers, np.ndarray) and numbers.shape == (rows,) else np.broadcast_to(numbers, rows)


def as_column(numbers: Numbers) -> Numbers:
    return numbers if isinstance(numbers, float) else numbers[:, None]


@dataclass(eq=False, slots=True)
class Selection(LinearMap):
    """Row i is weights[i] times row picks[i] of the argument. With no picks, that is row i."""

    shape: tuple[int, int]
    weights: Numbers = 1.0
    picks: Index | None = None

    def positions(self) -> Index:
        return np.arange(self.shape[0]) if self.picks is None else self.picks

    def dot(self, columns: Array) -> Array:
        return as_column(self.weights) * (columns if self.picks is None else columns.take(self.picks, axis=0))

    def transposed_dot(self, columns: Array) -> Array:
        if self.picks is None:
            return self.dot(columns)
        return Sums((self.shape[1], self.shape[0]), self.weights, self.picks).dot(columns)

    def with_entries(self, change: Change) -> "Selection":
        return Selection(self.shape, change(self.weights), self.picks)

    def of_rows(self, picks: Index, size: int) -> "Selection":
        return Selection((self.shape[0], size), self.weights, picks if self.picks is None else picks[self.picks])


@dataclass(eq=False, slots=True)
class Sums(LinearMap):
    """Row i of the argument, times weights[i], adds to row groups[i]. With no groups, all add to one row.

    A row of weight zero is left out, even if it is NaN.
    """

    shape: tuple[int, int]
    weights: Numbers = 1.0
    groups: Index | None = None

    def dot(self, columns: Array) -> Array:
        weights = self.weights
        if not isinstance(weights, float) and not weights.all():
            columns = np.where(weights[:, None] == 0, 0.0, columns)
        if self.groups is None:
            return (weights * columns.sum(axis=0) if isinstance(weights, float) else weights @ columns)[None]
        if columns.shape[1] == 1:
            return totals_by(self.groups, weights * columns[:, 0], self.shape[0])[:, None]
        if columns.size > _CELLS_WORTH_SCIPY:
            return cast(Array, self.sparse() @ columns)
        totals = np.zeros((self.shape[0], columns.shape[1]))
        np.add.at(totals, self.groups, as_column(weights) * columns)
        return totals

    def transposed_dot(self, columns: Array) -> Array:
        return Selection((self.shape[1], self.shape[0]), self.weights, self.targets()).dot(columns)

    def with_entries(self, change: Change) -> "Sums":
        return Sums(self.shape, change(self.weights), self.groups)

    def targets(self) -> Index:
        return np.zeros(self.shape[1], dtype=np.intp) if self.groups is None else self.groups

    def sparse(self) -> "csr_array":
        weights = for_each_row(self.weights, self.shape[1])
        kept = np.flatnonzero(weights)
        return sparse_matrix(weights[kept], self.targets()[kept], kept, self.shape)


@dataclass(eq=False, slots=True)
class Placement(LinearMap):
    """The argument's rows, from this row of the result on."""

    shape: tuple[int, int]
    start: int

    def dot(self, columns: Array) -> Array:
        placed = np.zeros((self.shape[0], columns.shape[1]))
        placed[self.start : self.start + self.shape[1]] = columns
        return placed

    def transposed_dot(self, columns: Array) -> Array:
        return columns[self.start : self.start + self.shape[1]]

    def with_entries(self, change: Change) -> "Placement":
        return self


class Dense(LinearMap):
    __slots__ = ("matrix", "shape")

    def __init__(self, matrix: Array) -> None:
        self.matrix, self.shape = matrix, (matrix.shape[0], matrix.shape[1])

    def dot(self, columns: Array) -> Array:
        return self.matrix @ columns

    def transposed_dot(self, columns: Array) -> Array:
        return self.matrix.T @ columns

    def with_entries(self, change: Change) -> "Dense":
        return Dense(change(self.matrix))


class Product(LinearMap):
    """One map after another. `with_entries` changes each, so it only bounds the entries of the whole."""

    __slots__ = ("inner", "outer", "shape")

    def __init__(self, outer: LinearMap, inner: LinearMap) -> None:
        self.outer, self.inner, self.shape = outer, inner, (outer.shape[0], inner.shape[1])

    def dot(self, columns: Array) -> Array:
        return self.outer.dot(self.inner.dot(columns))

    def transposed_dot(self, columns: Array) -> Array:
        return self.inner.transposed_dot(self.outer.transposed_dot(columns))

    def with_entries(self, change: Change) -> "Product":
        return Product(self.outer.with_entries(change), self.inner.with_entries(change))
