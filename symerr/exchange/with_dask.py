"""Dask arrays and series whose rows belong together, block by block."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from symerr.errors import SymerrError
from symerr.quantities.labels import Axis, common_labels

_DIFFER = "these Dask inputs differ in their lengths or their partitions"


def aligned_arrays(given: Sequence[Any]) -> list[Any]:
    """Arrays with the same blocks. Unknown lengths, and the indexes of series, are compared as a block is computed."""
    import dask.array as da

    if any(len(each.shape) != len(given[0].shape) for each in given):
        raise SymerrError(_DIFFER)
    series = [each for each in given if hasattr(each, "to_dask_array")]
    arrays = [each.to_dask_array() if hasattr(each, "to_dask_array") else each for each in given]
    first = arrays[0]
    if not any(np.isnan(array.size) for array in arrays):
        if len({array.shape for array in arrays}) > 1:
            raise SymerrError(_DIFFER)
        return [array.rechunk(first.chunks) for array in arrays]
    if len({array.numblocks for array in arrays}) > 1:
        raise SymerrError(_DIFFER)
    indexes = [each.map_partitions(_boxed_index, meta=np.empty((0,) * first.ndim, object)) for each in series]
    checked = da.map_blocks(_first_if_aligned, *arrays, *indexes, count=len(arrays), meta=first._meta)
    return [checked, *arrays[1:]]


def _boxed_index(partition: Any) -> Any:
    box = np.empty(1, dtype=object)
    box[0] = partition.index
    return box


def _first_if_aligned(*blocks: Any, count: int) -> Any:
    if len({block.shape for block in blocks[:count]}) > 1:
        raise SymerrError(_DIFFER, hint="take all of them from one frame, after any filter")
    common_labels((Axis(None, box[0]),) for box in blocks[count:])
    return blocks[0]
