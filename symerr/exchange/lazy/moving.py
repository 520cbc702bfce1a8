"""Sums of lazy rows with those rows moved, for weights that are taken at the fitted values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from symerr.arrays import Array
from symerr.exchange.lazy.rows import filled
from symerr.exchange.lazy.shares import LazyBlock, Weights, require_rows
from symerr.exchange.lazy.sums import LazySum
from symerr.exchange.with_dask import Blocks, block_shape
from symerr.first_order.moments import Channel
from symerr.graph.sources import Source
from symerr.quantities.quantity import Quantity

if TYPE_CHECKING:
    from dask.array import Array as DaskArray


def lazy_moves(block: LazyBlock, pull: Array) -> DaskArray:
    """blockᵀ·pull, as a Dask array."""
    weights, arrays = require_rows(list(block.parts))
    steps = [part.transposed_dot(pull[:, None])[:, 0] for part in block.parts.values()]
    return arrays.mapped(partial(_moves, weights, steps))


def _moves(weights: Sequence[Weights], steps: Sequence[Array], blocks: Blocks) -> Array:
    found = [each.on(blocks) for each in weights]
    moves: Array = np.add.reduce([step[groups] * entries for step, (groups, entries) in zip(steps, found)])
    return moves.reshape(block_shape(blocks))


def moved_sum(origin: LazySum, args: Sequence[Quantity], moves: Mapping[Channel, DaskArray]) -> Quantity:
    """Of these arguments, with each column that has `moves` under its key moved by so many times its u."""
    arrays = origin.arrays.joined()
    for column in origin.sources.values():
        if column in moves:
            with_moves = origin.arrays.joined({(int(column), "moves"): moves[column]})
            arrays[int(column), "value"] = with_moves.mapped(partial(_moved, column))
    return LazySum(origin.of, origin.rows, arrays, origin.unit, args).node(args)


def _moved(column: Source, blocks: Blocks) -> Array:
    own = filled(column, blocks)
    return np.reshape(own.value + own.u * np.ravel(blocks[int(column), "moves"]), block_shape(blocks))
