"""Linear operations, each of which is its own derivative: taking rows, joining them, and summing them."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from symerr.arrays import Array, Index, Numbers, Shape
from symerr.graph.maps import Change, LinearMap, Placement, Selection, Sums, at, totals_by
from symerr.graph.primitive import Expansion, Primitive, Summand, require
from symerr.units.unit import Unit

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_DIAGONALS = 64


def _by_rows(trials: Array) -> Array:
    return trials.reshape(-1, trials.shape[-1])


def _as_rows(saved: Numbers, count: int, size: int) -> Index:
    rows = np.ravel(saved).astype(np.intp)
    require(rows.size == count and ((rows >= 0) & (rows < size)).all(), "rows are out of range")
    return rows


class Linear(Primitive):
    __slots__ = ()

    def is_linear_in(self, varying: tuple[bool, ...]) -> bool:
        return True


@dataclass(eq=False, slots=True)
class Gather(Linear):
    """Rows of its one argument, by flat position. The result has the shape of `rows`."""

    kind, since = "pick", 1

    rows: int | Index
    unit: Unit
    name: str | None = None

    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> Array:
        return _by_rows(args[0])[self.rows]

    def expansion(self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> Expansion:
        picks = np.array([self.rows]) if isinstance(self.rows, int) else self.rows.ravel()
        return Expansion([Selection((picks.size, np.size(args[0])), 1.0, picks)])

    def for_rows(self, rows: Index, shape: Shape, shapes: Sequence[Shape]) -> tuple[Primitive, list[Index]]:
        return replace(self, rows=np.arange(rows.size)), [np.ravel(self.rows)[rows]]

    def summands(self, rows: Index, shapes: Sequence[Shape], most: int) -> list[Summand]:
        return [Summand(0, np.ravel(self.rows)[rows])]

    def saved(self) -> dict[str, object]:
        return {"rows": self.rows if isinstance(self.rows, int) else self.rows.ravel()}

    @classmethod
    def restored(cls, saved: Mapping[str, Any], shape: Shape, shapes: Sequence[Shape]) -> Self:
        (own,) = shapes
        require(own, "a single number has no rows")
        rows = _as_rows(saved["rows"], math.prod(shape), math.prod(own))
        return cls(rows.reshape(shape) if shape else int(rows[0]), saved["unit"], saved["name"])


@dataclass(eq=False)
class Concatenate(Linear):
    """A column made of the rows of its arguments, one argument after another."""

    kind, since = "stack", 1

    starts: list[int]  # the first row of each argument, and then the number of rows
    unit: Unit
    name: str | None = None

    @classmethod
    def of(cls, sizes: Sequence[int], unit: Unit, name: str | None = None) -> Self:
        return cls(list(itertools.accumulate(sizes, initial=0)), unit, name)

    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> Array:
        joined = np.empty((self.starts[-1], max([arg.shape[-1] for arg in args])))
        for arg, start, stop in zip(args, self.starts, self.starts[1:]):
            joined[start:stop] = _by_rows(arg)
        return joined

    def expansion(self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> Expansion:
        total = self.starts[-1]
        return Expansion([Placement((total, stop - start), start) for start, stop in itertools.pairwise(self.starts)])

    def for_rows(self, rows: Index, shape: Shape, shapes: Sequence[Shape]) -> tuple[Primitive, list[Index]]:
        cuts = np.searchsorted(rows, self.starts).tolist()
        parts = [rows[first:last] - start for first, last, start in zip(cuts, cuts[1:], self.starts)]
        return replace(self, starts=cuts), parts

    def pattern(self, rows: Index, shapes: Sequence[Shape]) -> Index:
        return np.searchsorted(self.starts, rows, side="right") - 1

    def summands(self, rows: Index, shapes: Sequence[Shape], most: int) -> list[Summand]:
        position = int(self.pattern(rows[:1], shapes)[0])
        return [Summand(position, rows - self.starts[position])]

    def saved(self) -> dict[str, object]:
        return {}

    @classmethod
    def restored(cls, saved: Mapping[str, Any], shape: Shape, shapes: Sequence[Shape]) -> Self:
        sizes = list(map(math.prod, shapes))
        require(shape == (sum(sizes),), "sizes differ")
        return cls.of(sizes, saved["unit"], saved["name"])


@dataclass(eq=False)
class SegmentSum(Linear):
    """Weighted sums of its one argument's rows."""

    kind, since = "reduction", 1

    of: str  # "sum", "mean", "weighted_mean" or "combination"
    sums: Sums
    shape: Shape
    unit: Unit
    name: str | None = None

    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> Array:
        return self.sums.dot(_by_rows(args[0])).reshape(*self.shape, args[0].shape[-1])

    def expansion(self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> Expansion:
        return Expansion([self.sums])

    def _terms(self, rows: Index) -> Index:
        """The argument's rows that count in these sums."""
        counts = np.broadcast_to(np.not_equal(self.sums.weights, 0), self.sums.shape[1])
        return np.flatnonzero(counts if self.sums.groups is None else counts & np.isin(self.sums.groups, rows))

    def for_rows(self, rows: Index, shape: Shape, shapes: Sequence[Shape]) -> tuple[Primitive, list[Index]]:
        terms = self._terms(rows)
        groups = None if self.sums.groups is None else np.searchsorted(rows, self.sums.groups[terms])
        sums = Sums((rows.size, terms.size), at(self.sums.weights, terms), groups)
        return replace(self, sums=sums, shape=rows.shape), [terms]

    def pattern(self, rows: Index, shapes: Sequence[Shape]) -> Index:
        return np.bincount(self.sums.targets()[self._terms(rows)], minlength=self.sums.shape[0])[rows]

    def summands(self, rows: Index, shapes: Sequence[Shape], most: int) -> list[Summand] | None:
        terms, distinct = self._terms(rows), np.unique(rows)
        if not 0 < terms.size <= most * distinct.size:
            return None
        by_sum = terms[np.argsort(self.sums.targets()[terms], kind="stable")].reshape(distinct.size, -1)
        return [Summand(0, each, at(self.sums.weights, each)) for each in by_sum[np.searchsorted(distinct, rows)].T]

    def saved(self) -> dict[str, object]:
        return {"of": self.of, "weights": self.sums.weights, "groups": self.sums.groups}

    @classmethod
    def restored(cls, saved: Mapping[str, Any], shape: Shape, shapes: Sequence[Shape]) -> Self:
        (own,) = shapes
        size, count, weights = math.prod(own), math.prod(shape), saved["weights"]
        require(own and np.shape(weights) in ((), (size,)), "the weights do not match the rows")
        groups = _as_rows(saved["groups"], size, count) if shape else None
        sums = Sums((count, size), weights if np.ndim(weights) else float(weights), groups)
        return cls(str(saved["of"]), sums, shape, saved["unit"], saved["name"])


@dataclass(eq=False)
class Running(LinearMap):
    """Running sums along the middle axis of an array of shape `lanes`."""

    lanes: tuple[int, int, int]

    def __post_init__(self) -> None:
        self.shape = (math.prod(self.lanes),) * 2

    def dot(self, columns: Array) -> Array:
        return columns.reshape(*self.lanes, columns.shape[1]).cumsum(axis=1).reshape(columns.shape)

    def transposed_dot(self, columns: Array) -> Array:
        return self.dot(columns[::-1])[::-1]

    def with_entries(self, change: Change) -> "Running":
        return self

    def variances(self, of_independent_rows: Array) -> Array:
        return self.dot(of_independent_rows[:, None])[:, 0]

    def entries(self, rows: Index, columns: Index) -> Array:
        _, length, step = self.lanes
        is_one_lane = (rows // (length * step) == columns // (length * step)) & (rows % step == columns % step)
        return cast(Array, (is_one_lane & (columns <= rows)).astype(float))

    def covariances(self, other: LinearMap, middle: "csr_array", rows: Index, others: Index) -> Array | None:
        if not isinstance(other, Running) or other.lanes != self.lanes:
            return None
        cells = middle.tocoo()
        if np.array_equal(rows, others):  # a cell counts from the later of its row and its column on
            first, last = np.minimum(cells.row, cells.col), np.maximum(cells.row, cells.col)
            return cast(
                Array,
                self.dot(totals_by(last, cells.data * self.entries(last, first), self.shape[0])[:, None])[rows, 0],
            )
        offsets = np.unique(cells.col - cells.row)
        if offsets.size > _MOST_DIAGONALS or self.lanes[1] < self.shape[0]:
            return None
        total = np.zeros(rows.size)
        for offset in offsets.tolist():  # cell (i, i + offset) counts if i ≤ row and i + offset ≤ other
            sums = np.cumsum(np.pad(middle.diagonal(offset), (1 + max(0, -offset), max(0, offset))))
            total += sums[np.maximum(np.minimum(rows, others - offset) + 1, 0)]
        return total


@dataclass(eq=False)
class CumulativeSum(Linear):
    kind = "cumsum"

    axis: int
    unit: Unit
    name: str | None = None

    def replay(self, args: Sequence[Array], centres: Sequence[Array]) -> Array:
        return args[0].cumsum(axis=self.axis)

    def expansion(self, value: Numbers, args: Sequence[Numbers], radii: Sequence[Numbers | None]) -> Expansion:
        shape, axis = np.shape(value), self.axis
        return Expansion([Running((math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])))])

    def saved(self) -> dict[str, object]:
        return {"axis": self.axis}

    @classmethod
    def restored(cls, saved: Mapping[str, Any], shape: Shape, shapes: Sequence[Shape]) -> Self:
        require(list(shapes) == [shape] and saved["axis"] in range(len(shape)), "the axis does not fit")
        return cls(int(saved["axis"]), saved["unit"], saved["name"])
