"""The table in a spreadsheet, as the cells that a text file would hold."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from symerr.document.files import file_errors
from symerr.errors import SymerrError, counted, listed
from symerr.tables.batches import Batch, Cells, unreadable, without_empty_rows
from symerr.tables.cells import NUMBER, has_number, is_missing
from symerr.tables.decimal_marks import marks_proven, with_points
from symerr.tables.head import HEAD_LINES, NoNumbers
from symerr.tables.layout import Layout, find_layout
from symerr.tables.options import Options
from symerr.tables.sheet_xml import Sheet
from symerr.tables.xlsx import Shown, Value, Workbook

Column = dict[int, Value]  # its filled cells, by row

_ROWS_OF_RESULTS = 4  # that may follow a total, such as a standard error
_DAMAGE = (zipfile.BadZipFile, zlib.error, SyntaxError, LookupError, ValueError, TypeError, OSError, EOFError)


def spreadsheet_cells(path: Path, options: Options) -> Cells:
    with file_errors(path, "read"):
        data = path.read_bytes()
    try:
        if not zipfile.is_zipfile(path) and data.startswith(b"PK"):
            raise zipfile.BadZipFile("it is damaged, or cut short")
        if not data.startswith(b"PK") or not _is_xlsx(path):  # the formats of their cells cannot be read
            raise SymerrError(f"{path} is not an xlsx workbook", hint="save it as .xlsx, with no password")
        book = Workbook(data)
        name, sheet, layout = _first_table(book, options)
    except _DAMAGE as error:
        raise unreadable(path, error) from None
    notes = _sheet_notes(book, name) + layout.notes("row")
    columns = _data_columns(sheet, layout, options, notes)
    left_out = _leave_out_summaries(columns, sheet)
    rows = sorted(set[int]().union(*columns))
    decimal = "," if _marks_typed(set().union(*map(_texts_in, columns))) == [","] else None
    cells = pl.DataFrame({str(at): _series(each, rows, options.decimal, decimal) for at, each in enumerate(columns)})
    if hidden := set(sheet.hidden_rows).intersection(rows):
        notes.append(f"The table includes {counted(len(hidden), 'hidden row')}.")
    batch = without_empty_rows(Batch(cells, pl.Series(rows, dtype=pl.Int64).to_numpy() + 1, 1.0), ())
    cautions = layout.cautions("row") + left_out
    return Cells(
        layout.names, layout.units, iter([batch]), notes, cautions, None, ".", "row", layout.aside, is_sheet=True
    )


def _is_xlsx(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return any(re.fullmatch(r"xl/workbook\d*\.xml", name) for name in archive.namelist())


def _first_table(book: Workbook, options: Options) -> tuple[str, Sheet[Value], Layout]:
    """A hidden sheet is read only by its name."""
    visible = [name for name in book.names if name not in book.hidden]
    chosen = [name for position, name in enumerate(visible, 1) if options.sheet in (None, position)]
    if not (chosen := [name for name in book.names if name == options.sheet] or chosen):
        raise SymerrError(f"there is no sheet {options.sheet}", hint=f"the sheets are {listed(book.names)}")
    for name in chosen:
        sheet = book.sheet(name)
        height = max(map(max, sheet.columns.values()), default=-1) + 1
        rows = _first_rows(sheet, min(height, HEAD_LINES + (options.header or 0)))
        try:
            layout = find_layout(rows, [""] * len(rows), None, options)
        except NoNumbers:
            continue
        _name_merged_headers(sheet, layout)
        return name, sheet, layout
    hint = f'to read a hidden sheet, give sheet = "{book.hidden[0]}"' if book.hidden else None
    raise SymerrError(f"found no row of numbers in {listed(chosen)}", hint=hint)


def _positions(sheet: Sheet[Value]) -> range:
    """Of the columns, from the first that is in use to the last."""
    return range(min(sheet.columns, default=0), max(sheet.columns, default=-1) + 1)


def _first_rows(sheet: Sheet[Value], height: int) -> list[list[str]]:
    columns = [sheet.columns.get(at, {}) for at in _positions(sheet)]
    return [[_as_seen(column[row]) if row in column else "" for column in columns] for row in range(height)]


def _as_seen(value: Value) -> str:
    return " ".join(_text(value).split())


def _name_merged_headers(sheet: Sheet[Value], layout: Layout) -> None:
    """A name that spans two rows of headers stands in the upper one."""
    for column, rows in sheet.merged:
        at, value = column - _positions(sheet).start, sheet.columns.get(column, {}).get(rows.start)
        if value is not None and (layout.header_line or 0) - 1 in rows and at < len(layout.names):
            layout.names[at] = _as_seen(value)


def _sheet_notes(book: Workbook, name: str) -> list[str]:
    names = [f"{each} (hidden)" if each in book.hidden else each for each in book.names]
    return [f"Sheet {name} of {listed(names)}."] * (len(names) > 1)


def _data_columns(sheet: Sheet[Value], layout: Layout, options: Options, notes: list[str]) -> list[Column]:
    """A merged cell holds for each of its rows that has anything else in it."""
    positions = _positions(sheet)
    found = [_in_rows(sheet.columns.get(at, {}), layout.first, options.rows) for at in positions]
    beyond = [f"col{at + 1}" for at, column in enumerate(found) if column and at >= len(layout.names)]
    notes += [f"Not read: {listed(beyond)}."] * bool(beyond)
    columns = [{} if at in layout.aside else column for at, column in enumerate(found[: len(layout.names)])]
    in_use, filled = set[int]().union(*columns if sheet.merged else ()), 0
    for column, merged in sheet.merged:
        if 0 <= (at := column - positions.start) < len(columns) and merged.start in columns[at] and len(merged) > 1:
            columns[at] |= dict.fromkeys(in_use.intersection(merged), columns[at][merged.start])
            filled += 1
    notes += ["A merged cell counts in each of its rows."] * bool(filled)
    return columns


def _leave_out_summaries(columns: list[Column], sheet: Sheet[Value]) -> list[str]:
    """Rows whose formulas sum up those above, and the results that follow the last. Gives a caution that says so."""
    by_position = dict(zip(_positions(sheet), columns))
    if not (found := {row for at, row in sheet.summaries if row in by_position.get(at, ())}):
        return []
    last = max(max(column, default=0) for column in columns)
    following = range(max(found), last + 1) if last - max(found) <= _ROWS_OF_RESULTS else ()
    for column in columns:
        for row in (*found, *following):
            column.pop(row, None)
    rows = [str(row + 1) for row in sorted({*found, *following})]
    return [f"Totals or results were left out, in {'row' if len(rows) == 1 else 'rows'} {listed(rows)}."]


def _in_rows(column: Column, first: int, count: int | None) -> Column:
    if count:
        return {row: cell for row, cell in column.items() if first <= row < first + count}
    for row in column.keys() & range(first):
        del column[row]
    return column


def _texts_in(column: Column) -> set[str]:
    return {cell for cell in column.values() if type(cell) is str} if str in set(map(type, column.values())) else set()


def _text(value: Value) -> str:
    match value:
        case float():
            return repr(value).removesuffix(".0")
        case Shown(number, unit):
            return _text(number) + (unit if unit == "%" else f" {unit}")
    return str(value)


def _marks_typed(texts: Iterable[str]) -> list[str]:
    """A true number has no decimal mark, so only text can prove one."""
    typed = [re.findall(NUMBER, text) for text in texts if has_number(text)]
    return marks_proven(pl.Series([number for numbers in typed for number in numbers], dtype=pl.String))


def _series(column: Column, rows: list[int], stated: str | None, of_sheet: str | None) -> pl.Series:
    """Numbers, dates or text. `stated` is the user's decimal mark, and `of_sheet` that which other columns show."""
    kinds = set(map(type, column.values()))
    shown = {cell.unit for cell in column.values() if isinstance(cell, Shown)} if Shown in kinds else set()
    if len(shown) == 1 and float in kinds and "%" not in shown:  # a unit that some of the formats add is an ornament
        column = {row: c.number if isinstance(c, Shown) and c.is_label else c for row, c in column.items()}
        kinds = set(map(type, column.values()))
    cells = list(map(column.get, rows))
    if kinds <= {float}:
        numbers = pl.Series(cells, dtype=pl.Float64)
        return numbers.cast(pl.Int64) if ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all() else numbers
    if kinds == {datetime.datetime} and (moments := pl.Series(cells)).dt.truncate("1d").equals(moments):
        return moments.cast(pl.Date)
    texts = _texts_in(column)
    typed = set(filter(has_number, texts))
    words = {text for text in texts - typed if not is_missing(text)}
    if typed and 2 * sum(map(words.__contains__, cells)) <= len(column):
        own = _marks_typed(typed)
        mark = stated or (own[0] if len(own) == 1 else None if own else of_sheet)
        cells = [with_points(str(cell), mark) if cell in typed else cell for cell in cells]
    return pl.Series([cell if cell is None or type(cell) is str else _text(cell) for cell in cells], dtype=pl.String)
