"""What every reader of files gives: the headers, and the cells in batches."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from symerr.arrays import Index
from symerr.errors import SymerrError

Lines = range | Index  # where each row stands in its file, counted from 1


class Batch(NamedTuple):
    cells: pl.DataFrame
    lines: Lines
    done: float  # the share of the file read so far

    def head(self, rows: int) -> "Batch":
        return Batch(self.cells.head(rows), self.lines[:rows], self.done)


@dataclass
class Cells:
    """The notes and cautions grow as the batches are read."""

    names: list[str]
    units: list[str]
    batches: Iterator[Batch]
    notes: list[str] = field(default_factory=list)  # what was understood, and what was left out
    cautions: list[str] = field(default_factory=list)  # the same, where a reader might not expect it
    delimiter: str | None = None
    decimal: str | None = None  # if it is known
    place: str = "line"  # what the positions of a batch count
    aside: Collection[int] = ()  # columns that stand beside the table, such as an instrument's settings
    is_sheet: bool = False
    unread: Collection[str] = ()  # the names of the columns that the user left out


def joined(batches: Sequence[Batch]) -> Batch:
    cells, lines = pl.concat([b.cells for b in batches], how="vertical_relaxed"), [b.lines for b in batches]
    ranges = [each for each in lines if isinstance(each, range)]
    if len(ranges) == len(lines) and ranges[-1].stop - ranges[0].start == cells.height:
        return Batch(cells, range(ranges[0].start, ranges[-1].stop), batches[-1].done)
    return Batch(cells, np.concatenate(list(map(_numbered, lines))), batches[-1].done)


def _numbered(lines: Lines) -> Index:
    return np.arange(lines.start, lines.stop) if isinstance(lines, range) else lines


def without_empty_rows(batch: Batch, aside: Collection[int]) -> Batch:
    """The columns that stand aside are emptied first."""
    cells, lines, done = batch
    cells = cells.with_columns([pl.lit(None).alias(cells.columns[at]) for at in aside]) if aside else cells
    if not all(column.has_nulls() for column in list(cells)[1 if cells.width > 1 else 0 :]):
        return Batch(cells, lines, done)
    is_filled = [
        pl.col(name).str.contains(r"\S") if kind == pl.String else pl.col(name).is_not_null()
        for name, kind in cells.schema.items()
    ]
    kept = cells.select(pl.any_horizontal(is_filled).fill_null(False)).to_series()
    return Batch(cells, lines, done) if kept.all() else Batch(cells.filter(kept), _numbered(lines)[kept], done)


def unreadable(path: Path, error: BaseException) -> SymerrError:
    return SymerrError(f"cannot read {path}: {(str(error).strip() or 'it is damaged').splitlines()[0]}")
