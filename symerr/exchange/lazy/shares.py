"""A Jacobian by a lazy column, whose rows are never written out.

The sums of one call share no row, so what the column adds to each is an independent variable, and an ordinary block
by those variables does until sums from two calls meet. Then one pass finds how they are correlated.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NoReturn

import numpy as np

from symerr.arrays import Array, Index
from symerr.errors import SymerrError
from symerr.exchange.lazy.rows import Rows
from symerr.exchange.with_dask import Arrays, Blocks
from symerr.first_order.blocks import Block, OwnBlock
from symerr.first_order.matrices import Written, sparse
from symerr.first_order.terms import Base, Term
from symerr.graph.maps import Change, LinearMap, Selection, sparse_matrix


@dataclass(frozen=True)
class Weights:
    """How each row of a column moves the sum that it adds to. Those of one sum have a length of 1."""

    rows: Rows
    numbers: Sequence[float]
    radii: Sequence[float | None]
    position: int  # of the column, among the inputs
    lengths: Array

    def on(self, blocks: Blocks) -> tuple[Index, Array]:
        slopes = self.rows.expanded(blocks, self.numbers, self.radii)[1][self.position]
        groups = self.rows.groups(blocks, slopes.size)
        return groups, np.where(self.lengths[groups] > 0, slopes / self.lengths[groups], 0.0)


@dataclass(unsafe_hash=True)
class Share:
    """One column's part in the sums of one call. A saved one has no weights, but keeps what was found from them."""

    key: int
    count: int = field(compare=False)
    weights: Weights | None = field(default=None, compare=False)
    arrays: Arrays = field(default_factory=Arrays, compare=False)
    # Its rows of a factor of the correlations among some shares, by their keys.
    factors: dict[tuple[int, ...], Written] = field(default_factory=dict, compare=False)
    fourth_powers: Array | None = field(default=None, compare=False)


def require_rows(shares: Sequence[Share]) -> tuple[list[Weights], Arrays]:
    weights = [share.weights for share in shares if share.weights]
    if len(weights) < len(shares):
        hint = "combine the sums first, and save the result"
        raise SymerrError("this needs the rows of a Dask column, and its sum was saved without them", hint=hint)
    return weights, Arrays().joined(*[share.arrays for share in shares])


def joint_factors(shares: Sequence[Share]) -> list[Written]:
    """For each share its rows of F, where F·Fᵀ is the correlation matrix of all their sums."""
    for keys in shares[0].factors:
        if all([keys in share.factors for share in shares]):
            return [share.factors[keys] for share in shares]
    if len(shares) == 1:
        return [sparse(Selection((shares[0].count,) * 2))]
    weights, arrays = require_rows(shares)
    groups, entries = _compressed(*map(np.hstack, zip(*arrays.computed(partial(_compressed_partition, weights)))))
    columns, keys = np.arange(entries.shape[1]), tuple([share.key for share in shares])
    for share, rows, own in zip(shares, groups, entries):
        share.factors[keys] = sparse_matrix(own, rows, columns, (share.count, columns.size))
    return [share.factors[keys] for share in shares]


def _compressed_partition(weights: Sequence[Weights], blocks: Blocks) -> tuple[Index, Array]:
    groups, entries = zip(*[each.on(blocks) for each in weights])
    return _compressed(np.array(groups), np.array(entries))


def _compressed(groups: Index, entries: Array) -> tuple[Index, Array]:
    """Fewer columns with the same products: the R of a QR decomposition, for each set of rows with the same sums.

    Modified Gram–Schmidt does all the sets at once, and loses no digits to squaring.
    """
    sets = np.zeros(groups.shape[1], dtype=np.intp)
    for own in groups[groups.any(axis=1)]:
        sets = np.unique(sets * (own.max() + 1) + own, return_inverse=True)[1]
    firsts, count = np.unique(sets, return_index=True)[1], len(entries)
    triangles, entries = np.zeros((count, count, firsts.size)), entries.copy()
    for i, pivot in enumerate(entries):
        squares = np.bincount(sets, pivot * pivot, firsts.size)
        triangles[i, i] = np.sqrt(squares)
        for j in range(i + 1, count):
            along = np.bincount(sets, pivot * entries[j], firsts.size) / np.where(squares > 0, squares, 1.0)
            triangles[j, i] = along * triangles[i, i]
            entries[j] -= along[sets] * pivot
    return np.tile(groups[:, firsts], count), triangles.reshape(count, -1)


def times_factors(blocks: Sequence[Block], factors: Sequence[Written]) -> Block:
    """The sum of each block times its factor."""
    pieces = [(0, Block([_times(term, factor) for term in block.terms])) for block, factor in zip(blocks, factors)]
    return Block.total(pieces, blocks[0].shape[0])


def _times(term: Term, factor: Written) -> Term:
    left, base = term
    if base is None:
        return Term(left, Base(factor.shape, factor))
    shape = base.shape[0], factor.shape[1]
    if base.inner:
        return Term(left, Base(shape, step=base.step, inner=_times(base.inner, factor)))
    assert base.matrix is not None
    return Term(left, Base(shape, base.matrix @ factor))


def on_partition(blocks: Sequence[Block], weights: Sequence[Weights], partition: Blocks) -> Block:
    """The ordinary block by the rows of one partition."""
    factors = []
    for each in weights:
        groups, entries = each.on(partition)
        factors.append(sparse_matrix(entries, groups, np.arange(groups.size), (each.lengths.size, groups.size)))
    return times_factors(blocks, factors)


def _fourth_powers(blocks: Sequence[Block], weights: Sequence[Weights], partition: Blocks) -> Array:
    block = on_partition(blocks, weights, partition)
    return block.fourth_powers() if block.shape[1] else np.zeros(block.shape[0])


def _refuse(*any_arguments: object, **any_options: object) -> NoReturn:
    raise SymerrError("this would bring every row of a Dask column into memory", hint="compute the column first")


class LazyBlock(Block):
    def __init__(self, parts: dict[Share, Block]) -> None:
        self.parts = parts

    written = dot = transposed_dot = _refuse

    @property
    def shape(self) -> tuple[int, int]:
        return next(iter(self.parts.values())).shape[0], 1

    @property
    def plain(self) -> None:
        return None

    def sparse_form(self) -> None:
        return None

    @classmethod
    def merged(cls, pieces: Sequence[tuple[int, Block]], rows: int) -> "LazyBlock":
        placed: dict[Share, list[tuple[int, Block]]] = {}
        for start, block in pieces:
            for share, part in _parts_of(block).items():
                placed.setdefault(share, []).append((start, part))
        return cls({share: Block.total(found, rows) for share, found in placed.items()})

    def mapped(self, step: LinearMap) -> "LazyBlock":
        return LazyBlock({share: part.mapped(step) for share, part in self.parts.items()})

    def sizes(self) -> Array:
        return np.asarray(np.maximum.reduce([part.sizes() for part in self.parts.values()]))

    @cached_property
    def _equivalent(self) -> Block:
        """An ordinary block with the same covariance."""
        blocks = list(self.parts.values())
        return blocks[0] if len(blocks) == 1 else times_factors(blocks, joint_factors(list(self.parts)))

    def variances(self) -> Array:
        return self._equivalent.variances()

    def covariance(self) -> Array:
        return self._equivalent.covariance()

    def width(self) -> int:
        return self._equivalent.width()

    def factor(self) -> Array:
        return self._equivalent.factor()

    def beside(self, other: Block) -> tuple[Block, Block]:
        """Ordinary blocks with the same joint covariance as these two."""
        both = self.parts, _parts_of(other)
        shares = list(both[0] | both[1])
        factors = dict(zip(shares, joint_factors(shares)))
        ours, theirs = (times_factors(list(parts.values()), [factors[share] for share in parts]) for parts in both)
        return ours, theirs

    def row_dots(self, other: Block) -> Array:
        return Block.row_dots(*self.beside(other))

    def fourth_powers(self) -> Array:
        """The sums of one call share no row, so each can stand as one entry. Otherwise this takes a pass."""
        (share, block), *others = self.parts.items()
        if others:
            return self._summed_fourth_powers()
        if share.fourth_powers is None:
            share.fourth_powers = LazyBlock({share: Block.diagonal(1.0, share.count)})._summed_fourth_powers()
        return times_factors(
            [block], [sparse(Selection((share.count,) * 2, share.fourth_powers**0.25))]
        ).fourth_powers()

    def _summed_fourth_powers(self) -> Array:
        weights, arrays = require_rows(list(self.parts))
        powers: Array = np.sum(arrays.computed(partial(_fourth_powers, list(self.parts.values()), weights)), axis=0)
        return powers


def _parts_of(block: Block) -> dict[Share, Block]:
    return block.parts if isinstance(block, LazyBlock) else _refuse()


class ByColumn(OwnBlock):
    """The slope of some sums by a lazy column, for which the graph has a source of one row."""

    def __init__(self, share: Share, slopes: Array) -> None:
        self.share, self.slopes, self.shape = share, slopes, (share.count, 1)

    dot = transposed_dot = _refuse

    def with_entries(self, change: Change) -> LinearMap:
        _refuse()

    def after(self, block: Block) -> Block:
        return LazyBlock({self.share: Block.diagonal(self.slopes * block.written().item(), self.share.count)})
