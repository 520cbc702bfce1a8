"""Dask arrays and series whose rows belong together, block by block."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from symerr.arrays import Shape
from symerr.errors import SymerrError
from symerr.graph.sources import new_key
from symerr.quantities.labels import Axis, common_labels

if TYPE_CHECKING:
    import pandas as pd
    from dask.array import Array as DaskArray

T = TypeVar("T")
Blocks = Mapping[tuple[int | str, str], Any]  # one block of each array, by whose it is and what it holds

_DIFFER = "these Dask inputs differ in their lengths or their partitions"


class Arrays(dict[tuple[int | str, str], "DaskArray"]):
    """Dask arrays and series with the same rows. Every pass over them reads one partition at a time."""

    def joined(self, *others: Blocks) -> Arrays:
        return Arrays({key: array for each in (self, *others) for key, array in each.items()})

    def mapped(self, function: Callable[[Blocks], object], dtype: type = float) -> DaskArray:
        """A Dask array of the same shape."""
        import dask.array as da

        arrays = aligned_arrays(list(self.values()))
        return da.map_blocks(_OnBlocks(function, list(self)), *arrays, meta=np.empty((0,) * arrays[0].ndim, dtype))

    def computed(self, function: Callable[[Blocks], T]) -> list[T]:
        """What the function gives for each partition."""
        import dask

        return list(dask.compute(*self.mapped(function, object).to_delayed().ravel()))

    def __reduce__(self) -> tuple[object, ...]:
        """A Dask graph may hold local functions, which only Dask's own pickler takes."""
        import cloudpickle

        return _unpickled, (cloudpickle.dumps(dict(self)),)


def _unpickled(pickled: bytes) -> Arrays:
    return Arrays(pickle.loads(pickled))


@dataclass
class _OnBlocks:
    function: Callable[[Blocks], object]
    keys: list[tuple[int | str, str]]
    token: int = field(default_factory=new_key)

    __name__ = "symerr"

    def __dask_tokenize__(self) -> int:
        return self.token

    def __call__(self, *blocks: object) -> object:
        with np.errstate(all="ignore"):
            return self.function(dict(zip(self.keys, blocks)))


def block_shape(blocks: Blocks) -> Shape:
    return tuple(np.shape(next(iter(blocks.values()))))


def is_series(given: object) -> bool:
    return hasattr(given, "to_dask_array")


def aligned_arrays(given: Sequence[DaskArray]) -> list[DaskArray]:
    """Arrays with the same blocks. Unknown lengths, and the indexes of series, are compared as a block is computed."""
    import dask.array as da

    if any(len(each.shape) != len(given[0].shape) for each in given):
        raise SymerrError(_DIFFER)
    series = [each for each in given if is_series(each)]
    arrays = [each.to_dask_array() if is_series(each) else each for each in given]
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


def _boxed_index(partition: pd.Series) -> NDArray[np.object_]:
    box = np.empty(1, dtype=object)
    box[0] = partition.index
    return box


def _first_if_aligned(*blocks: NDArray[np.object_], count: int) -> NDArray[np.object_]:
    if len({block.shape for block in blocks[:count]}) > 1:
        raise SymerrError(_DIFFER, hint="take all of them from one frame, after any filter")
    common_labels((Axis(None, box[0]),) for box in blocks[count:])
    return blocks[0]
