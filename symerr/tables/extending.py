"""A file or a frame with new columns added, by whatever computes them."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Protocol

import narwhals.stable.v2 as nw
import polars as pl

from symerr.arrays import Array, Index
from symerr.errors import SymerrError, listed
from symerr.kernels.failures import FailedRows, collected_failures
from symerr.tables.batches import Batch
from symerr.tables.column_types import DataColumn
from symerr.tables.columns import ColumnReader
from symerr.tables.files import open_cells
from symerr.tables.frames import Frame, frame_columns, labels_of, with_columns
from symerr.tables.groups import groups_of
from symerr.tables.headers import distinct_headers, read_headers
from symerr.tables.number_columns import holds_plain_numbers
from symerr.tables.options import Options
from symerr.tables.writing import is_typed, write_table


class Compute(Protocol):
    wanted: Collection[str]  # the columns that it reads
    by: Sequence[str]
    is_row_by_row: bool

    def __call__(
        self, columns: Mapping[str, DataColumn], rows: int, groups: Index | None
    ) -> tuple[dict[str, Array], Index | None]:
        """The new columns and, if they have a row for each group, the first row of each."""


def _refuse_clashes(existing: Sequence[str], new: Collection[str]) -> None:
    if clashes := set(existing) & set(new):
        raise SymerrError(
            f"the table has {listed(sorted(clashes))} already, and it is kept", hint="choose another name"
        )
    texts = [*existing, *new]
    for header in read_headers(texts)[0]:
        if header.u and header.u.position >= len(existing) and header.u.text.partition(" [")[0] != f"u_{header.name}":
            message = f"a column {header.u.text} would be read as the uncertainty of {header.name}"
            raise SymerrError(message, hint="choose another name")


def extend_frame(frame: Frame, compute: Compute) -> object:
    """From a Narwhals frame to a native one."""
    headers = {header.name: header for header in read_headers(list(map(str, frame.columns)))[0]}
    keys = [frame.columns[headers[name].position] for name in compute.by]
    groups = groups_of([labels_of(frame.get_column(key)) for key in keys])
    new, firsts = compute(frame_columns(frame, compute.wanted), len(frame), groups)
    kept = frame if firsts is None else frame.select(keys)[firsts.tolist()]
    _refuse_clashes(list(map(str, kept.columns)), new)
    return with_columns(kept, new, renumber=firsts is not None)


def _plain_number_columns(path: Path, options: Options) -> set[int]:
    """For a format that has numbers: which columns of a text file can become numbers with nothing lost."""
    reader = ColumnReader(open_cells(path, options, is_streamed=True))
    found = set(range(len(reader.cells.names))) if reader.cells.delimiter else set()
    for batch in reader.cells.batches if found else ():
        found = {position for position in found if holds_plain_numbers(batch.cells.to_series(position))}
    return found


def extend_file(
    path: Path,
    make: Callable[[Collection[str]], Compute],
    output: str | os.PathLike[str] | None,
    given_options: dict[str, object],
    max_rows: int | None,
    progress: Callable[[int, int], None] | None = None,
) -> tuple[pl.DataFrame | None, list[str]]:
    """With the cautions."""
    options, typed = Options.of(given_options), output is None or is_typed(Path(output))
    reader = ColumnReader(open_cells(path, options, is_streamed=True))
    if output is not None and Path(output).exists() and path.samefile(output):
        raise SymerrError(
            "the output would replace the input, and lose its comments and layout", hint="give another name"
        )
    positions = {header.name: header.position for header in reader.headers}
    compute, names = make(positions), list[str]()
    as_numbers = _plain_number_columns(path, options) if typed else set()
    failures: list[FailedRows] = []

    def extended(batch: Batch) -> pl.DataFrame:
        keys = [positions[name] for name in compute.by]
        groups = groups_of([labels_of(nw.from_native(batch.cells.to_series(key), series_only=True)) for key in keys])
        with collected_failures() as failed:
            new, firsts = compute(reader.columns(batch, compute.wanted), batch.cells.height, groups)
        failures.extend(
            each._replace(first=batch.lines[each.first]) for each in failed if each.of == batch.cells.height
        )
        kept = range(batch.cells.width) if firsts is None else keys
        names[:] = [reader.full_headers[position] for position in kept]
        _refuse_clashes(names, new)
        names.extend(new)
        old = [reader.as_numbers(at, batch) if at in as_numbers else batch.cells.to_series(at) for at in kept]
        columns = [each if firsts is None else each.gather(firsts) for each in old]
        columns += [pl.Series(column, nan_to_null=True) for column in new.values()]
        if progress:
            progress(int(1000 * batch.done), 1000)
        return pl.DataFrame({str(position): column for position, column in enumerate(columns)})

    streams = compute.is_row_by_row and max_rows is None
    stream: Iterator[pl.DataFrame] = map(extended, reader.cells.batches if streams else [reader.whole(max_rows)])
    if (first := next(stream, None)) is None:
        raise SymerrError("the table has no rows")
    result = None
    if output is None:
        result = pl.concat([first, *stream]).rename(dict(zip(first.columns, distinct_headers(names))))
    else:
        write_table(chain([first], stream), output, names, reader.cells.delimiter, reader.numbers.decimal == ",")
    if failures:
        count, earliest = sum(each.rows for each in failures), min(failures, key=lambda each: each.first)
        where = f"{reader.cells.place} {earliest.first}"
        reader.cells.cautions.append(f"{count:,} results are left empty; the first is on {where}: {earliest.cause}")
    return result, reader.cautions
