"""Any data frame, through Narwhals."""

from collections.abc import Container
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from symerr.errors import SymerrError
from symerr.tables.columns import ColumnReader
from symerr.tables.files import Batch, Cells


def as_frame(data: Any) -> Any:
    try:
        frame = nw.from_native(data)
    except (TypeError, ValueError) as error:
        cause = f"not {type(data).__name__}" if isinstance(error, TypeError) else "with distinct column names"
        raise SymerrError(f"data come as a mapping of columns or as a data frame, {cause}") from None
    return frame.collect() if isinstance(frame, nw.LazyFrame) else frame


def _series(column: Any) -> pl.Series:
    if column.dtype.is_numeric() or column.dtype == nw.Boolean:
        return pl.Series(np.asarray(column.cast(nw.Float64).to_numpy(), dtype=float))
    absent = column.is_null().to_list()
    return pl.Series([None if gone else str(cell) for cell, gone in zip(column.to_list(), absent)], dtype=pl.String)


def frame_columns(frame: Any, wanted: Container[str] | None = None) -> dict[str, Any]:
    """A Narwhals frame's columns, read by the same rules as a file's."""
    reader = ColumnReader(Cells(list(map(str, frame.columns)), [], iter(()), place="row"))
    needed = {at for header in reader.headers if wanted is None or header.name in wanted for at in header.positions}
    skipped = pl.Series(dtype=pl.Null).extend_constant(None, len(frame))
    cells = {str(at): _series(frame.get_column(n)) if at in needed else skipped for at, n in enumerate(frame.columns)}
    return reader.columns(Batch(pl.DataFrame(cells), range(1, len(frame) + 1), 1.0), wanted)


def with_columns(frame: Any, columns: dict[str, Any], keep: bool = True) -> Any:
    """A native frame of the same kind with these columns added, or with only these."""
    if not keep:
        return nw.from_dict(columns, backend=frame.implementation).to_native()
    added = [nw.new_series(name, column, backend=frame.implementation) for name, column in columns.items()]
    return frame.with_columns(added).to_native()
