"""A file's cells, by the reader that its first bytes call for."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from symerr.document.files import file_errors
from symerr.errors import SymerrError
from symerr.graph.sources import key_for
from symerr.tables.batches import Batch, Cells, unreadable
from symerr.tables.footers import without_footer
from symerr.tables.options import Options
from symerr.tables.selection import selected
from symerr.tables.text_files import text_cells

_BATCH_ROWS = 500_000
_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def open_cells(path: str | os.PathLike[str], options: Options, is_streamed: bool) -> Cells:
    """A text file that `is_streamed` is never in memory as a whole, and its cells keep their text."""
    return selected(_all_cells(Path(path), options, is_streamed), options)


def identity_of(path: str | os.PathLike[str], options: Options) -> int:
    """A key that stays the same for as long as this very file does, if its columns keep their names and rows."""
    if not (options.names or options.units or any(isinstance(column, int) for column in options.columns or ())):
        options = replace(options, columns=None)
    with file_errors(Path(path), "read"), open(path, "rb") as file:
        status = os.fstat(file.fileno())
        return key_for(os.path.realpath(path), status.st_size, status.st_mtime_ns, file.read(2**16), repr(options))


def _all_cells(path: Path, options: Options, is_streamed: bool) -> Cells:
    if "\0" in str(path):
        raise SymerrError("this is not a file's name")
    with file_errors(path, "read"), path.open("rb") as file:
        start = file.read(4)
    if start == b"PAR1":
        return _parquet_cells(path, options)
    if start in (b"PK\3\4", b"\xd0\xcf\x11\xe0"):
        from symerr.tables.spreadsheets import spreadsheet_cells

        return without_footer(partial(spreadsheet_cells, path, options), bool(options.rows))
    if start.startswith(b"\x1f\x8b"):
        raise SymerrError(f"{path} is compressed", hint="unpack it first")
    return without_footer(partial(text_cells, path, options, is_streamed), bool(options.rows))


def _parquet_cells(path: Path, options: Options) -> Cells:
    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False).slice(0, options.rows)
        names, total = scan.collect_schema().names(), scan.select(pl.len()).collect().item()
    except _FAILURES as error:
        raise unreadable(path, error) from None

    def batches() -> Iterator[Batch]:
        for start in range(0, total or 1, _BATCH_ROWS):
            try:
                cells = scan.slice(start, _BATCH_ROWS).collect()
            except _FAILURES as error:
                raise unreadable(path, error) from None
            yield Batch(cells, range(start + 1, start + cells.height + 1), (start + cells.height) / (total or 1))

    return Cells(names, [], batches(), decimal=options.decimal, place="row")
