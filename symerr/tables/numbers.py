"""A column of cells as numbers, in whichever way the file writes them."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from symerr.errors import SymerrError, shorten
from symerr.kernels.operations import Numbers
from symerr.tables.cells import CONCISE, MISSING, NUMBER, PAIR, RESPELLINGS, SPACES, WITH_UNIT
from symerr.units.unit import PLAIN, Unit, parse_unit

_SAMPLE = 2000


def _grouped(mark: str, decimal: str) -> str:
    return rf"^[-+−]?[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}})+(?:[{decimal}][0-9]*)?$"


def _proves(decimal: str, numbers: pl.Series) -> bool:
    """Whether some number can be read only with this decimal mark: 0,5 and 1.234,5 can, but 1,234 cannot."""
    other = "." if decimal == "," else ","
    has_mark = numbers.str.count_matches(decimal, literal=True) == 1
    own = has_mark & ~numbers.str.contains(_grouped(decimal, other))
    return bool((own | (numbers.str.count_matches(other, literal=True) > 1)).any())


class Column(NamedTuple):
    value: Numbers
    u: Numbers = 0.0
    unit: Unit = PLAIN


class NumberReader:
    """Reads the columns of one file. What it learns of the decimal mark holds for the later batches."""

    def __init__(self, decimal: str | None, delimiter: str | None, place: str) -> None:
        self.decimal, self._stated = decimal, decimal is not None
        self._delimiter, self._place = delimiter, place
        self._marks: dict[str, str] = {}
        self._first_line = 0

    def survey(self, cells: pl.DataFrame, lines: Any) -> None:
        """Look over every column for the decimal mark, since 1,234 in one may be settled by 0,5 in another."""
        self._first_line = self._first_line or (len(lines) and lines[0])
        if self.decimal is None and pl.String in cells.dtypes:
            samples = [_cleaned(column.head(_SAMPLE)) for column in cells if column.dtype == pl.String]
            numbers = pl.concat([pl.Series(dtype=pl.String), *(_parts(s)["value"] for s in samples if _is_numbers(s))])
            found = [mark for mark in ".," if _proves(mark, numbers)]
            self.decimal = found[0] if len(found) == 1 else None

    def read(self, name: str, cells: pl.Series, lines: Any, must_be_numbers: bool = False) -> Column | None:
        """None for a column of text."""
        if cells.dtype != pl.String:
            is_numbers = cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null)
            return self._finite(name, cells, lines, Column(_floats(cells))) if is_numbers else None
        is_settled = self.decimal == "." or (self.decimal is None and self._delimiter != ";")
        if is_settled and (quick := cells.cast(pl.Float64, strict=False)).null_count() == cells.null_count():
            return self._finite(name, cells, lines, Column(_floats(quick)))
        text, unit = _without_unit(_cleaned(cells))
        if not must_be_numbers and not _is_numbers(text.drop_nulls().head(_SAMPLE)):
            return None
        parts = _parts(text)
        mark = self._mark(name, pl.concat([parts["value"], parts["u"]]), cells, lines)
        power = parts["power"].fill_null("")
        value, u = (_to_float(parts[part] + power, mark) for part in ("value", "u"))
        for row in (
            (text.is_not_null() & (value.is_null() | (u.is_null() & parts["u"].is_not_null()))).arg_true().head(1)
        ):
            hint = "mend or empty the cell; if it is a header, give header = its line"
            hint += f"; to stop before it, give rows = {lines[row] - self._first_line}" * bool(
                lines[row] > self._first_line
            )
            raise self._error(name, cells, lines, row, "is not a number", hint)
        values = _floats(value)
        if parts["u"].null_count() == len(parts):
            return self._finite(name, cells, lines, Column(values, 0.0, unit))
        in_last_place = parts["concise"] & ~parts["u"].str.contains("[.,]")
        places = parts["value"].str.extract(rf"[{mark}]([0-9]*)$").str.len_chars().fill_null(0) * in_last_place
        us = _floats(u.fill_null(0)) / 10.0 ** _floats(places.fill_null(0))
        us = np.where(parts["percent"].is_not_null(), np.abs(values) * _floats(_to_float(parts["u"], mark)) / 100, us)
        return self._finite(name, cells, lines, Column(values, us, unit))

    def _mark(self, name: str, numbers: pl.Series, cells: pl.Series, lines: Any) -> str:
        if self._stated and self.decimal:
            return self.decimal
        proven = [mark for mark in ".," if _proves(mark, numbers)]
        if name not in self._marks and proven:
            self._marks[name] = self.decimal if self.decimal in proven else proven[0]
        if name in self._marks:
            return self._marks[name]
        unsure = cells.str.contains("[.]" if self.decimal == "," else ",").arg_true()
        if self.decimal is None and not unsure.len() and numbers.str.contains(r"^[1-9][0-9]{2}$").any():
            unsure = cells.str.contains("[.]").arg_true()  # 980 beside 1.234
        if unsure.len() and (self.decimal != "." or self._delimiter in (";", None)):
            cause = "could hold a decimal mark or a thousands separator"
            raise self._error(name, cells, lines, unsure[0], cause, 'give decimal = "," or decimal = "."')
        return self.decimal or "."

    def _finite(self, name: str, cells: pl.Series, lines: Any, column: Column) -> Column:
        if (infinite := np.isinf(column.value + column.u if np.ndim(column.u) else column.value)).any():
            hint = "empty the cell to mark it missing"
            raise self._error(name, cells, lines, int(infinite.argmax()), "is not a finite number", hint)
        return column

    def refuse_negative(self, name: str, us: Numbers, cells: pl.Series, lines: Any) -> None:
        for row in np.flatnonzero(us < 0)[:1]:
            raise self._error(name, cells, lines, int(row), "is a negative uncertainty", None)

    def _error(self, name: str, cells: pl.Series, lines: Any, row: int, cause: str, hint: str | None) -> SymerrError:
        return SymerrError(
            f"{self._place} {lines[row]}: {shorten(repr(cells[row]))} in column {name} {cause}", hint=hint
        )


def holds_plain_numbers(cells: pl.Series) -> bool:
    """A code such as 007, or one too long for a float, is text."""
    text = _cleaned(cells).drop_nulls()
    return bool((text.str.contains(f"^{NUMBER}$") & ~text.str.contains(r"^(?:0[0-9]|[-+]?[0-9]{16,}$)")).all())


def holds_labels(cells: pl.Series) -> bool:
    """Whole numbers with a word or two among them, as in samples called blank, 1, 2 and 3."""
    if cells.dtype != pl.String or cells.cast(pl.Float64, strict=False).null_count() == cells.null_count():
        return False
    text = _cleaned(cells)
    is_word = text.str.contains(r"^[^\W\d]{3,}")
    return bool(is_word.any() and (is_word | text.str.contains("^[0-9]+$")).all())


def _floats(series: pl.Series) -> Numbers:
    return series.cast(pl.Float64).to_numpy(writable=True)


def _cleaned(cells: pl.Series) -> pl.Series:
    """Without padding, and null where a cell is marked as missing."""
    stripped = pl.first().str.strip_chars().str.strip_chars('"')
    for pattern, replacement in RESPELLINGS.items():
        stripped = stripped.str.replace_all(pattern, replacement)
    return cells.to_frame().select(pl.when(~stripped.str.to_lowercase().is_in(MISSING)).then(stripped)).to_series()


def _is_numbers(text: pl.Series) -> bool:
    numeric = text.str.contains(f"^{NUMBER}$") | text.str.contains(PAIR) | text.str.contains(CONCISE)
    return 2 * numeric.sum() >= text.count()


def _without_unit(text: pl.Series) -> tuple[pl.Series, Unit]:
    """Takes off a unit that every cell ends in."""
    if not text.drop_nulls().head(20).str.contains(WITH_UNIT).all() or text.str.contains(PAIR).any():
        return text, PLAIN
    parts = text.str.extract_groups(WITH_UNIT).struct.unnest()
    units = parts["unit"].fill_null(parts["sign"])
    if units.count() == text.count() and units.drop_nulls().n_unique() == 1:
        try:
            return parts["number"], parse_unit(units.drop_nulls()[0])
        except SymerrError:
            pass
    return text, PLAIN


def _parts(text: pl.Series) -> pl.DataFrame:
    """Each cell's value, u, percent sign and exponent as text, and whether it is written as 9.81(5)."""
    cell, nothing = pl.first(), pl.lit(None, pl.String)
    if not text.str.contains(r"[±(]|\+/?-").any():
        return text.to_frame().select(value=cell, u=nothing, percent=nothing, power=nothing, concise=False)
    pair, concise = (cell.str.extract_groups(pattern).struct for pattern in (PAIR, CONCISE))
    return text.to_frame().select(
        value=pl.coalesce(pair["value"], concise["value"], cell),
        u=pl.coalesce(pair["u"], concise["u"]),
        percent=pair["percent"],
        power=pl.coalesce(pair["power"], concise["power"]),
        concise=concise["u"].is_not_null(),
    )


def _to_float(numbers: pl.Series, decimal: str) -> pl.Series:
    """Null where a number is not written with this decimal mark."""
    thousands = ("." if decimal == "," else ",") + SPACES
    cell = pl.first()
    if numbers.str.contains(f"[{thousands}]").any():
        ungrouped = cell.str.replace_all(f"[{thousands}]", "")
        is_grouped = cell.str.contains(_grouped(thousands, decimal))
        cell = pl.when(is_grouped).then(ungrouped).when(~cell.str.contains(f"[{thousands}]")).then(cell)
    cell = cell.str.replace_many([decimal, "−", "d", "D"], [".", "-", "e", "e"])
    return numbers.to_frame().select(cell.cast(pl.Float64, strict=False)).to_series()
