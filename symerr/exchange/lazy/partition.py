"""One partition of a lazy quantity as an ordinary one, for its u, dof and intervals.

A row may depend on a sum of its own column, as in x - mean(x). A worker cannot run that sum, so it gets the part that
its own rows add, and a few sources that stand for all the other rows.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array, Numbers
from symerr.exchange.lazy.detached import DetachedSum
from symerr.exchange.lazy.rows import Rows, filled
from symerr.exchange.lazy.shares import LazyBlock, Weights, on_partition, require_rows
from symerr.exchange.lazy.sums import LazySum, Slopes
from symerr.exchange.with_dask import Arrays, Blocks, block_shape
from symerr.first_order.blocks import Block
from symerr.first_order.chain_rule import first_order, jacobian
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.matrices import eigen_factor
from symerr.first_order.moments import channels_of
from symerr.first_order.terms import Term
from symerr.graph.sources import Source, new_source
from symerr.graph.walk import Degree, ancestry, degrees
from symerr.kernels.propagating import values_over_rows
from symerr.quantities.quantity import Quantity, operand
from symerr.quantities.shifting import shifted_by


class _Column(NamedTuple):
    """How some single numbers move with one lazy column."""

    source: Source
    covariance: Array
    blocks: list[Block]  # with the weights; there are none unless the rows have this column too
    weights: list[Weights]


class _Number(NamedTuple):
    """A single number that rests on sums of lazy rows."""

    position: int
    value: float
    in_memory: Jacobian
    remainder: float
    scatter: float
    is_linear: bool


@dataclass
class Partition:
    rows: Rows
    plain: dict[int, Quantity]  # the other single numbers, by position
    numbers: list[_Number]
    columns: list[_Column]
    has_dof: bool  # Welch–Satterthwaite needs each row apart, unless they all share one estimate of scatter

    def read(self, figure: Callable[[Quantity], Numbers], blocks: Blocks) -> Array:
        shape = block_shape(blocks)
        if not math.prod(shape):
            return np.empty(shape)
        args = self.plain | self._numbers(blocks)
        leaves = [Quantity.of(filled(each, blocks)) if each else args[at] for at, each in enumerate(self.rows.columns)]
        values = values_over_rows(self.rows.program, [leaf.value for leaf in leaves], (math.prod(shape),))
        return np.array(figure(Quantity.made(values, self.rows.operation, tuple(leaves)))).reshape(shape)

    def _numbers(self, blocks: Blocks) -> dict[int, Quantity]:
        count, made = len(self.numbers), {}
        lazy = Jacobian(count)
        for source, covariance, parts, weights in self.columns:
            sizes = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1.0))
            if parts:
                own = on_partition(parts, weights, blocks).written()
                lazy.per_row[filled(source, blocks)], covariance = Block([Term(own)]), covariance - own @ own.T
            for rest in (sizes[:, None] * eigen_factor(*np.linalg.eigh(covariance / sizes / sizes[:, None]))).T:
                like = {"distribution": source.distribution, "dof": source.dof, "pool": source.pool}
                lazy.shared[new_source(1.0, 1.0, **like)] = rest
        for row, (position, value, in_memory, remainder, scatter, is_linear) in enumerate(self.numbers):
            linear = shifted_by(shifted_by(operand(value), in_memory, None), lazy.take(row), None)
            slopes = Slopes([value], [math.inf], np.ones((1, 1)), {}, np.array([remainder]), np.array([scatter]))
            made[position] = Quantity.made(value, DetachedSum(value, slopes, is_linear, linear.origin.unit), (linear,))
        return made


def partition_of(rows: Rows, leaves: Sequence[Quantity], arrays: Arrays) -> tuple[Partition, Arrays]:
    """With all the arrays that it reads."""
    plain, numbers, jacobians = {}, [], []
    for position, leaf in enumerate(leaves):
        if leaf.shape:
            continue
        if not any([isinstance(node.origin, LazySum | DetachedSum) for node in ancestry([leaf])]):
            plain[position] = leaf
            continue
        found, whole = first_order(leaf), jacobian(leaf)
        lazy = [source for source, block in whole.per_row.items() if isinstance(block, LazyBlock)]
        are_normal = all([source.distribution == "normal" and _is_one_term(source) for source in lazy])
        is_linear = are_normal and degrees([leaf])[leaf] is not Degree.CURVED
        bounds = float(found.remainder), float(found.scatter)
        numbers.append(_Number(position, float(leaf.value), whole.without(lazy), *bounds, is_linear))
        jacobians.append(whole.only(lazy))
    stacked, columns = Jacobian.stacked(jacobians), []
    sources = {source.owner: source for source in stacked.per_row}
    has_dof = all([_is_one_term(each) and each.pool == sources[each.owner].pool for each in stacked.per_row])
    own = {int(column): column for column in rows.columns if column}
    for key, block in channels_of(stacked).per_row.items():
        assert isinstance(block, LazyBlock) and isinstance(key, int)
        weights, more = require_rows(list(block.parts)) if key in own else ([], Arrays())
        parts = list(block.parts.values()) if weights else []
        has_dof &= key not in own or own[key].pool == sources[key].pool
        columns.append(_Column(own.get(key, sources[key]), block.covariance(), parts, weights))
        arrays = arrays.joined(more)
    return Partition(rows, plain, numbers, columns, has_dof), arrays


def _is_one_term(source: Source) -> bool:
    return source.dof == math.inf or source.pool is not None
