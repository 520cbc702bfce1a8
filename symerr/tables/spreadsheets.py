"""A spreadsheet's cells."""

import io
import re
import zipfile
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl

from symerr.errors import SymerrError, listed
from symerr.tables.batches import Cells, Options, unreadable, without_empty_rows
from symerr.tables.layout import HEAD_LINES, Layout, NoNumbers, find_layout

_PERCENT_FORMAT = re.compile(rb'<xf [^>]*numFmtId="(?:9|10)"|formatCode="[^"]*%')


def spreadsheet_cells(path: Path, options: Options) -> Cells:
    data = path.read_bytes()
    try:
        book = fastexcel.read_excel(data)
        sheet, text, layout = _first_table(book, options)
        numbers = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float").to_polars()
        percents = _percent_columns(data, sheet, layout.first)
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError, zipfile.BadZipFile) as error:
        raise unreadable(path, error) from None
    text, numbers = (cells.slice(layout.first, options.rows)[:, : len(layout.names)] for cells in (text, numbers))
    cells = pl.DataFrame([_typed(*both, at in percents) for at, both in enumerate(zip(text, numbers))])
    notes = [f"Sheet {sheet} of {listed(book.sheet_names)}."] * (len(book.sheet_names) > 1) + [layout.note("row")]
    return Cells(layout.names, layout.units, iter([without_empty_rows(cells, layout.first, 1.0)]), notes, place="row")


def _first_table(book: Any, options: Options) -> tuple[str, pl.DataFrame, Layout]:
    names = book.sheet_names
    chosen = [name for position, name in enumerate(names, 1) if options.sheet in (None, name, position)]
    if not chosen:
        raise SymerrError(f"there is no sheet {options.sheet}", hint=f"the sheets are {listed(names)}")
    for name in chosen:
        text = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
        rows = [[" ".join((cell or "").split()) for cell in row] for row in text.head(HEAD_LINES).rows()]
        try:
            return name, text, find_layout(rows, [""] * len(rows), None, options.header)
        except NoNumbers:
            continue
    raise SymerrError(f"found no row of numbers in {listed(chosen)}")


def _typed(text: pl.Series, numbers: pl.Series, is_percent: bool) -> pl.Series:
    """The library's text of a number is rounded, and its number for a date or a code is no use, so both are read."""
    is_number = (numbers.is_not_null() & text.str.contains(r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?$")).fill_null(False)
    if is_number.sum() == text.count() and not is_percent:
        return numbers.cast(pl.Int64) if ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all() else numbers
    if text.str.contains(r"^(?:19|2[0-9])[0-9]{2}-[0-9]{2}-[0-9]{2} 00:00:00$").all():
        return text.str.slice(0, 10).str.to_date(strict=False)
    exact = (numbers * 100).round_sig_figs(15).cast(pl.String) + "%" if is_percent else numbers.cast(pl.String)
    typed_in = text.str.strip_prefix("1899-12-31 ")
    with_point = typed_in.str.replace(r"^(-?0),([0-9]+)$|^(-?[0-9]+),([0-9]{1,2}|[0-9]{4,})$", "${1}${3}.${2}${4}")
    return exact.str.strip_suffix(".0").zip_with(is_number, with_point)


def _percent_columns(data: bytes, sheet: str, row: int) -> set[int]:
    """A cell that shows 2% holds 0.02, which only its format tells from two hundredths."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return set()
    archive = zipfile.ZipFile(io.BytesIO(data))
    if "xl/styles.xml" not in archive.namelist() or not _PERCENT_FORMAT.search(archive.read("xl/styles.xml")):
        return set()
    import openpyxl

    head = list(openpyxl.load_workbook(io.BytesIO(data), read_only=True)[sheet].iter_rows(max_row=row + 50))
    margin = min(at for cells in head for at, cell in enumerate(cells) if cell.value is not None)
    filled = ((at, cell) for cells in head[row:] for at, cell in enumerate(cells) if cell.value is not None)
    return {
        at - margin for at, cell in filled if re.search(r'%(?![^"]*"[^"]*$)', cell.number_format.replace("\\%", ""))
    }
