"""One partition's part of some sums, in a block of trials."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

# Each tile of a column has its own generator for each batch of trials, so that all its sums see the same draws.
from numpy.typing import NDArray

from symerr.arrays import Array
from symerr.exchange.lazy.rows import Rows, filled
from symerr.exchange.with_dask import Blocks
from symerr.graph.maps import Sums, as_column, at
from symerr.graph.sources import Source
from symerr.sampling.draws import Chance, Draws

if TYPE_CHECKING:
    from dask.array import Array as DaskArray

_TILE = _BATCH = 512
_PLACE = np.dtype([("tile", np.int64), ("size", np.int16), ("row", np.int16)])


def places_of(values: DaskArray) -> DaskArray:
    """The tile of each row of a Dask array, which stays with it if it is split another way."""
    return values.map_blocks(_places, values.numblocks, meta=np.empty((0,) * values.ndim, _PLACE))


def _places(block: Array, counts: tuple[int, ...], block_id: tuple[int, ...] = ()) -> NDArray[np.void]:
    tiles, rows = np.divmod(np.arange(block.size), _TILE)
    places = np.empty(block.size, _PLACE)
    places["tile"] = (int(np.ravel_multi_index(block_id, counts)) << 32) + tiles
    places["size"], places["row"] = np.minimum(_TILE, block.size - tiles * _TILE), rows
    return places.reshape(block.shape)


def _drawn(column: Source, number: int, places: NDArray[np.void], relative: Array, chance: Chance, first: int) -> Array:
    """Of some rows, each divided by its u, from this trial on."""
    trials = min(_BATCH, chance.trials - first)
    draws = np.empty((places.size, trials))
    for tile in np.unique(places["tile"]).tolist():
        own = places["tile"] == tile
        rows, us = places["row"][own], np.ones(places["size"][own][0])
        us[rows] = relative[own]
        whole = Draws({column.replaced(value=np.ones(us.size), u=us): None})
        draws[own] = whole.drawn(chance.generator(number, tile, first), trials, chance.manner)[rows]
    return draws


def summed_trials(
    rows: Rows,
    args: Sequence[Array],
    numbers: Sequence[float],
    drawn: Mapping[int, int],
    chance: Chance,
    blocks: Blocks,
) -> Array:
    """A row for each sum: how many terms have a value, their total, and how far that moves in each trial.

    `drawn` gives each uncertain column, by its position among the inputs, a number for its generators.
    """
    inputs = rows.inputs(blocks, numbers)
    values, count = rows.values(inputs), 1 if rows.labels is None else rows.labels.size
    groups, is_present, operation = rows.groups(blocks, values.size), ~np.isnan(values), rows.operation
    columns = {position: filled(column, blocks) for position, column in enumerate(rows.columns) if column}
    places = {position: np.ravel(blocks[int(columns[position]), "places"]) for position in drawn}
    changes = np.zeros((count, chance.trials))
    for start in range(0, values.size, _TILE):
        own = np.arange(start, min(start + _TILE, values.size))
        centres = [np.reshape(at(each, own), (-1, 1)) for each in inputs]
        sums = Sums((count, own.size), is_present[own].astype(float), groups[own] if count > 1 else None)
        for first in range(0, chance.trials, _BATCH):
            batch = slice(first, first + _BATCH)
            moved = [arg[None, batch] if arg.size > 1 else arg[None] for arg in args]
            moved = [centres[position] if position in columns else arg for position, arg in enumerate(moved)]
            for position, number in drawn.items():
                u, centre = as_column(at(columns[position].u, own)), centres[position]
                draws = _drawn(columns[position], number, places[position][own], (u / centre)[:, 0], chance, first)
                moved[position] = centre + u * draws
            changes[:, batch] += sums.dot(operation.replay(moved, centres) - values[own, None])
    terms = np.stack([is_present, np.where(is_present, values, 0.0)], axis=1)
    return np.hstack([Sums((count, values.size), 1.0, groups).dot(terms), changes])
