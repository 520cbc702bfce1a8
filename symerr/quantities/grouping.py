"""Rows into groups by their labels, which sort as their own type does: 9 before 10, and dates by time."""

import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symerr.arrays import Index
from symerr.errors import SymerrError
from symerr.quantities.foreign import contents_of
from symerr.quantities.labels import library_of


def groups_of(by: object) -> tuple[Index, int]:
    """Each row's group, in the shape of `by`, and how many there are. Rows with no label are the last group."""
    labels = _as_array(by)
    if labels.dtype != object:
        distinct, groups = np.unique(labels, return_inverse=True)
        return groups.reshape(labels.shape), distinct.size
    cells = labels.ravel().tolist()
    try:
        keys = {cell: _sort_key(cell) for cell in dict.fromkeys(cells)}
        position = {key: at for at, key in enumerate(sorted(set(keys.values())))}
    except TypeError as error:
        raise SymerrError(f"these labels cannot be sorted: {error}") from None
    group = {cell: position[key] for cell, key in keys.items()}
    return np.array([group[cell] for cell in cells], dtype=np.intp).reshape(labels.shape), len(position)


def _sort_key(label: object) -> tuple[int, str, object]:
    if label is None or type(label).__name__ == "NAType" or label != label:
        return 3, "", 0
    if isinstance(label, numbers.Number | np.bool_):
        return 0, "", label
    return (2, "", label) if isinstance(label, str) else (1, type(label).__name__, label)


def _as_array(by: Any) -> NDArray[np.generic]:
    library, kind = library_of(by), getattr(by, "dtype", None)
    if library == "pandas" and getattr(kind, "ordered", False):
        codes = getattr(by, "cat", by).codes
        return np.where(codes < 0, len(kind.categories), codes)  # type: ignore[union-attr]
    if library == "polars" and type(kind).__name__ == "Enum":
        return np.asarray(by.to_physical().to_numpy())
    # A null beside long integers would turn them into floats, and a number beside text would turn into text.
    if library == "pandas" and not isinstance(kind, np.dtype):
        return np.asarray(by.astype(object))
    if library == "polars" and by.has_nulls():
        return np.array(by.to_list(), dtype=object)
    if library == "pyarrow" and by.null_count:
        return np.array(by.to_pylist(), dtype=object)
    if isinstance(by, np.ma.MaskedArray):
        return np.array(by.tolist(), dtype=object)
    if library in ("pint", "astropy") or (isinstance(by, list | tuple) and by and library_of(by[0]) == "pint"):
        return np.asarray(contents_of(by, "the labels").cells)
    return np.array(by, dtype=object) if isinstance(by, list | tuple) else np.asarray(by)
