"""What every reader of files gives: the headers, and the cells in batches."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from symerr.errors import SymerrError, did_you_mean, listed
from symerr.quantities.arguments import as_count
from symerr.tables.layout import HEAD_LINES


@dataclass(frozen=True)
class Options:
    """What a file cannot say for itself."""

    delimiter: str | None = None
    decimal: str | None = None
    header: int | None = None  # its line, counted from 1, or 0 for none
    rows: int | None = None  # read no more lines of data than this
    sheet: str | int | None = None  # a name, or a position counted from 1
    encoding: str | None = None

    @staticmethod
    def of(given: dict[str, Any]) -> "Options":
        known = [each.name for each in fields(Options)]
        for name in given.keys() - known:
            raise SymerrError(f"there is no option {name}", hint=did_you_mean(name, known) or f"use {listed(known)}")
        return Options(**given)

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


def without_empty_rows(cells: pl.DataFrame, before: int, done: float) -> Batch:
    if not all(column.has_nulls() for column in list(cells)[1 if cells.width > 1 else 0 :]):
        return Batch(cells, range(before + 1, before + cells.height + 1), done)
    kept = cells.select(pl.any_horizontal(pl.all().cast(pl.String).str.strip_chars().fill_null("") != "")).to_series()
    return Batch(cells.filter(kept), kept.arg_true().to_numpy() + before + 1, done)


def unreadable(path: Path, error: BaseException) -> SymerrError:
    return SymerrError(f"cannot read {path}: {(str(error).strip() or 'it is damaged').splitlines()[0]}")
