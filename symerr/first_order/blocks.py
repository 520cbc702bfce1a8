"""A Jacobian by one array source, as a sum of terms. Its columns are the source's rows, each divided by its u."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import combinations_with_replacement, product
from typing import cast

import numpy as np

from symerr.arrays import Array, Index, Numbers
from symerr.first_order.matrices import (
    SMALL,
    Matrix,
    added,
    dense,
    entries_at,
    factor_of,
    has_independent_rows,
    nonzeros,
    powered,
    row_sizes,
    sparse,
    times,
    written,
)
from symerr.first_order.terms import NARROW, Base, Term, gram, in_passes, term_dots
from symerr.graph.maps import LinearMap, Selection, at, totals_by

_MOST_BASES = 6  # that are written out; more are joined into one
_CANCELLED = 1e-6  # a variance this small beside its terms has lost digits, and is found again from the row itself
_WORK_TO_REDO = 2**26  # beyond it, only the rows that are left with too few digits are
_TOO_FEW_DIGITS = 1e-9  # a variance this small beside its terms may give u to fewer than six digits
_ROUNDING = 1e-24  # of the terms; what a row that cancels wholly is left with when it is found again
_PROBES = 4


class OwnBlock(LinearMap):
    """A slope by rows that are not in memory, which gives a kind of block of its own."""

    @abstractmethod
    def after(self, block: "Block") -> "Block": ...


class Block:
    __slots__ = ("terms",)

    def __init__(self, terms: list[Term]) -> None:
        self.terms = terms

    @staticmethod
    def diagonal(weights: Numbers, size: int) -> "Block":
        return Block([Term(Selection((size, size), weights))])

    @staticmethod
    def total(pieces: Sequence[tuple[int, "Block"]], rows: int) -> "Block":
        """The sum of blocks, each placed from some row on. Terms with equal bases merge, so that they can cancel."""
        if len(pieces) == 1 and pieces[0][1].shape[0] == rows:
            return pieces[0][1]
        return pieces[0][1].merged(pieces, rows)

    @classmethod
    def merged(cls, pieces: Sequence[tuple[int, "Block"]], rows: int) -> "Block":
        distinct = {id(term.base): term.base for _, block in pieces for term in block.terms}
        if sum([base is not None for base in distinct.values()]) > 1:
            by_content: dict[Base | None, Base | None] = {}
            distinct = {key: by_content.setdefault(base, base) for key, base in distinct.items()}
        lefts: dict[int, list[tuple[int, Matrix]]] = {}
        for start, block in pieces:
            for left, base in block.terms:
                lefts.setdefault(id(distinct[id(base)]), []).append((start, left))
        terms = [Term(added(found, (rows, found[0][1].shape[1])), distinct[key]) for key, found in lefts.items()]
        return Block(_joined(terms) if len(terms) > _MOST_BASES else terms)

    @property
    def shape(self) -> tuple[int, int]:
        return self.terms[0].shape

    @property
    def cost(self) -> int:
        return sum([term.cost for term in self.terms])

    @property
    def plain(self) -> "Matrix | None":
        """The block as one matrix, if it has no base."""
        return self.terms[0].left if len(self.terms) == 1 and self.terms[0].base is None else None

    def mapped(self, step: LinearMap) -> "Block":
        return step.after(self) if isinstance(step, OwnBlock) else Block([term.mapped(step) for term in self.terms])

    def sizes(self) -> Array:
        """For each row, about the size of its largest entry."""
        return cast(Array, np.maximum.reduce([row_sizes(term.left) for term in self.terms]))

    def written(self, rows: Index | None = None) -> Array:
        rows = np.arange(self.shape[0]) if rows is None else rows
        return cast(Array, np.add.reduce([term.written(rows) for term in self.terms]))

    def dot(self, columns: Array) -> Array:
        return cast(Array, np.add.reduce([term.dot(columns) for term in self.terms]))

    def transposed_dot(self, columns: Array) -> Array:
        return cast(Array, np.add.reduce([term.transposed_dot(columns) for term in self.terms]))

    def variances(self) -> Array:
        """The squared length of each row."""
        if len(self.terms) == 1 and (self.terms[0].base is None or isinstance(self.terms[0].left, Selection)):
            return self.row_dots(self)
        total = size = np.zeros(self.shape[0])
        for a, b in combinations_with_replacement(self.terms, 2):
            if (found := term_dots(a, b)) is None:
                return self._in_passes(self)
            total, size = (total + found, size + _uncancelled(a, found)) if a is b else (total + 2 * found, size)
        if not (rows := (total < _CANCELLED * size).nonzero()[0]).size:
            return total
        if rows.size * self.cost > _WORK_TO_REDO:
            rows = np.flatnonzero(total < _TOO_FEW_DIGITS * size)
            total[rows] = 0
            rows = rows[self._rough_variances()[rows] > _ROUNDING * size[rows]] if rows.size else rows
        for block in in_passes(rows.size, self.cost):
            total[rows[block]] = np.square(self.written(rows[block])).sum(axis=1)
        return total

    def _rough_variances(self) -> Array:
        """From a few random directions, in which the terms cancel before they are squared."""
        directions = np.random.default_rng(0).standard_normal((self.shape[1], _PROBES))
        return cast(Array, np.square(self.dot(directions)).mean(axis=1))

    def row_dots(self, other: "Block") -> Array:
        """The diagonal of self·otherᵀ."""
        total = None
        for a, b in product(self.terms, other.terms):
            if (found := term_dots(a, b)) is None:
                return self._in_passes(other)
            total = found if total is None else total + found
        assert total is not None
        return total

    def _in_passes(self, other: "Block") -> Array:
        """By rows or by columns, whichever are fewer."""
        (rows, columns), total = self.shape, np.zeros(self.shape[0])
        for block in in_passes(min(rows, columns), self.cost + other.cost):
            if rows <= columns:
                ours = self.written(block)
                total[block] = np.einsum("ij,ij->i", ours, ours if other is self else other.written(block))
            else:
                ours = self.dot(units := dense(Selection((block.size, columns), 1.0, block)).T)
                total += np.einsum("ij,ij->i", ours, ours if other is self else other.dot(units))
        return total

    def covariance(self) -> Array:
        """self·selfᵀ"""
        rows = self.shape[0]
        total = np.zeros((rows, rows))
        for a, b in combinations_with_replacement(sorted(self.terms, key=lambda term: term.base is None), 2):
            if a.base is None:
                found = dense(times(a.left, written(b.left).T))
            elif (middle := gram(a.base, b.base)) is not None:
                found = dense(times(a.left, times(b.left, middle.T).T))
            else:
                return np.vstack([self.dot(self.written(block).T).T for block in in_passes(rows, 2 * self.cost)])
            total += found if a is b else found + found.T
        return total

    def width(self) -> int:
        """How many columns `factor` needs at most."""
        return min(self.shape[0], sum([_used(term).size for term in self.terms]))

    def factor(self) -> Array:
        """F, with F·Fᵀ equal to self·selfᵀ."""
        used, rows = list(map(_used, self.terms)), self.shape[0]
        if isinstance(self.plain, np.ndarray):
            return self.plain[:, used[0]]
        if sum([columns.size for columns in used]) > max(rows, NARROW):
            return factor_of(self.covariance())
        picks = [Selection((columns.size, term.left.shape[1]), 1.0, columns) for columns, term in zip(used, self.terms)]
        starts = np.cumsum([0, *(columns.size for columns in used)]).tolist()
        pieces = [(start, Block([Term(pick, term.base)])) for start, pick, term in zip(starts, picks, self.terms)]
        lefts = [dense(times(term.left, written(pick).T)) for pick, term in zip(picks, self.terms)]
        return np.hstack(lefts) @ factor_of(Block.total(pieces, starts[-1]).covariance())

    def sparse_form(self) -> "Matrix | None":
        """The block as one matrix, if that is not much larger than its terms."""
        pieces: list[tuple[int, Matrix]] = []
        for left, base in self.terms:
            if base is None:
                pieces.append((0, left))
                continue
            if base.matrix is None:
                return None
            lengths = np.bincount(nonzeros(base.matrix)[1], minlength=base.shape[0])
            if lengths[nonzeros(left)[2]].sum() > SMALL + NARROW * sum(self.shape):
                return None
            pieces.append((0, times(left, base.matrix)))
        return added(pieces, self.shape)

    def fourth_powers(self) -> Array:
        """For each row, the sum of the fourth powers of its entries."""
        ones = np.ones((self.shape[1], 1))
        if (matrix := self.sparse_form()) is not None:
            return np.asarray(times(powered(matrix, 4), ones))[:, 0]
        based, rest = [term for term in self.terms if term.base], [(0, t.left) for t in self.terms if not t.base]
        left, base = _one_to_a_row(based[0].left), based[0].base
        if left and base and len(based) == 1 and (base.matrix is not None or not rest) and (power := _fourth(base)):
            total = Term(powered(left, 4), power).dot(ones)[:, 0]
            if not rest:
                return total
            own, rows, columns = nonzeros(added(rest, self.shape))  # where these meet that term, the two add first
            shared = at(left.weights, rows) * entries_at(base.matrix, left.positions()[rows], columns)
            return total + np.bincount(rows, (own + shared) ** 4 - shared**4, total.size)
        blocks = in_passes(self.shape[0], self.cost)
        return np.concatenate([np.square(np.square(self.written(block))).sum(axis=1) for block in blocks])


def _used(term: Term) -> Index:
    """The columns of the left matrix that hold anything."""
    return np.flatnonzero(np.bincount(nonzeros(term.left)[2]))


def _uncancelled(term: Term, variances: Array) -> Array:
    """What a term's variances would be if the rows of its base could not cancel."""
    own = term.base.own_gram if term.base else None
    if own is None or isinstance(term.left, Selection):
        return variances
    return np.asarray(times(powered(term.left, 2), own.diagonal()[:, None]))[:, 0]


def _joined(terms: list[Term]) -> list[Term]:
    from scipy.sparse import hstack, vstack

    joinable = [(left, base.matrix) for left, base in terms if base and base.matrix is not None]
    if len(joinable) < 2:
        return terms
    left = hstack([sparse(left) for left, _ in joinable], format="csr")
    matrix = vstack([sparse(matrix) for _, matrix in joinable], format="csr")
    others = [term for term in terms if not term.base or term.base.matrix is None]
    return [*others, Term(left.toarray() if 4 * left.nnz > np.prod(left.shape) else left, Base(matrix.shape, matrix))]


def _one_to_a_row(matrix: Matrix) -> Selection | None:
    """The matrix as a selection, if it is one."""
    if isinstance(matrix, Selection):
        return matrix
    entries, rows, columns = nonzeros(matrix)
    if np.bincount(rows).max(initial=0) > 1:
        return None
    count = matrix.shape[0]
    return Selection(matrix.shape, totals_by(rows, entries, count), np.bincount(rows, columns, count).astype(np.intp))


def _fourth(base: Base) -> Base | None:
    """With each entry to the fourth power, if each entry is a single product."""
    if base.matrix is not None:
        return Base(base.shape, base.matrix**4)
    if not (base.step and base.inner) or base.inner.base or not has_independent_rows(base.inner.left):
        return None
    step = base.step.with_entries(lambda entries: entries**4)
    return Base(base.shape, step=step, inner=Term(powered(base.inner.left, 4)))
