"""Batches of cells as named quantities, with their units, uncertainties and shared sources."""

from collections.abc import Container, Iterator
from typing import Any

import numpy as np
import polars as pl

from symerr.errors import SymerrError
from symerr.graph.sources import new_source
from symerr.inputs.notation import width_in
from symerr.kernels.operations import Numbers
from symerr.quantities.arguments import as_count
from symerr.quantities.linear import shifted_by
from symerr.quantities.quantity import Quantity
from symerr.quantities.sensitivity import Sensitivity
from symerr.tables.batches import Batch, Cells
from symerr.tables.footers import rows_above_footer
from symerr.tables.headers import Header, read_headers, unbracketed
from symerr.tables.numbers import Column, NumberReader, holds_labels
from symerr.units.unit import Unit


def require_rows_allowed(rows: int, max_rows: int | None) -> None:
    if max_rows is not None and rows > as_count(max_rows, "max_rows", 1, 2**53):
        raise SymerrError(f"the table has more than the {max_rows:,} rows that are allowed here")


class ColumnReader:
    def __init__(self, cells: Cells, decimal: str | None = None) -> None:
        self.cells = cells
        self.headers, self.cautions = read_headers(cells.names, cells.units)  # what a reader might not expect
        self.numbers = NumberReader(decimal, cells.delimiter, cells.place)
        self._numeric: set[int] = set()

    def batches(self) -> Iterator[Batch]:
        """The file's batches, without the notes and totals beneath its last row."""
        held = next(self.cells.batches, None)
        for batch in self.cells.batches:
            assert held
            yield held
            held = batch
        if held and self.cells.notes and (kept := rows_above_footer(held)) < held.cells.height:
            self.cautions.append(f"From {self.cells.place} {held.lines[kept]} on, notes or totals were left out.")
            held = Batch(held.cells.head(kept), held.lines[:kept], held.done)
        if held:
            yield held

    def whole(self, max_rows: int | None) -> Batch:
        batches, rows = [], 0
        for batch in self.batches():
            batches.append(batch)
            require_rows_allowed(rows := rows + batch.cells.height, max_rows)
        if not batches:
            raise SymerrError("the table has no rows")
        cells, lines = pl.concat([b.cells for b in batches], how="vertical_relaxed"), [b.lines for b in batches]
        if all(isinstance(each, range) for each in lines):
            return Batch(cells, range(lines[0].start, lines[-1].stop), 1.0)
        numbered = [np.arange(each.start, each.stop) if isinstance(each, range) else each for each in lines]
        return Batch(cells, np.concatenate(numbered), 1.0)

    def columns(self, batch: Batch, wanted: Container[str] | None = None) -> dict[str, Any]:
        """Each column as a quantity, or as an array of text."""
        self.numbers.survey(batch.cells, batch.lines)
        return {h.name: self._column(h, batch) for h in self.headers if wanted is None or h.name in wanted}

    @property
    def full_headers(self) -> list[str]:
        """The headers as they were, with any row of units joined to them."""
        units = [*map(unbracketed, self.cells.units), *[""] * len(self.cells.names)]
        names = [name or f"col{at + 1}" * (not any(self.cells.names)) for at, name in enumerate(self.cells.names)]
        return [f"{name} [{unit}]" if unit else name for name, unit in zip(names, units)]

    def as_numbers(self, position: int, batch: Batch) -> pl.Series:
        return pl.Series(self._read(position, self.cells.names[position], batch).value, nan_to_null=True)

    def _read(self, position: int, name: str, batch: Batch, must_be_numbers: bool = True) -> Any:
        return self.numbers.read(name, batch.cells.to_series(position), batch.lines, must_be_numbers)

    def _column(self, header: Header, batch: Batch) -> Any:
        cells = batch.cells.to_series(header.position)
        must_be_numbers = header.position in self._numeric or bool(header.u)
        is_labels = (
            header.position == 0
            and len(self.headers) > 1
            and not (must_be_numbers or header.unit)
            and holds_labels(cells)
        )
        if is_labels or (column := self._read(header.position, header.name, batch, must_be_numbers)) is None:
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
        if header.is_relative or str(own) == "%" != str(unit):
            return np.abs(value) * column.value * own.scale / header.k
        standard = column.value if header.k == 1 else column.value / header.k
        return width_in(Quantity.of(new_source(standard, 0.0, unit=own)), unit)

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
        cells = pl.Series(list(map(str, cells.to_list())))
    return cells.cast(pl.String).str.strip_chars().fill_null("").to_numpy()
