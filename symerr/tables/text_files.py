"""A text file's cells, in batches. Polars does the parsing in bulk."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from symerr.document.files import encoding_of, file_errors
from symerr.errors import SymerrError
from symerr.tables.batches import Batch, Cells, Options, without_empty_rows
from symerr.tables.cells import COMMENT, COMMENT_UNLESS_LABEL, tightened
from symerr.tables.delimiters import WHITESPACE, Rows, find_delimiter, logical_lines, rows_of
from symerr.tables.layout import HEAD_LINES, find_layout

MAX_COLUMNS = 20_000

_BATCH_CHARACTERS = 6_000_000
_ENOUGH_LINES = 150  # to see the layout, if most of the later ones are data
_FLOAT = re.compile(r"-?[0-9]*\.?[0-9]*(?:[eE][-+]?[0-9]+)?")
_DELIMITER_NAMES = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", WHITESPACE: "whitespace"}


def _encoding(path: Path) -> str:
    """Judged on the first stretch that is not plain ASCII, which may lie far into the file."""
    with path.open("rb") as file:
        while stretch := file.read(2**20) + file.readline(2**20):
            if not stretch.isascii() or b"\0" in stretch:
                return encoding_of(stretch[: len(stretch) // 2 * 2] if file.read(1) else stretch, path)
    return "utf-8"


def _head(file: Any, options: Options) -> list[str]:
    lines = [line.rstrip("\n").lstrip("\ufeff")[: 2**20] for line in islice(file, HEAD_LINES)]
    if sum(line.lstrip()[:1].isdigit() for line in lines[_ENOUGH_LINES // 2 : _ENOUGH_LINES]) > _ENOUGH_LINES // 3:
        lines = lines[: _ENOUGH_LINES + (options.header or 0)]
    return logical_lines(lines)


def _plain_floats(data: Rows, delimiter: str) -> list[int]:
    """The columns that Polars may read as numbers at once, since there is no doubt about the decimal mark."""
    cells = [cell for row in data for cell in row]
    if any("," in cell for cell in cells) or (delimiter == ";" and not any(cell.startswith("0.") for cell in cells)):
        return []
    return [at for at, column in enumerate(zip(*filter(None, data))) if all(map(_FLOAT.fullmatch, column))]


def text_cells(path: Path, options: Options, keep_text: bool) -> Cells:
    with file_errors(path, "read"):
        encoding = options.encoding or _encoding(path)
        with path.open(encoding=encoding) as file:
            lines = _head(file, options)
    if not any(line.strip() for line in lines):
        raise SymerrError(f"{path} is empty")
    delimiter = options.separator
    if hint := re.fullmatch(r'"?sep=([,;|\t])"?', lines[0], re.IGNORECASE):
        delimiter, lines[0] = delimiter or hint[1], ""
    # Beside numbers, a row that starts with #3 has been commented out; beside words, it is a label.
    comment = COMMENT if any(line[:1].isdigit() for line in lines) else COMMENT_UNLESS_LABEL
    delimiter = delimiter or find_delimiter(lines, options.decimal, comment)
    rows = rows_of(lines, delimiter, comment)
    layout = find_layout(rows, lines, delimiter, options.header)
    width = len(layout.names)
    if width > MAX_COLUMNS:
        raise SymerrError(f"{path} has {width:,} columns; the limit is {MAX_COLUMNS:,}")
    floats = [] if keep_text or options.decimal == "," else _plain_floats(rows[layout.first :], delimiter)

    def batches() -> Iterator[Batch]:
        with file_errors(path, "read"), path.open(encoding=encoding) as file:
            before, size = sum(1 for _ in islice(file, layout.first)), path.stat().st_size
            last = layout.first + (options.rows or 2**62)
            while before < last and (text := _next_lines(file)):
                text = comment.sub("", text) if any(mark in text for mark in "#%!/") else text
                cells = _parsed(text if before else text.lstrip("\ufeff"), delimiter, width, floats)[: last - before]
                _refuse_ragged_rows(cells, before, delimiter)
                yield without_empty_rows(cells[:, :-1], before, file.buffer.tell() / size)  # type: ignore[attr-defined]
                before += cells.height

    separated = [f"Cells are separated by {_DELIMITER_NAMES.get(delimiter, delimiter)}."] * (width > 1)
    return Cells(layout.names, layout.units, batches(), [*separated, layout.note("line")], delimiter)


def _next_lines(file: Any) -> str:
    text = file.read(_BATCH_CHARACTERS) + file.readline()
    is_open, more = '"' in text and text.count('"') % 2, list[str]()
    while is_open and len(more) < HEAD_LINES:  # a quoted cell may hold line breaks
        more.append(file.readline())
        is_open ^= more[-1].count('"') % 2
    return "".join([text, *more])


def _parsed(text: str, delimiter: str, width: int, floats: list[int]) -> pl.DataFrame:
    """One row for each line, and one column more than the table has, to catch rows that are too long."""
    names = [f"column_{position}" for position in range(width + 1)]
    if delimiter == WHITESPACE:
        words = pl.Series(tightened(text).removesuffix("\n").split("\n"), dtype=pl.String).str.extract_all(
            r'"[^"]*"|\S+'
        )
        return pl.DataFrame(
            {n: words.list.get(at, null_on_oob=True).str.strip_chars('"') for at, n in enumerate(names)}
        )
    data = f"{delimiter.join(names)}\n{text}".encode()
    read = partial(pl.read_csv, data, separator=delimiter, infer_schema=False, truncate_ragged_lines=True)
    inner = f'[^"\\n{re.escape(delimiter)}]'
    if '"' not in text or not (text.count('"') % 2 or re.search(f'(?<={inner})"(?={inner})', text)):
        for types in ({names[at]: pl.Float64 for at in floats if at < width}, {})[not floats :]:
            with suppress(
                pl.exceptions.PolarsError, pl.exceptions.PanicException
            ):  # a cell further down is no plain number, or a quote is astray
                return read(schema_overrides=types)
    return _with_stray_quotes(text, delimiter, names)


def _with_stray_quotes(text: str, delimiter: str, names: list[str]) -> pl.DataFrame:
    """Polars refuses an inch mark inside a cell, and a space before a quoted one; the csv module does not."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        rows = [[cell or None for cell in (*row, *[""] * len(names))[: len(names)]] for row in reader]
    except csv.Error:
        raise SymerrError(f"a quotation mark is not closed, about {reader.line_num:,} lines into the data") from None
    return pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")


def _refuse_ragged_rows(cells: pl.DataFrame, before: int, delimiter: str) -> None:
    width, has_digit = cells.width - 1, pl.any_horizontal(pl.all().str.contains(r"^[-+.]?[0-9]"))
    extra = cells.to_series(width)
    if extra.count():
        is_long = extra.str.contains(r"^\s*[^\s#]")
        for row in (is_long & cells.select(has_digit).to_series() if delimiter == WHITESPACE else is_long).arg_true():
            hint = "look for a stray delimiter, or a decimal comma in a file separated by commas"
            raise SymerrError(f"line {before + row + 1} has more than the {width} cells of the other rows", hint=hint)
    if delimiter == WHITESPACE and (last := cells.to_series(width - 1)).has_nulls():
        for row in (last.is_null() & cells.select(has_digit).to_series()).arg_true():
            message = f"line {before + row + 1} has fewer than {width} cells, and spaces cannot show which is missing"
            raise SymerrError(message, hint="write NA in the gap")
