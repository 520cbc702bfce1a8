"""A column of cells as numbers, in whichever way the file writes them."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from symerr.arrays import Array, Mask, Numbers
from symerr.errors import SymerrError, shorten
from symerr.sampling.shapes import asymmetric_deviation
from symerr.tables.batches import Cells, Lines
from symerr.tables.cell_parts import cleaned, is_numbers, parts_of, units_of
from symerr.tables.cells import NUMBER, UNCALCULATED, WORDS
from symerr.tables.decimal_marks import marks_proven, to_float
from symerr.units.unit import Unit, parse_unit

_SAMPLE = 2000
_NEVER_READ = {
    f"^{UNCALCULATED}$": ("is a formula with no result", "open the file in a spreadsheet, recalculate it and save it"),
}

UnitsByRow = Sequence[tuple[Unit, Mask]]


class Column(NamedTuple):
    """The numbers as they are written, with the units that some of the cells give them."""

    value: Array
    u: Numbers = 0.0
    units: UnitsByRow = ()
    u_units: UnitsByRow = ()  # of an uncertainty that has its own, as in 5 ± 2%
    upper: Array | None = None  # plus/(plus + minus), if some cells are asymmetric
    first_exact: int | None = None  # the first row that has no uncertainty, if others have one


class NumberReader:
    """Reads the columns of one file. What it learns of the decimal mark holds for the later batches."""

    def __init__(self, source: Cells) -> None:
        self.decimal, self._source = source.decimal, source
        self._marks: dict[str, str] = {}
        self._first_line = 0

    def survey(self, cells: pl.DataFrame, lines: Lines) -> None:
        """Look over every column for the decimal mark, since 1,234 in one may be settled by 0,5 in another."""
        self._first_line = self._first_line or (len(lines) and lines[0])
        if self.decimal is None and pl.String in cells.dtypes:
            samples = [parts_of(cleaned(column.head(_SAMPLE))) for column in cells if column.dtype == pl.String]
            numbers = [parts["value"] for parts in samples if is_numbers(parts["value"])]
            found = marks_proven(pl.concat([pl.Series(dtype=pl.String), *numbers]))
            self.decimal = found[0] if len(found) == 1 else None

    def read(self, name: str, cells: pl.Series, lines: Lines, must_be_numbers: bool, has_unit: bool) -> Column | None:
        """None for a column of text. `has_unit` tells whether its header gives it one."""
        if cells.dtype == pl.Duration:
            seconds = _floats(cells.to_physical()) / {"ms": 1e3, "us": 1e6, "ns": 1e9}[cells.dtype.time_unit]  # type: ignore[attr-defined]
            return Column(seconds, units=[(parse_unit("s"), np.ones(len(cells), bool))])
        if cells.dtype != pl.String:
            is_numeric = cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null)
            return self._finite(name, cells, lines, Column(_floats(cells))) if is_numeric else None
        if (quick := self._plain_numbers(cells)) is not None:
            return self._finite(name, cells, lines, Column(_floats(quick)))
        for pattern, (cause, hint) in _NEVER_READ.items() if cells.str.contains("#").any() else ():
            for row in cells.str.contains(pattern).arg_true().head(1):
                raise self.error(name, cells, lines, row, cause, hint)
        if not must_be_numbers and self._is_text(cells, has_unit):
            return None
        return self._finite(name, cells, lines, self._column(name, cells, lines, has_unit))

    def _plain_numbers(self, cells: pl.Series) -> pl.Series | None:
        """The quick way, for a column that holds nothing else but marks of missing cells."""
        if self.decimal == "," and not cells.str.contains(".", literal=True).any():
            cells = cells.str.replace(",", ".", literal=True)
        elif self.decimal == "," or (self.decimal is None and self._source.delimiter == ";"):
            return None
        numbers = cells.cast(pl.Float64, strict=False)
        if numbers.null_count() == cells.null_count():
            return numbers
        is_plain = numbers.count() and not cleaned(cells.filter(numbers.is_null()).unique()).count()
        return numbers if is_plain else None

    def _parts(self, text: pl.Series, has_unit: bool) -> tuple[pl.DataFrame, UnitsByRow, UnitsByRow]:
        """A cell whose unit is unknown, or does not go with the others, is no number."""
        parts = parts_of(text, has_unit)
        units, u_units = units_of(parts["unit"]), units_of(parts["u_unit"])
        is_bare = parts["unit"].is_null() & text.is_not_null()
        # In a spreadsheet, 25% beside 0.5 is a matter of format.
        may_be_bare = has_unit or (self._source.is_sheet and [str(unit) for unit, _ in units] == ["%"])
        if len({unit.dimension for unit, _ in units}) > 1 + has_unit or (is_bare.any() and not may_be_bare):
            units = []
        is_read = np.ones(len(text), bool)
        for column, known in (("unit", units), ("u_unit", u_units)):
            is_read &= np.logical_or.reduce([parts[column].is_null().to_numpy(), *(rows for _, rows in known)])
        return parts.with_columns(value=parts["value"].zip_with(pl.Series(is_read), text)), units, u_units

    def _is_text(self, cells: pl.Series, has_unit: bool) -> bool:
        sample = cleaned(cells.drop_nulls().head(_SAMPLE)).drop_nulls()
        if len(sample) < _SAMPLE // 2:
            sample = cleaned(cells).drop_nulls().head(_SAMPLE)
        return not is_numbers(self._parts(sample, has_unit)[0]["value"]) if len(sample) else _holds_words(cells)

    def _column(self, name: str, cells: pl.Series, lines: Lines, has_unit: bool) -> Column:
        text = cleaned(cells)
        parts, units, u_units = self._parts(text, has_unit)
        mark = self._mark(name, pl.concat([parts["value"], parts["u"], parts["minus"]]), cells, lines)
        power = parts["power"].fill_null("")
        value, u = to_float(parts["value"] + power, mark), to_float(parts["u"] + parts["u_power"].fill_null(""), mark)
        minus = to_float(parts["minus"] + parts["u_power"].fill_null(""), mark)
        is_wrong = text.is_not_null() & (value.is_null() | (u.is_null() & parts["u"].is_not_null()))
        is_wrong |= minus.is_null() & parts["minus"].is_not_null()
        for row in is_wrong.arg_true().head(1):
            hint = "mend or empty the cell; if it is a header, give header = its line"
            above = lines[row] - self._first_line
            hint += f"; to stop before it, give rows = {above}" * bool(above > 0)
            raise self.error(name, cells, lines, row, "is not a number", hint)
        if parts["u"].null_count() == len(parts):
            return Column(_floats(value), 0.0, units)
        in_last_place = parts["concise"] & ~parts["u"].str.contains("[.,]")
        places = parts["value"].str.extract(rf"[{mark}]([0-9]*)$").str.len_chars().fill_null(0) * in_last_place
        plus = _floats(u.fill_null(0)) / 10.0 ** _floats(places.fill_null(0))
        first_exact = (value.is_not_null() & u.is_null()).arg_true().first()
        column = Column(_floats(value), plus, units, u_units, first_exact=cast(int | None, first_exact))
        if not minus.count():
            return column
        below = np.where(minus.is_null(), plus, _floats(minus))
        upper = np.divide(plus, plus + below, out=np.full(plus.size, 0.5), where=plus + below > 0)
        return column._replace(u=np.copysign(asymmetric_deviation(plus, below), plus), upper=upper)

    def _mark(self, name: str, numbers: pl.Series, cells: pl.Series, lines: Lines) -> str:
        if self._source.is_sheet:  # its reader leaves a comma only where there is doubt
            unsure = (numbers.str.contains(",") & numbers.str.contains(f"^{NUMBER}$")).arg_true() % len(cells)
        elif self._source.decimal:
            return self._source.decimal
        else:
            if name not in self._marks and (proven := marks_proven(numbers)):
                self._marks[name] = self.decimal if self.decimal in proven else proven[0]
            if name in self._marks:
                return self._marks[name]
            unsure = cells.str.contains("[.]" if self.decimal == "," else ",").arg_true()
        if self.decimal is None and not unsure.len() and numbers.str.contains(r"^[1-9][0-9]{2}$").any():
            unsure = cells.str.contains("[.]").arg_true()  # 980 beside 1.234
        if unsure.len() and (self.decimal != "." or self._source.delimiter in (";", None)):
            cause = "could hold a decimal mark or a thousands separator"
            raise self.error(name, cells, lines, unsure[0], cause, 'give decimal = "," or decimal = "."')
        return self.decimal or "."

    def _finite(self, name: str, cells: pl.Series, lines: Lines, column: Column) -> Column:
        sizes = column.value + column.u if np.ndim(column.u) else column.value
        if np.fmin.reduce(sizes, initial=0.0) > -1e37 and np.fmax.reduce(sizes, initial=0.0) < 1e37:
            return column
        hint = "empty the cell to mark it missing"
        if (infinite := np.isinf(sizes)).any():
            raise self.error(name, cells, lines, int(infinite.argmax()), "is not a finite number", hint)
        if (row := _first_overload(column.value)) is not None:
            raise self.error(name, cells, lines, row, "is what an instrument writes for a reading out of range", hint)
        return column

    def error(self, name: str, cells: pl.Series, lines: Lines, row: int, cause: str, hint: str | None) -> SymerrError:
        place = f"{self._source.place} {lines[row]}"
        return SymerrError(f"{place}: {shorten(repr(cells[row]))} in column {name} {cause}", hint=hint)


def _first_overload(values: Array) -> int | None:
    """SCPI's stand-ins for infinity and for no number, unless the column's other values are vast too."""
    is_overload = np.isin(abs(values), (9.9e37, 9.91e37))
    return int(is_overload.argmax()) if is_overload.any() and not (abs(values[~is_overload]) > 1e25).any() else None


def _holds_words(cells: pl.Series) -> bool:
    return bool(cells.str.strip_chars().is_in(WORDS).any())


def holds_plain_numbers(cells: pl.Series) -> bool:
    """A code such as 007, or one too long for a float, is text."""
    text = cleaned(cells).drop_nulls()
    is_plain = text.str.contains(f"^{NUMBER}$") & ~text.str.contains(r"^(?:0[0-9]|[-+]?[0-9]{16,}$)")
    return bool(is_plain.all()) if len(text) else not _holds_words(cells)


def holds_labels(cells: pl.Series) -> bool:
    """Whole numbers with a word or two among them, as in samples called blank, 1, 2 and 3."""
    if cells.dtype != pl.String or not cells.str.contains(r"^\s*[0-9]+\s*$").any():
        return False
    others = cleaned(cells.filter(~cells.str.contains(r"^\s*[0-9]+\s*$"))).drop_nulls()
    return bool(len(others) and others.str.contains(r"^[^\W\d]{3,}").all())


def _floats(series: pl.Series) -> Array:
    """NumPy joins the chunks, since it takes fresh memory in larger pages than Polars does."""
    return np.concatenate([chunk.to_numpy() for chunk in series.cast(pl.Float64).get_chunks()])
