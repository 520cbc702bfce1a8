"""Batches of cells as named quantities, with their units, uncertainties and shared sources."""

from collections.abc import Container, Iterable
from typing import cast

import numpy as np
import polars as pl

from symerr.arrays import Array, Mask, Numbers
from symerr.errors import SymerrError
from symerr.graph.sources import Source
from symerr.quantities.arguments import as_count
from symerr.quantities.quantity import Quantity
from symerr.tables.batches import Batch, Cells, joined
from symerr.tables.cells import SHARES
from symerr.tables.column_types import DataColumn, TextColumn
from symerr.tables.header_text import bare_unit
from symerr.tables.headers import Header, caution_of_renamed_inputs, cautions_of, read_headers
from symerr.tables.number_columns import Column, NumberReader, holds_labels
from symerr.tables.parts import add_up_to
from symerr.tables.restoring import RowSources
from symerr.units.unit import PLAIN, Unit, conversion
from symerr.units.widths import absolute_width, is_relative


def require_rows_allowed(rows: int, max_rows: int | None) -> None:
    if max_rows is not None and rows > as_count(max_rows, "max_rows", 1, 2**53):
        raise SymerrError(f"the table has more than the {max_rows:,} rows that are allowed here")


class ColumnReader:
    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        self.headers = read_headers(cells.names, cells.units)[0]
        caution_of_renamed_inputs(self.headers, cells.unread)
        self.numbers = NumberReader(cells)
        self._numeric: set[int] = set()
        self._partly_exact: set[int] = set()
        self._units: dict[int, Unit] = {}  # which the first batch's cells gave

    @property
    def cautions(self) -> list[str]:
        """All that a reader might not expect, of what has been read so far."""
        return [*cautions_of(self.headers), *self.cells.cautions]

    def whole(self, max_rows: int | None) -> Batch:
        batches, rows = [], 0
        for batch in self.cells.batches:
            batches.append(batch)
            require_rows_allowed(rows := rows + batch.cells.height, max_rows)
        if not batches:
            raise SymerrError("the table has no rows")
        return joined(batches)

    def columns(
        self, batch: Batch, wanted: Container[str] | None = None, sources: RowSources | None = None
    ) -> dict[str, DataColumn]:
        """Each column as a quantity, or as an array of text."""
        self.numbers.survey(batch.cells, batch.lines)
        sources = sources or RowSources()
        return {h.name: self._column(h, batch, sources) for h in self.headers if wanted is None or h.name in wanted}

    @property
    def full_headers(self) -> list[str]:
        """The headers as they were, with any row of units joined to them."""
        units = [*map(bare_unit, self.cells.units), *[""] * len(self.cells.names)]
        names = [name or f"col{at + 1}" * (not any(self.cells.names)) for at, name in enumerate(self.cells.names)]
        return [f"{name} [{unit}]" if unit else name for name, unit in zip(names, units)]

    def as_numbers(self, position: int, batch: Batch) -> pl.Series:
        return pl.Series(self._read(position, self.cells.names[position], batch).value, nan_to_null=True)

    def _read(self, position: int, name: str, batch: Batch, has_unit: bool = False) -> Column:
        column = self.numbers.read(name, batch.cells.to_series(position), batch.lines, True, has_unit)
        if column is None:
            raise SymerrError(f"the column {name} does not hold numbers")
        return column

    def _column(self, header: Header, batch: Batch, sources: RowSources) -> DataColumn:
        cells = batch.cells.to_series(header.position)
        must_be_numbers, has_unit = header.position in self._numeric or bool(header.u), bool(header.unit)
        may_be_labels = header.position == 0 and len(self.headers) > 1 and not (must_be_numbers or has_unit)
        if may_be_labels and holds_labels(cells):
            return _labels(cells)
        if (column := self.numbers.read(header.name, cells, batch.lines, must_be_numbers, has_unit)) is None:
            return _labels(cells)
        self._refuse_row_of_widths(header, cells, batch)
        if cells.count():
            self._numeric.add(header.position)
        if column.first_exact is not None and header.position not in self._partly_exact:
            self._partly_exact.add(header.position)
            place = f"{self.cells.place} {batch.lines[column.first_exact]}"
            header.cautions.append(f"Cells of {header.name} with no uncertainty, as on {place}, count as exact.")
        value, u, unit = self._in_one_unit(header, column)
        u = u if header.k == 1 else u / header.k
        if header.width and (header.u or np.any(u)):
            raise SymerrError(f"{header.name} has uncertainties both in its header and beneath it or beside it")
        if header.width:
            u = absolute_width(header.width[0] / header.k, header.width[1], unit, value)
        are_shares = _are_shares(False, column.u_units, unit)
        if header.u:
            if np.any(u):
                raise SymerrError(f"{header.name} has uncertainties both in its cells and in {header.u.text}")
            u, are_shares = self._uncertainty(header.u, batch, value, unit)
            cells = batch.cells.to_series(header.u.position)
        for row in np.flatnonzero(u < 0)[:1]:
            raise self.numbers.error(header.name, cells, batch.lines, int(row), "is a negative uncertainty", None)
        parts = {part: self._read(at, header.name, batch).value for at, part in header.parts or header.strays}
        if parts and not header.parts and add_up_to(parts, u):
            stray = self.cells.names[header.strays[0][0]].partition("@")[0]
            hint = f"if you have renamed it, rename {stray}@... to u_{header.name}@... too; otherwise delete them"
            raise SymerrError(f"the columns {stray}@... seem to hold the correlations of {header.name}", hint=hint)
        if column.upper is not None and not header.parts:
            source = cast(Source, sources.plain(header.name, value, u, unit).origin)
            return Quantity.of(source.replaced(distribution="asymmetric", form=(column.upper,)))
        if not header.parts:
            power = float(np.mean(are_shares[u > 0] if are_shares.ndim and np.any(u > 0) else are_shares))
            return sources.plain(header.name, value, u, unit, power=power)
        return sources.restored(
            header.name, value, u, unit, parts, lambda row: f"{self.cells.place} {batch.lines[row]}"
        )

    def _refuse_row_of_widths(self, header: Header, cells: pl.Series, batch: Batch) -> None:
        if cells.dtype != pl.String or header.position in self._numeric:
            return
        signed = cells.head(2).str.contains(r"^\s*(±|\+/?-)").to_list()
        if signed == [True, False]:
            hint = f"if it holds for every row, move it into the header, as in {header.text or 'x'} {cells[0].strip()}"
            raise self.numbers.error(header.name, cells, batch.lines, 0, "is an uncertainty with no value", hint)

    def _in_one_unit(self, header: Header, column: Column) -> tuple[Array, Numbers, Unit]:
        """That of the header, or else of the first cell. Beside plain numbers, 25% is 0.25."""
        value, u, units = column.value, column.u, column.units
        in_every_cell = units and np.logical_or.reduce([np.isnan(value), *(rows for _, rows in units)]).all()
        unit = header.unit or (self._units.setdefault(header.position, units[0][0]) if in_every_cell else PLAIN)
        for own, rows in units:
            if own.dimension != unit.dimension or (unit and (str(own) in SHARES) != (str(unit) in SHARES)):
                raise SymerrError(f"{header.name} is in {unit}, but some of its cells say {own}")
            scale, shift = conversion(own, unit)
            value[rows] = value[rows] * scale + shift
            u = np.where(rows, u * scale, u) if np.ndim(u) else u
        for own, rows in column.u_units:
            u = np.where(rows, absolute_width(column.u, own, unit, value), u)
        return value, u, unit

    def _uncertainty(self, header: Header, batch: Batch, value: Array, unit: Unit) -> tuple[Numbers, Mask]:
        """And which rows' are shares. A cell's own unit, such as a percent sign, comes before the header's."""
        if header.doubt:
            hint = (
                "in the header or with names and units, give it a unit, (%) or (rel), and any factor as in U(x) (k=2)"
            )
            raise SymerrError(f"{header.text} cannot be taken for an uncertainty: {header.doubt}", hint=hint)
        column = self._read(header.position, header.text, batch, has_unit=True)
        standard = column.value if header.k == 1 else column.value / header.k
        u = np.abs(value) * standard if header.is_relative else absolute_width(standard, header.unit, unit, value)
        for own, rows in column.units:
            relative = np.abs(value) * standard * own.scale
            u = np.where(rows, relative if header.is_relative else absolute_width(standard, own, unit, value), u)
        return u, np.asarray(header.is_relative | _are_shares(is_relative(header.unit, unit), column.units, unit))


def _are_shares(by_default: bool, of_cells: Iterable[tuple[Unit, Mask]], unit: Unit) -> Mask:
    found = np.asarray(by_default)
    for own, rows in of_cells:
        found = np.where(rows, is_relative(own, unit), found)
    return found


def _labels(cells: pl.Series) -> TextColumn:
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        cells = pl.Series(list(map(str, cells.to_list())))
    return cells.cast(pl.String).str.strip_chars().fill_null("").to_numpy()
