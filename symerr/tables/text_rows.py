"""The rows of a text file whose layout is known, a block at a time."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from symerr.errors import SymerrError, counted
from symerr.tables.batches import Batch, Lines, without_empty_rows
from symerr.tables.blocks import Block, blocks_of
from symerr.tables.cells import has_number
from symerr.tables.layout import Layout
from symerr.tables.options import Options
from symerr.tables.records import WHITESPACE, Dialect, Shapes, Standard, count_of, split, standard_form

T = TypeVar("T")

MAX_RECORD_BYTES = 2**24

_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n)")


@dataclass
class _LeftOut:
    """The lines on which something was passed over."""

    comments: list[int] = field(default_factory=list)
    commented_rows: list[int] = field(default_factory=list)
    extra_cells: list[int] = field(default_factory=list)


def _told(lines: list[int], what: str) -> list[str]:
    if len(lines) > 1:
        return [f"{what} left out on {counted(len(lines), 'line')}, from line {min(lines)}."]
    return [f"{what} left out on line {line}." for line in lines]


def _one_ahead(items: Iterator[T]) -> Iterator[T]:
    """The next is made on another core while this one is used."""
    worker = ThreadPoolExecutor(1)
    try:
        coming = worker.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = worker.submit(next, items, None)
            yield item
    finally:
        worker.shutdown(wait=False)  # this may run in the garbage collector, which must not wait


def _parsed(data: bytes, delimiter: str, kinds: Mapping[str, type[pl.DataType]]) -> tuple[pl.DataFrame, bool]:
    """One row for each record, padded to the table's width, and whether any had to be cut to it."""
    parse = partial(pl.read_csv, data, separator=delimiter, schema=kinds)
    try:
        return parse(), False
    except pl.exceptions.ComputeError:
        return parse(truncate_ragged_lines=True), True


@dataclass
class RowReader:
    """Once the last batch is read, the notes and cautions tell what was left out."""

    path: Path
    options: Options
    dialect: Dialect
    layout: Layout
    notes: list[str]
    cautions: list[str]

    def batches(self, floats: Sequence[int]) -> Iterator[Batch]:
        """The columns at the positions in `floats` come as numbers, and the others as text."""
        wanted, left_out = self.options.rows or 2**62, _LeftOut()
        numeric = set(floats)
        kinds = {f"column{at}": pl.Float64 if at in numeric else pl.String for at in range(len(self.layout.names))}
        header = (self.dialect.delimiter.join(f'"{name}"' for name in kinds) + "\n").encode()
        for data, (text, before, done) in _one_ahead((header + each[0].records, each) for each in self._texts()):
            cells, is_cut = _parsed(data, self.dialect.delimiter, kinds)
            cells = cells.head(wanted)
            lines = self._checked_lines(text.records, cells, before, is_cut, left_out)
            wanted -= cells.height
            for at, comment in text.comments:
                if wanted or before + at < lines[-1]:
                    row = split(comment, self.dialect.delimiter)
                    is_row = len(row) == cells.width > 1 and has_number(row[-1])
                    (left_out.commented_rows if is_row else left_out.comments).append(before + at + 1)
            if (batch := without_empty_rows(Batch(cells, lines, done), self.layout.aside)).cells.height:
                yield batch
            if not wanted:
                break
        self.notes += _told(left_out.comments, "A comment was")
        self.cautions += _told(left_out.commented_rows, "A row marked as a comment was")
        self.cautions += _told(left_out.extra_cells, "What follows the last column was")

    def numbers(self) -> Batch:
        """All rows at once, straight from the file. The parser fails on whatever is no number, and so checks it too."""
        kinds = {f"column{at}": pl.Float64 for at in range(len(self.layout.names))}
        cells = pl.read_csv(
            self.path.resolve(),
            has_header=False,
            separator=self.dialect.delimiter,
            quote_char=None,
            skip_lines=self.layout.first,
            schema=kinds,
            glob=False,
        )
        lines = range(self.layout.first + 1, self.layout.first + cells.height + 1)
        return without_empty_rows(Batch(cells, lines, 1.0), self.layout.aside)

    def _texts(self) -> Iterator[tuple[Standard, int, float]]:
        """Whole records below the header, with the count of lines before them and the share of the file read."""
        rest, before = b"", 0
        for data, done in chain(blocks_of(self.path, self.options.encoding), [Block(b"", 1.0)]):
            is_last, data = not data, rest + data
            data += b"\n" * (is_last and bool(data))
            data = data if before else data.removeprefix(BOM_UTF8)
            start, end = 0, data.rfind(b"\n") + 1
            end = max(end, data.rfind(b"\r", end, -1) + 1)  # a last one may be half of a line's end
            while before < self.layout.first and (line := _LINE.match(data, start, end)):
                start, before = line.end(), before + 1
            text = standard_form(data[start:end], self.dialect)
            rest = text.unfinished + data[max(start, end) :]
            if text.records:
                yield text, before, done
                before += count_of("\n", text.records)
            if text.unfinished and (is_last or len(rest) > MAX_RECORD_BYTES):
                hint = 'a cell that starts with " ends with one, and any within it are doubled'
                raise SymerrError(f"line {before + 1}: a quotation mark is not closed", hint=hint)
            if len(rest) > MAX_RECORD_BYTES:
                raise SymerrError(f"line {before + 1} is longer than the limit of {MAX_RECORD_BYTES:,} bytes")

    def _checked_lines(
        self, records: bytes, cells: pl.DataFrame, before: int, is_cut: bool, left_out: _LeftOut
    ) -> Lines:
        """The line of each row. A row that has too many cells, or with whitespace too few, is refused."""
        delimiter, (height, width) = self.dialect.delimiter, cells.shape
        may_be_short = delimiter == WHITESPACE and cells.to_series(width - 1).has_nulls()
        if not (is_cut or may_be_short or (b'"' in records and count_of("\n", records) != height)):
            return range(before + 1, before + height + 1)
        shapes = Shapes.of(records, delimiter, width)
        lines, is_short = before + shapes.lines_before[:height] + 1, shapes.cells < self.layout.least_cells
        for row in np.flatnonzero((shapes.is_overfull | (is_short & (delimiter == WHITESPACE)))[:height]):
            record = records[shapes.starts[row] : shapes.starts[row + 1]].decode().rstrip("\r\n")
            self._check_odd_row(split(record, delimiter), lines[row], left_out)
        return lines

    def _check_odd_row(self, row: list[str], line: int, left_out: _LeftOut) -> None:
        width, is_spaced = len(self.layout.names), self.dialect.delimiter == WHITESPACE
        if is_spaced and not any(re.match(r"[-+.]?[0-9]", cell) for cell in row[:width]):
            return  # a note beneath the table, or else refused as no number
        if len(row) < self.layout.least_cells:
            message = (
                f"line {line} has fewer than {self.layout.least_cells} cells, and spaces cannot show which is missing"
            )
            raise SymerrError(message, hint="write NA in the gap")
        extra = next(filter(None, row[width:]), "")
        if extra.startswith("#"):
            left_out.comments.append(line)
        elif extra and self.options.positions:
            left_out.extra_cells.append(line)
        elif extra:
            hint = "look for a stray delimiter, or a decimal comma in a file separated by commas"
            raise SymerrError(f"line {line} has more than the {width} cells of the other rows", hint=hint)
