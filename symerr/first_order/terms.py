"""One term of a Jacobian by an array source: `left` times a `base`, whose rows are combinations of the source's.

With no base, the term is diagonal, sparse or small. With a base of few rows it has low rank, as a mean's or a fit's
has. A base may also stay an operator, as that of a running sum does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array, Index
from symerr.errors import SymerrError
from symerr.first_order.matrices import (
    SMALL,
    Matrix,
    Written,
    dense,
    entries_at,
    has_independent_rows,
    nonzeros,
    row_dots,
    row_sizes,
    same,
    selected,
    sparse,
    summed,
    times,
    transposed_times,
)
from symerr.graph.maps import Dense, LinearMap, Selection, Sums, at, totals_by

MAX_WORK = 4_000_000_000  # passes times the rows that each goes through
NARROW = 16  # columns, up to which a matrix is written out whatever its rows
_CELLS_AT_A_TIME = 2**21
_LARGEST_GRAM = 2**25  # cells
_MOST_MEETINGS = 64  # for each row, between the entries of two matrices, for their product to count as sparse
_LONG_ROW = 4  # entries; sums of more become a base, so that rows which share them need not repeat them


@dataclass(eq=False)
class Base:
    """A matrix whose entries are at most about 1 in size, so that their squares neither overflow nor underflow.

    It is written out, or it is a map times another term.
    """

    shape: tuple[int, int]
    matrix: "Written | None" = None
    step: LinearMap | None = None
    inner: "Term | None" = None
    own_gram: "Written | None" = field(default=None, compare=False)

    def __hash__(self) -> int:
        if self.matrix is None:
            return hash((self.shape, type(self.step)))
        cells = self.matrix if isinstance(self.matrix, np.ndarray) else self.matrix.indices
        return hash((self.shape, cells.sum()))

    def __eq__(self, other: object) -> bool:
        return same(self, other)

    def dot(self, columns: Array) -> Array:
        if self.step and self.inner:
            return self.step.dot(self.inner.dot(columns))
        assert self.matrix is not None
        return np.asarray(self.matrix @ columns)

    def transposed_dot(self, columns: Array) -> Array:
        if self.step and self.inner:
            return self.inner.transposed_dot(self.step.transposed_dot(columns))
        return transposed_times(self.matrix, columns)


class Stencil(Dense):
    """A sum of selections, as one sparse matrix."""

    def __init__(self, parts: Sequence[Selection]) -> None:
        from scipy.sparse import csr_array

        shape, count = parts[0].shape, len(parts)
        index = np.int32 if count * max(shape) < 2**31 else np.intp
        weights = np.stack([np.broadcast_to(part.weights, shape[0]) for part in parts], axis=1)
        columns = np.stack([part.positions().astype(index) for part in parts], axis=1)
        starts = np.arange(0, weights.size + 1, count, dtype=index)
        super().__init__(csr_array((weights.ravel(), columns.ravel(), starts), shape=shape))


class Term(NamedTuple):
    left: Matrix
    base: Base | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.left.shape[0], (self.base or self.left).shape[1]

    @property
    def cost(self) -> int:
        """Of one pass through it, in rows."""
        inner = self.base and self.base.inner
        return sum(self.shape) + (inner.cost if inner else 0)

    def dot(self, columns: Array) -> Array:
        return np.asarray(times(self.left, self.base.dot(columns) if self.base else columns))

    def transposed_dot(self, columns: Array) -> Array:
        found = transposed_times(self.left, columns)
        return self.base.transposed_dot(found) if self.base else found

    def written(self, rows: Index) -> Array:
        """These rows, in full."""
        left = dense(selected(self.left, Selection((rows.size, self.shape[0]), 1.0, rows)))
        return self.base.transposed_dot(left.T).T if self.base else left

    def mapped(self, step: LinearMap) -> "Term":
        """step·term"""
        left, base = self
        rows, (count, width) = step.shape[0], left.shape
        is_dense = isinstance(left, np.ndarray)
        if isinstance(step, Selection | Stencil):
            would_grow = rows > count and rows * width > SMALL and width > (NARROW if base else 1)
            if would_grow and isinstance(left, np.ndarray):
                return _through(left, base).mapped(step)
            if isinstance(step, Selection):
                return Term(selected(left, step), base)
            return Term(step.matrix @ (dense(left) if is_dense or width <= NARROW else sparse(left)), base)
        if isinstance(step, Sums):
            found = summed(left, step)
            is_long = found.size > max(_LONG_ROW * rows, SMALL if isinstance(found, np.ndarray) else 0)
            return _through(found, None) if is_long and not base else Term(found, base)
        is_cheap = width <= NARROW or max(rows, count) * width <= SMALL or (is_dense and rows <= count)
        if is_cheap and not step.keeps_digits:
            return Term(step.dot(dense(left)), base)
        return _after(step, self)


def _through(matrix: Written, base: Base | None) -> Term:
    """matrix·base, with all of it in the base of the new term."""
    sizes, rows = row_sizes(matrix), matrix.shape[0]
    scaled = times(Selection((rows, rows), 1 / np.where(sizes > 1e-300, sizes, 1.0)), matrix)
    left = Selection((rows, rows), np.where(sizes <= 1e-300, 1.0, sizes))
    if base:
        return Term(left, Base((rows, base.shape[1]), step=Selection((rows, rows)), inner=Term(scaled, base)))
    return Term(left, Base(scaled.shape, scaled))


def _after(step: LinearMap, inner: Term) -> Term:
    """step·inner, with the step kept as an operator."""
    (rows, count), size = step.shape, float(np.fmax.reduce(row_sizes(inner.left), initial=0.0)) or 1.0
    size = 1.0 if 1e-50 < size < 1e50 else size
    inner = inner if size == 1 else inner.mapped(Selection((count, count), 1 / size))
    return Term(Selection((rows, rows), size), Base((rows, inner.shape[1]), step=step, inner=inner))


def in_passes(count: int, cost: int) -> Iterator[Index]:
    """Positions from 0 to `count`, in blocks that fit in memory."""
    if count * cost > MAX_WORK:
        message = f"these rows are so correlated that their uncertainties take {count:,} passes over {cost:,} numbers"
        raise SymerrError(f"{message}, and the limit is {MAX_WORK:,} in all", hint="take fewer rows, or sum them first")
    size = max(1, _CELLS_AT_A_TIME // max(cost, 1))
    return (np.arange(start, min(start + size, count)) for start in range(0, count, size))


def gram(a: Base, b: Base | None) -> "Written | None":
    """a·bᵀ, where no base stands for the identity; None if that is too large to write out."""
    if a is b and a.own_gram is not None:
        return a.own_gram
    found: Written | None
    if a.matrix is not None and b is None:
        found = a.matrix
    elif a.matrix is not None and b and b.matrix is not None:
        found = a.matrix @ b.matrix.T
    elif (rows := a.shape[0]) * (others := b.shape[0] if b else a.shape[1]) > _LARGEST_GRAM:
        return None
    elif b and rows > others:
        found = gram(b, a)
        return None if found is None else found.T
    elif a is not b or (found := _known_gram(a)) is None:
        whole = Term(Selection((rows, rows)), a)
        blocks = (whole.written(block) for block in in_passes(rows, whole.cost))
        found = np.vstack([np.empty((0, others)), *(b.dot(block.T).T if b else block for block in blocks)])
    if a is b:
        a.own_gram = found
    return found


def _known_gram(base: Base) -> Array | None:
    if not (base.step and base.inner) or base.inner.base or not has_independent_rows(base.inner.left):
        return None
    left = base.inner.left
    return base.step.weighted_gram(np.square(left.weights) if isinstance(left, Selection) else row_dots(left, left))


def term_dots(a: Term, b: Term) -> Array | None:
    """The diagonal of a·bᵀ, or None if there is no quicker way to it than by passes."""
    if a.base is None:
        a, b = b, a
    if a.base is None:
        return row_dots(a.left, b.left)
    if a.base.shape[0] > NARROW and (found := _by_the_step(a, b)) is not None:
        return found
    sides = a.base.shape[0], b.base.shape[0] if b.base else a.shape[1]
    if a.base.matrix is None and sides[0] * sides[1] > _CELLS_AT_A_TIME and a.shape[0] <= min(sides):
        return None  # the whole product would take no fewer passes, and would have to be kept
    if (middle := gram(a.base, b.base)) is None:
        return None
    if isinstance(a.left, Selection) and isinstance(b.left, Selection):
        return a.left.weights * b.left.weights * entries_at(middle, a.left.positions(), b.left.positions())
    if middle.shape[0] < middle.shape[1]:
        return row_dots(a.left, times(b.left, middle.T))
    return row_dots(times(a.left, middle), b.left)


def _by_the_step(a: Term, b: Term) -> Array | None:
    """An operator on sparse rows knows its own covariances with another such, and with sparse rows."""
    step, inner = (a.base.step, a.base.inner) if a.base else (None, None)
    if not step or not inner or inner.base or isinstance(a.left, np.ndarray) or isinstance(b.left, np.ndarray):
        return None
    if a is b and isinstance(a.left, Selection) and has_independent_rows(inner.left):
        variances = step.variances(row_dots(inner.left, inner.left))
        if variances is not None:
            return np.square(a.left.weights) * at(variances, a.left.picks)
    other = Term(b.left) if b.base is None else b.base.inner
    if not other or other.base:
        return None
    weights, rows, picks = nonzeros(a.left)
    ours, theirs = sparse(inner.left), sparse(other.left)
    meetings = np.bincount(ours.indices, minlength=a.shape[1]) @ np.bincount(theirs.indices, minlength=a.shape[1])
    if meetings > (most := max(_CELLS_AT_A_TIME, _MOST_MEETINGS * a.cost)):  # as when a few rows were broadcast to many
        return None
    middle = theirs @ ours.T
    # Each entry of a's left matrix meets each entry in the same row of b's.
    meeting = middle if b.base is None else b.left
    if np.bincount(nonzeros(meeting)[1], minlength=b.shape[0])[rows].sum() > most:  # as in a sum of many rows
        return None
    products, pairs, others = nonzeros(selected(meeting, Selection((rows.size, b.shape[0]), weights, rows)))
    if b.base and b.base.step:
        found = step.covariances(b.base.step, middle.T.tocsr(), picks[pairs], others)
    else:
        found = step.entries(picks[pairs], others)
    return None if found is None else totals_by(rows[pairs], products * found, a.shape[0])
