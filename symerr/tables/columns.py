"""Batches of cells as named quantities, with their units, uncertainties and shared sources."""

from collections.abc import Container, Iterator
from typing import Any

import numpy as np
import polars as pl

from symerr.errors import SymerrError
from symerr.kernels.operations import Numbers
from symerr.quantities.linear import shifted_by
from symerr.quantities.notation import width_in
from symerr.quantities.quantity import Quantity
from symerr.quantities.sensitivity import Sensitivity
from symerr.quantities.sources import new_source
from symerr.quantities.units import Unit
from symerr.tables.cells import is_missing, is_numeric
from symerr.tables.files import Batch, Cells
from symerr.tables.headers import Header, read_headers, unbracketed
from symerr.tables.numbers import Column, NumberReader, holds_plain_numbers

_SUMMARY_LABELS = ("total", "totals", "sum", "mean", "average", "median", "std", "stdev", "sd", "min", "max")
_MOST_FOOTER_ROWS = 20


class ColumnReader:
    def __init__(self, cells: Cells, decimal: str | None = None) -> None:
        self.cells = cells
        self.headers, unknown_units = read_headers(cells.names, cells.units)
        self.notes = [*cells.notes, *unknown_units]
        self.numbers = NumberReader(decimal, cells.delimiter, cells.place)
        self._numeric: set[int] = set()
        self._plain_numbers: set[int] | None = None

    def batches(self) -> Iterator[Batch]:
        """The file's batches, without the notes and totals beneath its last row."""
        held = next(self.cells.batches, None)
        for batch in self.cells.batches:
            assert held
            yield held
            held = batch
        if held:
            yield self._without_footer(held) if self.cells.notes else held

    def _without_footer(self, batch: Batch) -> Batch:
        cells, height = batch.cells, batch.cells.height
        kept, first = height, _texts(cells.row(0)) if height else []
        while kept > max(1, height - _MOST_FOOTER_ROWS) and _is_footer(_texts(cells.row(kept - 1)), first):
            kept -= 1
        if kept < height:
            self.notes.append(f"From {self.cells.place} {batch.lines[kept]} on, notes or totals were left out.")
        return Batch(cells.head(kept), batch.lines[:kept], batch.done)

    def columns(self, batch: Batch, wanted: Container[str] | None = None) -> dict[str, Any]:
        """Each column as a quantity, or as an array of text."""
        self.numbers.survey(batch.cells)
        return {h.name: self._column(h, batch) for h in self.headers if wanted is None or h.name in wanted}

    @property
    def full_headers(self) -> list[str]:
        """The headers as they were, with any row of units joined to them."""
        units = [*map(unbracketed, self.cells.units), *[""] * len(self.cells.names)]
        names = [name or f"col{at + 1}" * (not any(self.cells.names)) for at, name in enumerate(self.cells.names)]
        return [f"{name} [{unit}]" if unit else name for name, unit in zip(names, units)]

    def typed_cells(self, batch: Batch) -> list[pl.Series]:
        """For a format that has numbers: a text file's cells as numbers, in the columns where that loses nothing."""
        if self._plain_numbers is None:
            as_text = self.cells.delimiter is not None
            self._plain_numbers = {at for at, cells in enumerate(batch.cells) if as_text and holds_plain_numbers(cells)}
        return [
            pl.Series(self._read(at, self.cells.names[at], batch).value, nan_to_null=True)
            if at in self._plain_numbers
            else cells
            for at, cells in enumerate(batch.cells)
        ]

    def _read(self, position: int, name: str, batch: Batch, must_be_numbers: bool = True) -> Any:
        return self.numbers.read(name, batch.cells.to_series(position), batch.lines, must_be_numbers)

    def _column(self, header: Header, batch: Batch) -> Any:
        cells = batch.cells.to_series(header.position)
        column = self._read(header.position, header.name, batch, header.position in self._numeric or bool(header.u))
        if column is None:
            return _labels(cells)
        if cells.count():
            self._numeric.add(header.position)
        value, u, unit = column.value, column.u, header.unit or column.unit
        if header.unit and column.unit and header.unit != column.unit:
            raise SymerrError(f"the header of {header.name} says {header.unit}, but its cells say {column.unit}")
        if header.u:
            if np.any(u):
                raise SymerrError(f"{header.name} has uncertainties both in its cells and in {header.u.text}")
            u, cells = self._uncertainty(header.u, batch, value, unit), batch.cells.to_series(header.u.position)
        self.numbers.refuse_negative(header.name, u, cells, batch.lines)
        if header.per_row is None:
            return Quantity.of(new_source(value, u, name=header.name, unit=unit))
        return self._with_shared_sources(header, batch, value, u, unit)

    def _uncertainty(self, header: Header, batch: Batch, value: Numbers, unit: Unit) -> Numbers:
        column: Column | None = self._read(header.position, header.text, batch)
        if column is None:
            raise SymerrError(f"the column {header.text} does not hold numbers")
        own = header.unit or column.unit
        if str(own) == "%" != str(unit):
            return np.abs(value) * column.value / 100
        return width_in(Quantity.of(new_source(column.value, 0.0, unit=own)), unit)

    def _with_shared_sources(self, header: Header, batch: Batch, value: Numbers, u: Numbers, unit: Unit) -> Quantity:
        assert header.per_row is not None
        per_row = self._read(header.per_row, header.name, batch).value
        own = Quantity.of(new_source(value, per_row, name=f"{header.name} (per row)", unit=unit))
        shared = {
            new_source(0.0, 1.0, name=name or None, dof=dof).replaced(key + 1): self._read(at, header.name, batch).value
            for at, name, dof, key in header.shared
        }
        total = shifted_by(own, Sensitivity(shared), header.name)
        for row in np.flatnonzero(np.abs(total.u - u) > 1e-3 * u)[:1]:
            message = f"{self.cells.place} {batch.lines[row]}: u_{header.name} does not agree with its parts"
            raise SymerrError(message, hint=f"if you have edited it, delete the columns u_{header.name}@...")
        return total


def _labels(cells: pl.Series) -> Any:
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object, pl.Duration):
        cells = pl.Series([str(cell) for cell in cells])
    return cells.cast(pl.String).str.strip_chars().fill_null("").to_numpy()


def _texts(row: tuple[Any, ...]) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in row]


def _is_footer(row: list[str], first: list[str]) -> bool:
    """Words where the data have numbers and no number beside them, or a row labelled as a total."""
    if row[0].lower().rstrip(":") in _SUMMARY_LABELS and first[0].lower() not in _SUMMARY_LABELS:
        return True
    has_words = any(not is_missing(cell) and is_numeric(above) for cell, above in zip(row, first))
    alone = not any(row[1:]) and len(row) > 1 and not is_numeric(row[0]) and " " in row[0]
    return alone or (has_words and not any(map(is_numeric, row)) and len(row) > 1)
