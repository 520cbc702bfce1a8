"""Batches of rows to a CSV, TSV, xlsx or Parquet file, which appears only once it is whole."""

import io
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from symerr.document.files import replacing
from symerr.errors import SymerrError
from symerr.tables.cells import CONCISE, NUMBER, PAIR
from symerr.tables.headers import distinct_headers

MAX_SHEET_ROWS, MAX_SHEET_COLUMNS = 1_048_575, 16_384

_OPENS_A_FORMULA = r"^\s*[=@+\-]"
_HARMLESS = rf"^\s*(?:{NUMBER}(?:\s*%|\s[\w°µ/]+)?|[-+]+|[-+](?i:inf|nan))\s*$"


def is_typed(path: Path) -> bool:
    """Whether the format tells numbers from text."""
    if path.suffix.lower() not in _WRITERS:
        raise SymerrError(f"cannot tell the format of {path.name}", hint=f"end its name in one of {' '.join(_WRITERS)}")
    return _WRITERS[path.suffix.lower()] is not _text


def _as_text(cells: pl.Series) -> pl.Series:
    """A spreadsheet would run a cell such as =HYPERLINK(...) or -2+3 in a CSV file, unless an apostrophe leads it."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object, pl.Duration):
        cells = pl.Series(
            cells.name, [None if cell is None else str(cell) for cell in cells.to_list()], dtype=pl.String
        )
    if not isinstance(cells.dtype, pl.String | pl.Categorical | pl.Enum):
        return cells
    cells = cells.cast(pl.String)
    if cells.cast(pl.Float64, strict=False).null_count() == cells.null_count():
        return cells
    cell = pl.first()
    runs = cell.str.contains(_OPENS_A_FORMULA) & ~cell.str.contains(f"{_HARMLESS}|{CONCISE}") & ~cell.str.contains(PAIR)
    return cells.to_frame().select(pl.when(runs).then("'" + cell).otherwise(cell).alias(cells.name)).to_series()


def _text(batches: Iterable[pl.DataFrame], draft: Path, names: list[str], separator: str, decimal_comma: bool) -> None:
    with draft.open("wb") as file:
        header = pl.DataFrame([_as_text(pl.Series(names)).to_list()], orient="row")
        file.write(b"" if "".join(names).isascii() else "\ufeff".encode())  # without it, Excel assumes Windows-1252
        header.write_csv(file, include_header=False, separator=separator)
        for batch in batches:
            cells = pl.DataFrame(list(map(_as_text, batch)))
            cells.write_csv(file, include_header=False, separator=separator, decimal_comma=decimal_comma)


def _scratch_beside(draft: Path) -> "TemporaryDirectory[str]":
    return TemporaryDirectory(dir=draft.parent, prefix=".symerr-", ignore_cleanup_errors=True)


def _parquet(batches: Iterable[pl.DataFrame], draft: Path, names: list[str], *_: object) -> None:
    parts: list[Path] = []
    with _scratch_beside(draft) as folder, draft.open("wb") as file:
        for batch in batches:
            parts.append(Path(folder, f"{len(parts)}.parquet"))
            batch.rename(dict(zip(batch.columns, distinct_headers(names)))).write_parquet(parts[-1], compression="lz4")
        pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(file)


def _spreadsheet(batches: Iterable[pl.DataFrame], draft: Path, names: list[str], *_: object) -> None:
    import xlsxwriter

    options = {"strings_to_formulas": False, "strings_to_urls": False, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    options |= {"constant_memory": True, "remove_timezone": True}
    packed = io.BytesIO()  # a zip file that fails on a full disk fails again, noisily, when it is collected
    with _scratch_beside(draft) as folder:
        book = xlsxwriter.Workbook(packed, {**options, "tmpdir": folder})
        sheet, row = book.add_worksheet(), 0
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # or {=...} would be a formula
        sheet.write_row(0, 0, names)
        for batch in batches:
            if row + batch.height > MAX_SHEET_ROWS or batch.width > MAX_SHEET_COLUMNS:
                raise SymerrError(f"a spreadsheet holds at most {MAX_SHEET_ROWS:,} rows", hint="write .csv or .parquet")
            for cells in batch.iter_rows():
                row += 1
                try:
                    failed = sheet.write_row(row, 0, cells)
                except TypeError as error:
                    failed = error
                if failed:
                    raise SymerrError(
                        f"row {row} has a cell that a spreadsheet cannot hold", hint="write .csv or .parquet"
                    )
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    draft.write_bytes(packed.getbuffer())


_WRITERS: dict[str, Callable[..., None]] = {
    ".csv": _text,
    ".tsv": _text,
    ".txt": _text,
    ".xlsx": _spreadsheet,
    ".parquet": _parquet,
}


def write_table(
    batches: Iterable[pl.DataFrame],
    target: str | os.PathLike[str],
    names: list[str],
    delimiter: str | None,
    comma: bool,
) -> None:
    """A CSV file keeps the input's semicolons and decimal commas."""
    ending = Path(target).suffix.lower()
    separator = "\t" if ending != ".csv" else ";" if delimiter == ";" or comma else ","
    with replacing(target) as draft:
        try:
            _WRITERS[ending](batches, draft, names, separator, comma)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:  # as it reports a full disk
            raise OSError(str(error)) from None
