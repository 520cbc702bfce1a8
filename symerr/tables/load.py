"""A whole file as a table of quantities."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from symerr.document.model import Block, Paragraph, Symbol, Text
from symerr.document.model import Table as TableBlock
from symerr.document.result import Result
from symerr.errors import SymerrError, counted, did_you_mean, listed, shorten, warn_of
from symerr.quantities.display import shown
from symerr.quantities.quantity import Quantity
from symerr.tables.column_types import DataColumn
from symerr.tables.forks import with_polars
from symerr.tables.options import Options

_COLUMNS_SHOWN = 40


class NoSuchColumn(SymerrError, KeyError):
    """Also a KeyError, as a mapping raises."""


class Table(Mapping[str, Any], Result):
    """Columns by name: quantities, or arrays of text. It prints as what was understood of its file.

    `load` makes one. `headers` gives the header from which each column came, and `notes` says what was left out or
    assumed.

    >>> table = se.load("examples/leptin.csv")
    >>> list(table), table.rows
    (['S', 'R'], 16)
    """

    def __init__(self, columns: dict[str, Any], origin: str, headers: dict[str, str], notes: list[str]) -> None:
        self._columns, self.origin, self.headers, self.notes = columns, origin, headers, notes

    def __getitem__(self, name: str) -> Any:
        if name not in self._columns:
            hint = did_you_mean(str(name), self) or f"the columns are {listed(self)}"
            raise NoSuchColumn(f"{self.origin} has no column {name}", hint=hint)
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    @property
    def rows(self) -> int:
        """The number of rows."""
        return max(map(len, self.values()), default=0)

    def blocks(self) -> list[Block]:
        rows = [[Symbol(name), self.headers[name], *_described(self[name])] for name in list(self)[:_COLUMNS_SHOWN]]
        caption = f"{self.origin}: {counted(self.rows, 'row')}, {counted(len(self), 'column')}"
        table = TableBlock(["name", "from", "first row", "missing"], rows, caption, align="lllr")
        return [table, Paragraph(" ".join(self.notes))] if self.notes else [table]

    def data(self) -> Mapping[str, object]:
        return {"origin": self.origin, "rows": self.rows, "columns": self.headers, "notes": self.notes}


def _on_one_line(text: str) -> str:
    return " ".join(text.split())


def _described(column: DataColumn) -> list[Text]:
    if not isinstance(column, Quantity):
        return [f'"{shorten(_on_one_line(column[0]), 20)}" (text)' if len(column) else "", ""]
    values, us = np.asarray(column.value), np.asarray(column.u)
    present = np.flatnonzero(~np.isnan(values + us))
    first = shown(values[present[0]], us[present[0]], column.unit) if present.size else ""
    return [first, str(len(column) - present.size or "")]


def load(
    path: str | os.PathLike[str],
    *,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    rows: int | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    columns: Sequence[str | int] | None = None,
    names: Sequence[str] | None = None,
    units: Sequence[str] | None = None,
    max_rows: int | None = None,
) -> Table:
    """Read a CSV, TSV, whitespace-separated, spreadsheet or Parquet file.

    The options settle what the file leaves open. `header` is its line, counted from 1, or 0 for none; `rows` stops
    after so many rows of data; `columns` picks some by name or by position, counted from 1; `names` and `units` have
    an item for each column that is read. A file with more than `max_rows` is refused.

    `delimiter` and `decimal` are single characters, `sheet` is a name or a position, and `encoding` is needed only if
    the file is not in UTF-8, UTF-16 or Windows-1252. It gives a `Table`.

    >>> table = se.load("examples/puromycin.csv", rows=3)
    >>> table["rate"].value, table["state"][0]
    (array([76., 47., 97.]), 'treated')
    """
    options = {"delimiter": delimiter, "decimal": decimal, "header": header, "rows": rows, "sheet": sheet}
    described = {"encoding": encoding, "columns": columns, "names": names, "units": units}
    table, cautions = read_table(path, {**options, **described}, max_rows)
    warn_of(cautions, stacklevel=2)
    return table


def read_table(path: object, options: dict[str, object], max_rows: int | None) -> tuple[Table, list[str]]:
    """With those of its notes that tell of a column not read as its writer may have meant."""
    if not isinstance(path, str | os.PathLike):
        raise SymerrError(f"load takes a file's path, not {type(path).__name__}")
    return with_polars(_read, os.fspath(path), Options.of(options), max_rows)


def _read(path: str, options: Options, max_rows: int | None) -> tuple[Table, list[str]]:
    from symerr.tables.columns import ColumnReader
    from symerr.tables.files import identity_of, open_cells
    from symerr.tables.headers import cautions_of
    from symerr.tables.restoring import RowSources

    reader = ColumnReader(open_cells(path, options, is_streamed=max_rows is not None))
    whole = identity_of(path, replace(options, rows=None)) if options.rows else None
    columns = reader.columns(reader.whole(max_rows), sources=RowSources(identity_of(path, options), whole))
    headers = {h.name: f"{h.text} ± {h.u.text}" if h.u else h.text for h in reader.headers}
    unused = [name for name, column in columns.items() if not headers[name] and _is_empty(column)]
    notes = [
        *reader.cells.notes,
        *reader.cautions,
        *(["The decimal mark is a comma."] if reader.numbers.decimal == "," else []),
    ]
    kept = {name: columns[name] for name in columns if name not in unused}
    return Table(kept, os.path.basename(path), headers, notes), cautions_of(reader.headers)


def _is_empty(column: DataColumn) -> bool:
    return isinstance(column, Quantity) and bool(np.isnan(column.value).all())
