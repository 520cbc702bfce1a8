"""A file's cells, in batches. Polars does the parsing in bulk; text stays text here."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from symerr.document.files import encoding_of, file_errors
from symerr.errors import SymerrError, listed
from symerr.quantities.numbers import as_count
from symerr.tables.cells import COMMENT, tightened
from symerr.tables.layout import HEAD_LINES, WHITESPACE, Layout, find_delimiter, find_layout, rows_of

MAX_COLUMNS = 20_000

_BATCH_CHARACTERS = 6_000_000
_ENOUGH_LINES = 150  # to see the layout, if most of the later ones are data
_BATCH_ROWS = 200_000
_FLOAT = re.compile(r"-?[0-9]*\.?[0-9]*(?:[eE][-+]?[0-9]+)?")
_DELIMITER_NAMES = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", WHITESPACE: "whitespace"}


@dataclass(frozen=True)
class Options:
    """What a file cannot say for itself."""

    delimiter: str | None = None
    decimal: str | None = None
    header: int | None = None  # its line, counted from 1, or 0 for none
    rows: int | None = None  # read no more lines of data than this
    sheet: str | int | None = None  # a name, or a position counted from 1
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise SymerrError('decimal is "." or ","')
        if self.delimiter is not None and not (isinstance(self.delimiter, str) and len(self.separator.encode()) == 1):
            raise SymerrError('a delimiter is one character, or "tab"')
        try:
            "".encode(self.encoding or "utf-8").decode(self.encoding or "utf-8")
        except (LookupError, TypeError):
            raise SymerrError(f"there is no encoding {self.encoding}") from None
        for name, least in (("header", 0), ("rows", 1), ("sheet", 1)):
            if (given := getattr(self, name)) is not None and not (name == "sheet" and isinstance(given, str)):
                object.__setattr__(self, name, as_count(given, name, least, HEAD_LINES if name == "header" else 2**53))

    @property
    def separator(self) -> str:
        return "\t" if self.delimiter in ("tab", "\\t") else self.delimiter or ""


class Batch(NamedTuple):
    cells: pl.DataFrame
    lines: Any  # where each row stands in the file, counted from 1
    done: float  # the share of the file read so far


@dataclass
class Cells:
    names: list[str]
    units: list[str]
    batches: Iterator[Batch]
    notes: list[str] = field(default_factory=list)
    delimiter: str | None = None
    place: str = "line"  # what the positions of a batch count


def open_cells(path: str | os.PathLike[str], options: Options, keep_text: bool = False) -> Cells:
    """Without `keep_text`, a text file's columns of plain numbers may come as numbers, which is quicker."""
    path = Path(path)
    with file_errors(path, "read"), path.open("rb") as file:
        start = file.read(4)
    if start == b"PAR1":
        return _parquet(path, options)
    if start in (b"PK\3\4", b"\xd0\xcf\x11\xe0"):
        return _spreadsheet(path, options)
    return _text(path, options, keep_text)


def _failure(path: Path, error: BaseException) -> SymerrError:
    return SymerrError(f"cannot read {path}: {str(error).strip().splitlines()[0]}")


def _parquet(path: Path, options: Options) -> Cells:
    try:
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False).slice(0, options.rows)
        names, total = scan.collect_schema().names(), scan.select(pl.len()).collect().item()
    except (pl.exceptions.PolarsError, OSError) as error:
        raise _failure(path, error) from None

    def batches() -> Iterator[Batch]:
        for start in range(0, total or 1, 5 * _BATCH_ROWS):
            try:
                cells = scan.slice(start, 5 * _BATCH_ROWS).collect()
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
                raise _failure(path, error) from None
            yield Batch(cells, range(start + 1, start + cells.height + 1), (start + cells.height) / (total or 1))

    return Cells(names, [], batches(), place="row")


def _spreadsheet(path: Path, options: Options) -> Cells:
    import fastexcel

    try:
        book = fastexcel.read_excel(path.read_bytes())
        names = book.sheet_names
        chosen = (
            options.sheet
            if isinstance(options.sheet, str)
            else [*names, None][min(options.sheet or 1, len(names) + 1) - 1]
        )
        if chosen not in names:
            raise SymerrError(f"{path} has no sheet {options.sheet}", hint=f"its sheets are {listed(names)}")
        head = book.load_sheet(chosen, header_row=None, skip_rows=0, n_rows=HEAD_LINES, dtypes="string").to_polars()
        rows = [[(cell or "").strip() for cell in row] for row in head.rows()]
        layout = find_layout(rows, [""] * len(rows), None, options.header)
        # Read again beneath the header, so that numbers stay numbers and keep every digit.
        body: Any = {"header_row": None, "skip_rows": layout.first, "n_rows": options.rows, "schema_sample_rows": None}
        cells = book.load_sheet(chosen, **body).to_polars()
    except (fastexcel.FastExcelError, pl.exceptions.PolarsError) as error:
        raise _failure(path, error) from None
    batch = _without_empty_rows(cells[:, : layout.width], layout.first, 1.0)
    notes = [f"Sheet {chosen} of {listed(names)}." if len(names) > 1 else "", _header_note(layout, "row")]
    return Cells(_padded(layout), layout.units, iter([batch]), list(filter(None, notes)), place="row")


def _padded(layout: Layout) -> list[str]:
    return [*layout.names, *[""] * layout.width][: layout.width]


def _header_note(layout: Layout, place: str) -> str:
    if layout.header_line is None:
        return f"No header was found; data start on {place} {layout.first + 1}."
    return f"Header on {place} {layout.header_line}{', with a row of units' if layout.units else ''}."


def _without_empty_rows(cells: pl.DataFrame, before: int, done: float) -> Batch:
    if not all(column.has_nulls() for column in cells):
        return Batch(cells, range(before + 1, before + cells.height + 1), done)
    kept = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return Batch(cells.filter(kept), kept.arg_true().to_numpy() + before + 1, done)


def _encoding(path: Path) -> str:
    """Judged on the first stretch that is not plain ASCII, which may lie far into the file."""
    with path.open("rb") as file:
        while stretch := file.read(2**20) + file.readline(2**20):
            if not stretch.isascii() or b"\0" in stretch:
                return encoding_of(stretch[: len(stretch) // 2 * 2] if file.read(1) else stretch, path)
    return "utf-8"


def _text(path: Path, options: Options, keep_text: bool) -> Cells:
    def opened() -> Any:
        return path.open(encoding=encoding)

    with file_errors(path, "read"):
        encoding = options.encoding or _encoding(path)
        with opened() as file:
            lines = [line.rstrip("\n").lstrip("\ufeff")[: 2**20] for line in islice(file, HEAD_LINES)]
    if sum(line.lstrip()[:1].isdigit() for line in lines[_ENOUGH_LINES // 2 : _ENOUGH_LINES]) > _ENOUGH_LINES // 3:
        lines = lines[: _ENOUGH_LINES + (options.header or 0)]
    delimiter = options.separator
    if lines and lines[0].strip('"').lower().startswith("sep=") and len(hint := lines[0].strip('"')) == 5:
        delimiter, lines[0] = delimiter or hint[4], ""
    delimiter = delimiter or find_delimiter(lines, options.decimal)
    rows = rows_of(lines, delimiter)
    layout = find_layout(rows, lines, delimiter, options.header)
    if layout.width > MAX_COLUMNS:
        raise SymerrError(f"{path} has {layout.width:,} columns; the limit is {MAX_COLUMNS:,}")

    data = [row for row in rows[layout.first :] if row]
    has_commas = options.decimal == "," or any("," in cell for row in data for cell in row)
    floats = (
        []
        if keep_text or has_commas
        else [at for at, column in enumerate(zip(*data)) if all(map(_FLOAT.fullmatch, column))]
    )

    def batches() -> Iterator[Batch]:
        with file_errors(path, "read"), opened() as file:
            before, size = sum(1 for _ in islice(file, layout.first)), path.stat().st_size
            last = layout.first + (options.rows or 2**62)
            while before < last and (text := file.read(_BATCH_CHARACTERS) + file.readline()):
                for _ in range(HEAD_LINES):  # a quoted cell may hold line breaks
                    if '"' not in text or text.count('"') % 2 == 0:
                        break
                    text += file.readline()
                cells = _parsed(text if before else text.lstrip("\ufeff"), delimiter, layout.width, floats, path)[
                    : last - before
                ]
                _refuse_long_rows(cells[:, -1], before, layout.width)
                yield _without_empty_rows(cells[:, :-1], before, file.buffer.tell() / size)
                before += cells.height

    separated = f"Cells are separated by {_DELIMITER_NAMES.get(delimiter, delimiter)}." if layout.width > 1 else ""
    notes = list(filter(None, [separated, _header_note(layout, "line")]))
    return Cells(_padded(layout), layout.units, batches(), notes, delimiter)


def _parsed(text: str, delimiter: str, width: int, floats: list[int], path: Path) -> pl.DataFrame:
    """One row for each line, and one column more than the table has, to catch rows that are too long."""
    if any(mark in text for mark in "#%!") or "/" in text:
        text = COMMENT.sub("", text)
    names = [f"column_{position}" for position in range(width + 1)]
    if delimiter == WHITESPACE:
        lines = pl.Series(tightened(text).removesuffix("\n").split("\n"), dtype=pl.String)
        words = lines.str.extract_all(r'"[^"]*"|\S+')
        return pl.DataFrame(
            {n: words.list.get(at, null_on_oob=True).str.strip_chars('"') for at, n in enumerate(names)}
        )
    data = f"{delimiter.join(names)}\n{text}".encode()
    read = partial(pl.read_csv, data, separator=delimiter, infer_schema=False, truncate_ragged_lines=True)
    if floats:
        with suppress(pl.exceptions.PolarsError):  # some cell further down is not a plain number after all
            return read(schema_overrides={names[at]: pl.Float64 for at in floats if at < width})
    try:
        return read()
    except pl.exceptions.PolarsError:
        raise SymerrError(f"cannot read {path}: a quotation mark is not closed, or stands inside a cell") from None


def _refuse_long_rows(extra: pl.Series, before: int, width: int) -> None:
    if extra.null_count() < len(extra):
        for row in extra.str.contains(r"^\s*[^\s#]").arg_true().head(1):
            hint = "look for a stray delimiter, or a decimal comma in a file separated by commas"
            raise SymerrError(f"line {before + row + 1} has more than the {width} cells of the other rows", hint=hint)
