"""The full convolution of two columns, whose derivative is a convolution too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from symerr.arrays import Array, Index, Numbers, Shape
from symerr.graph.maps import Change, LinearMap
from symerr.graph.primitive import Expansion, Primitive, require
from symerr.units.unit import Unit

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_CONVOLUTIONS = 256  # for a set of covariances; beyond that, the general route is no slower
_PRODUCTS_IN_A_ROW = 16  # that NumPy's convolve does in the time of one row of other work


@dataclass(eq=False)
class Convolving(LinearMap):
    """From a column of this length to its convolution with the kernel."""

    kernel: Array
    length: int

    def __post_init__(self) -> None:
        self.shape = self.length + self.kernel.size - 1, self.length

    def dot(self, columns: Array) -> Array:
        found = np.zeros((columns.shape[1], self.shape[0]))
        for column, into in zip(columns.T, found):
            if (used := np.flatnonzero(column)).size:  # it is often a single row
                into[used[0] : used[-1] + self.kernel.size] = np.convolve(column[used[0] : used[-1] + 1], self.kernel)
        return found.T

    def transposed_dot(self, columns: Array) -> Array:
        return Convolving(self.kernel[::-1], self.shape[0]).dot(columns)[self.kernel.size - 1 : self.shape[0]]

    def with_entries(self, change: Change) -> "Convolving":
        return Convolving(change(self.kernel), self.length)

    def entries(self, rows: Index, columns: Index) -> Array:
        lags = rows - columns
        return np.where((lags >= 0) & (lags < self.kernel.size), self.kernel.take(lags, mode="clip"), 0.0)

    def covariances(self, other: LinearMap, middle: "csr_array", rows: Index, others: Index) -> Array | None:
        """Each diagonal of the middle adds to each diagonal of the result by one convolution."""
        cells = middle.tocoo()
        offsets, gaps = np.unique(cells.col - cells.row), np.unique(others - rows)
        if not isinstance(other, Convolving) or offsets.size * gaps.size > _MOST_CONVOLUTIONS:
            return None
        found, lags = np.zeros(rows.size), np.arange(self.kernel.size)
        for offset in offsets.tolist():
            is_on = cells.col - cells.row == offset
            diagonal = np.bincount(cells.row[is_on], cells.data[is_on], self.length)
            for gap in gaps.tolist():
                products, wanted = self.kernel * other.entries(lags + gap, lags * 0 + offset), others - rows == gap
                found[wanted] += np.convolve(diagonal, products)[rows[wanted]]
        return found


@dataclass(eq=False)
class Convolution(Primitive):
    kind = "convolution"

    unit: Unit
    name: str | None = None
    work: int = 0

    @classmethod
    def of(cls, shapes: Sequence[Shape], unit: Unit, name: str | None = None) -> Self:
        (n,), (k,) = shapes
        return cls(unit, name, n * k // _PRODUCTS_IN_A_ROW)

    def is_linear_in(self, varying: tuple[bool, ...]) -> bool:
        return not all(varying)

    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> Array:
        trials = max(arg.shape[-1] for arg in args)
        a, b = (np.broadcast_to(arg.T, (trials, len(arg))) for arg in args)
        return np.array(list(map(np.convolve, a, b))).T

    def expansion(self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> Expansion:
        a, b = map(np.asarray, args)
        slopes = [Convolving(b, a.size), Convolving(a, b.size)]
        if radii[0] is None or radii[1] is None:
            return Expansion(slopes)
        of_a, of_b = np.full(a.shape, radii[0]), np.full(b.shape, radii[1])
        size_a, size_b = (np.fmax.reduce(each, initial=1e-300) for each in (of_a, of_b))
        in_quadrature = size_a * size_b * np.sqrt(np.convolve((of_a / size_a) ** 2, (of_b / size_b) ** 2))
        remainder = np.convolve(of_a, of_b)
        return Expansion(slopes, remainder, apart=lambda: (remainder, in_quadrature))

    def saved(self) -> dict[str, Any]:
        return {}

    @classmethod
    def restored(cls, saved: Mapping[str, Any], shape: Shape, shapes: Sequence[Shape]) -> Self:
        (n,), (k,) = shapes
        require(n and k and shape == (n + k - 1,), "sizes differ")
        return cls.of(shapes, saved["unit"], saved["name"])
