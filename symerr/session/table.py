"""`table`: definitions applied to every row of a file or a data frame."""

import os
import pickle
from collections.abc import Collection, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from symerr.errors import SymerrError, listed
from symerr.propagation.lazy import is_lazy
from symerr.propagation.trials import Progress
from symerr.session.tabulator import Tabulator
from symerr.tables.headers import distinct_headers, read_headers


def table(
    data: Any,
    definitions: str,
    output: str | os.PathLike[str] | None = None,
    *,
    by: str | None = None,
    constants: Mapping[str, Any] | None = None,
    functions: Mapping[str, Any] | None = None,
    progress: Progress | None = None,
    max_rows: int | None = None,
    **options: Any,
) -> Any:
    """Add each result and its u_NAME column.

    A data frame gives a frame of the same kind. A file is written to `output` batch by batch, or with no `output`
    gives a Polars frame; the `options` are those of `load`. With `by`, means and sums are taken within each group.
    """

    def tabulator(columns: Collection[str]) -> Tabulator:
        return Tabulator(definitions, columns, by, constants, functions)

    if isinstance(data, str | os.PathLike):
        return _of_file(Path(data), tabulator, output, progress, max_rows, options)
    if output is not None or options:
        raise SymerrError("output, and the options of load, apply to a file; a data frame gives a data frame")
    if not hasattr(data, "columns") and not hasattr(data, "collect_schema"):
        raise SymerrError(f"table takes a file's path or a data frame, not {type(data).__name__}")
    if is_lazy(data):
        return _of_partitions(data, tabulator(_names(data.columns)))
    from symerr.tables.frames import as_frame

    frame = as_frame(data)
    if max_rows is not None and len(frame) > max_rows:
        raise SymerrError(f"the table has more than the {max_rows:,} rows that are allowed here")
    result = _of_frame(frame, tabulator(_names(frame.columns)))
    return result.lazy() if hasattr(data, "collect") and hasattr(result, "lazy") else result


def _names(headers: Any) -> list[str]:
    return [header.name for header in read_headers(list(map(str, headers)))[0]]


def _refuse_clashes(existing: Collection[str], new: Collection[str]) -> None:
    """Reading the headers refuses two columns that give one uncertainty."""
    if clashes := set(existing) & set(new):
        raise SymerrError(
            f"the table has {listed(sorted(clashes))} already, and it is kept", hint="choose another name"
        )
    read_headers([*existing, *new])


def _of_frame(frame: Any, tabulator: Tabulator) -> Any:
    from symerr.tables.frames import frame_columns, with_columns

    new, by_group = tabulator(frame_columns(frame, tabulator.wanted), len(frame))
    if not by_group:
        _refuse_clashes(list(map(str, frame.columns)), new)
    return with_columns(frame, new, keep=not by_group)


def _of_partition(partition: Any, pickled: bytes) -> Any:
    from symerr.tables.frames import as_frame

    return _of_frame(as_frame(partition), pickle.loads(pickled))


def _of_partitions(frame: Any, tabulator: Tabulator) -> Any:
    """The constants are made here, on the empty frame, and each partition gets a copy that shares their sources."""
    from symerr.tables.frames import as_frame

    if not tabulator.is_row_by_row:
        raise SymerrError("on Dask, a table goes row by row", hint="for a mean, call a formula on the frame's columns")
    meta = _of_frame(as_frame(frame._meta), tabulator)
    return frame.map_partitions(_of_partition, pickle.dumps(tabulator), meta=meta)


def _of_file(path: Path, make: Any, output: Any, progress: Progress | None, max_rows: int | None, options: Any) -> Any:
    import polars as pl

    from symerr.tables.columns import ColumnReader
    from symerr.tables.files import Options, open_cells
    from symerr.tables.load import whole
    from symerr.tables.writing import is_typed, write_table

    typed = output is None or is_typed(Path(output))
    reader = ColumnReader(open_cells(path, Options(**options), keep_text=True), options.get("decimal"))
    if output is not None and Path(output).exists() and path.samefile(output):
        raise SymerrError(
            "the output would replace the input, and lose its comments and layout", hint="give another name"
        )
    tabulator, names = make([header.name for header in reader.headers]), list[str]()

    def batches() -> Iterator[pl.DataFrame]:
        for batch in reader.batches() if tabulator.is_row_by_row and max_rows is None else [whole(reader, max_rows)]:
            new, by_group = tabulator(reader.columns(batch, tabulator.wanted), batch.cells.height)
            kept = [] if by_group else reader.full_headers
            _refuse_clashes(kept, new)
            names[:] = [*kept, *new]
            old = [] if by_group else reader.typed_cells(batch) if typed else list(batch.cells)
            added = [
                pl.Series(column.tolist() if column.dtype == object else column, nan_to_null=True)
                for column in new.values()
            ]
            yield pl.DataFrame({str(position): column for position, column in enumerate([*old, *added])})
            if progress:
                progress(int(1000 * batch.done), 1000)

    stream = batches()
    if (first := next(stream, None)) is None:
        raise SymerrError("the table has no rows")
    if output is None:
        return pl.concat([first, *stream]).rename(dict(zip(first.columns, distinct_headers(names))))
    write_table(chain([first], stream), output, names, reader.cells.delimiter, reader.numbers.decimal == ",")
    return None
