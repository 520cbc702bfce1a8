"""Any data frame, through Narwhals."""

from collections.abc import Container
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from symerr.errors import SymerrError
from symerr.inputs.constructors import as_quantity
from symerr.quantities.quantity import Quantity
from symerr.tables.batches import Batch, Cells
from symerr.tables.columns import ColumnReader
from symerr.tables.headers import read_headers


def as_frame(data: Any) -> Any:
    try:
        frame = nw.from_native(data)
    except (TypeError, ValueError) as error:
        cause = f"not {type(data).__name__}" if isinstance(error, TypeError) else "with distinct column names"
        raise SymerrError(f"data come as a mapping of columns or as a data frame, {cause}") from None
    return frame.collect() if isinstance(frame, nw.LazyFrame) else frame


def column_names(headers: Any) -> list[str]:
    return [header.name for header in read_headers(list(map(str, headers)))[0]]


def key_cells(column: Any) -> pl.Series:
    """As text, which keeps long integers and dates apart."""
    absent = column.is_null().to_list()
    return pl.Series([None if gone else str(cell) for cell, gone in zip(column.to_list(), absent)], dtype=pl.String)


def _series(column: Any) -> pl.Series:
    if column.dtype.is_numeric() or column.dtype == nw.Boolean:
        return pl.Series(np.asarray(column.cast(nw.Float64).to_numpy(), dtype=float))
    return key_cells(column)


def _uncertain_objects(column: Any) -> Quantity | None:
    """Cells that are quantities or ufloats; their text would be rounded, and have no correlations."""
    cells = column.to_list() if column.dtype == nw.Object else []
    if not any(isinstance(cell, Quantity) or hasattr(cell, "std_dev") for cell in cells):
        return None
    return as_quantity(cells if any(isinstance(cell, Quantity) for cell in cells) else np.array(cells))


def frame_columns(frame: Any, wanted: Container[str] | None = None) -> dict[str, Any]:
    """A Narwhals frame's columns, read by the same rules as a file's."""
    reader = ColumnReader(Cells(list(map(str, frame.columns)), [], iter(()), place="row"))
    headers = [header for header in reader.headers if wanted is None or header.name in wanted]
    given = [frame.get_column(name) for name in frame.columns]
    objects = {h.name: found for h in headers if (found := _uncertain_objects(given[h.position])) is not None}
    needed = {at for header in headers if header.name not in objects for at in header.positions}
    skipped = pl.Series(dtype=pl.Null).extend_constant(None, len(frame))
    cells = pl.DataFrame({str(at): _series(column) if at in needed else skipped for at, column in enumerate(given)})
    return reader.columns(Batch(cells, range(1, len(frame) + 1), 1.0), [header.name for header in headers]) | objects


def with_columns(frame: Any, columns: dict[str, Any], renumber: bool) -> Any:
    """A native frame of the same kind with these columns added."""
    added = [nw.new_series(name, column, backend=frame.implementation) for name, column in columns.items()]
    return (nw.maybe_reset_index(frame) if renumber else frame).with_columns(added).to_native()
