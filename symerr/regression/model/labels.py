"""Columns of labels, which choose a level or a group."""

from collections.abc import Hashable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from symerr.arrays import Index
from symerr.errors import SymerrError
from symerr.inputs.notation import is_exact
from symerr.quantities.grouping import groups_of
from symerr.quantities.quantity import Quantity

Label: TypeAlias = Hashable  # text, a number or a date, as the data have it

_NO_QUOTES = str.maketrans("", "", "\"'“”")


class Labelled(NamedTuple):
    """Rows by their labels, which are in sorted order. A row with no label has the code -1."""

    codes: Index
    labels: list[Label]

    def of_rows(self, rows: Index) -> "Labelled":
        return Labelled(self.codes[rows], self.labels)

    def without_unused(self, codes: Index | None = None) -> "Labelled":
        """With only the labels that its rows have, or that these codes stand for."""
        codes = self.codes if codes is None else codes
        is_used = np.bincount(codes[codes >= 0], minlength=len(self.labels)) > 0
        renumbered = np.append(np.where(is_used, np.cumsum(is_used) - 1, -1), -1)
        return Labelled(renumbered[self.codes], [label for label, used in zip(self.labels, is_used) if used])


def labelled(column: Any, name: str) -> Labelled:
    """Labels keep their own type and its order, so 01 is not 1, and an ordered category has its own."""
    if isinstance(column, Quantity) and not is_exact(column):
        raise SymerrError(f"{name} has an uncertainty, so it cannot label rows", hint=f"take value({name})")
    if np.ndim(column := column.value if isinstance(column, Quantity) else column) != 1:
        raise SymerrError(f"{name} must be a column of labels")
    codes, count = _ranks(column)
    examples = np.zeros(count, dtype=np.intp)
    examples[codes] = np.arange(codes.size)
    if hasattr(column, "to_list") or isinstance(column, list | tuple):
        cells = column.to_list() if hasattr(column, "to_list") else column
        labels = [cells[row] for row in examples]
    else:
        labels = np.asanyarray(column)[examples].tolist()
    found = Labelled(codes, [int(each) if isinstance(each, float) and each.is_integer() else each for each in labels])
    present = np.flatnonzero([not _is_missing(label) for label in labels])
    return found if present.size == count else found.without_unused(present)


def as_subscript(label: Label) -> str:
    """A number stands in quotes, as it must be typed: without them it would be a position."""
    return f'"{label}"' if isinstance(label, int | float) else str(label)


def unquoted(name: str) -> str:
    return name.translate(_NO_QUOTES)


def _ranks(column: Any) -> tuple[Index, int]:
    """Labels mostly come in runs, and then only the first of each needs sorting."""
    if not isinstance(getattr(column, "dtype", None), np.dtype) or column.dtype == object or np.ma.is_masked(column):
        return groups_of(column)
    cells = np.asarray(column)
    firsts = np.flatnonzero(np.concatenate([[True], cells[1:] != cells[:-1]])[: cells.size])
    codes, count = groups_of(cells[firsts])
    return np.repeat(codes, np.diff(firsts, append=cells.size)), count


def _is_missing(label: Label) -> bool:
    return label is None or type(label).__name__ == "NAType" or label != label or label == ""
