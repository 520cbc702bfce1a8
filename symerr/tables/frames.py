"""Any data frame, through Narwhals."""

from collections.abc import Container, Iterable
from typing import TYPE_CHECKING, Any, cast

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from narwhals.stable.v2.typing import IntoDataFrame, IntoSeries
from numpy.typing import NDArray

from symerr.arrays import Array
from symerr.errors import SymerrError, warn_of
from symerr.inputs.given import as_quantity
from symerr.quantities.holders import is_holder
from symerr.quantities.quantity import Quantity, operand
from symerr.tables.batches import Batch, Cells
from symerr.tables.column_types import DataColumn
from symerr.tables.columns import ColumnReader
from symerr.tables.forks import require_polars, with_polars
from symerr.tables.headers import cautions_of, read_headers
from symerr.tables.restoring import from_memory

if TYPE_CHECKING:
    import pandas as pd

Frame = nw.DataFrame[IntoDataFrame]
Series = nw.Series[IntoSeries]
PlainCells = NDArray[np.float64 | np.timedelta64] | list[str | None]


def as_frame(data: Any) -> Frame:
    if type(data).__module__.startswith("polars"):
        require_polars()
    try:
        frame = nw.from_native(data)
    except (TypeError, ValueError) as error:
        cause = f"not {type(data).__name__}" if isinstance(error, TypeError) else "with distinct column names"
        raise SymerrError(f"data come as a mapping of columns or as a data frame, {cause}") from None
    return frame.collect() if isinstance(frame, nw.LazyFrame) else frame


def column_names(headers: Iterable[object]) -> list[str]:
    return [header.name for header in read_headers(list(map(str, headers)))[0]]


def labels_of(column: Series) -> list[object]:
    """Each cell as its own type, with None for a null. Those of an ordered category are their places in it."""
    absent, cells = column.is_null().to_list(), column.to_list()
    if isinstance(column.dtype, nw.Enum):
        places = {label: place for place, label in enumerate(column.dtype.categories)}
        return [None if gone else places[cell] for cell, gone in zip(cells, absent)]
    return [None if gone else cell for cell, gone in zip(cells, absent)]


def _plain_cells(column: Series) -> PlainCells:
    if column.dtype.is_numeric() or column.dtype == nw.Boolean:
        return np.asarray(column.cast(nw.Float64).to_numpy(), dtype=float)
    if column.dtype == nw.Duration:
        return np.asarray(column.to_numpy(), dtype="timedelta64[ns]")
    return [None if gone else str(cell) for cell, gone in zip(column.to_list(), column.is_null().to_list())]


def _uncertain_objects(column: Series) -> Quantity | None:
    """Cells that are quantities or ufloats; their text would be rounded, and have no correlations."""
    if is_holder(native := column.to_native()):
        return operand(cast("pd.Series", native).array)
    cells = column.to_list() if column.dtype == nw.Object else []
    if not any(isinstance(cell, Quantity) or hasattr(cell, "std_dev") for cell in cells):
        return None
    return as_quantity(cells if any(isinstance(cell, Quantity) for cell in cells) else np.array(cells))


def frame_columns(frame: Frame, wanted: Container[str] | None = None) -> dict[str, DataColumn]:
    """A Narwhals frame's columns, read by the same rules as a file's."""
    texts = list(map(str, frame.columns))
    headers = [header for header in read_headers(texts)[0] if wanted is None or header.name in wanted]
    given = [frame.get_column(name) for name in frame.columns]
    held_objects = {h.name: _uncertain_objects(given[h.position]) for h in headers}
    objects = {name: from_memory(found) for name, found in held_objects.items() if found is not None}
    cells = {at: _plain_cells(given[at]) for header in headers if header.name not in objects for at in header.positions}
    columns, cautions = with_polars(_read, texts, cells, len(frame), [header.name for header in headers])
    warn_of(cautions, stacklevel=4)
    return columns | objects


def _read(
    texts: list[str], cells: dict[int, PlainCells], rows: int, wanted: list[str]
) -> tuple[dict[str, DataColumn], list[str]]:
    """With the cautions about those columns."""
    skipped = pl.Series(dtype=pl.Null).extend_constant(None, rows)
    series = {at: pl.Series(each, dtype=pl.String if isinstance(each, list) else None) for at, each in cells.items()}
    frame = pl.DataFrame({str(at): series.get(at, skipped) for at in range(len(texts))})
    reader = ColumnReader(Cells(texts, [], iter(()), place="row"))
    columns = reader.columns(Batch(frame, range(1, rows + 1), 1.0), wanted)
    return columns, cautions_of(header for header in reader.headers if header.name in columns)


def with_columns(frame: Frame, columns: dict[str, Array], renumber: bool) -> object:
    """A native frame of the same kind with these columns added, null where a number is missing."""
    added = [nw.new_series(name, column, backend=frame.implementation) for name, column in columns.items()]
    frame = (nw.maybe_reset_index(frame) if renumber else frame).with_columns(added)
    with_gaps = [nw.col(name) for name, column in columns.items() if np.isnan(column).any()]
    if with_gaps and not frame.implementation.is_pandas_like():  # there, NaN is the null
        frame = frame.with_columns([nw.when(~each.is_nan()).then(each) for each in with_gaps])
    return frame.to_native()
