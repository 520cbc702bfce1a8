"""A result whose rows can go to a data frame or a spreadsheet, and what the tables here share."""

import importlib
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from symerr.document.model import Paragraph, Symbol, Text, Words, inlines
from symerr.document.result import Result
from symerr.errors import SymerrError
from symerr.graph.node import unit_of
from symerr.graph.sources import new_source
from symerr.quantities.labels import group_labels, labels_of
from symerr.quantities.quantity import Quantity

_TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".parquet")
_ROWS_SHOWN, _ROWS_AT_EACH_END = 60, 10


class Tabular(Result):
    """A result whose rows can go to a data frame or a spreadsheet."""

    __slots__ = ()

    def columns(self) -> Mapping[str, object]:
        """By their headers, with every digit."""
        raise NotImplementedError

    def _saved_columns(self) -> Mapping[str, object]:
        return self.columns()

    def to_frame(self, library: str = "pandas") -> Any:
        """Its rows as a data frame of "pandas" or of "polars"."""
        if library not in ("pandas", "polars"):
            raise SymerrError(f'a frame is made by "pandas" or by "polars", not by {library!r}')
        try:
            module = importlib.import_module(library)
        except ImportError:
            raise SymerrError("pandas is not installed", hint='install it, or write to_frame("polars")') from None
        return module.DataFrame(self.columns())

    def save(self, path: str | os.PathLike[str], *, fragment: bool = False, **style: Any) -> None:
        """As a document; or, to .csv .tsv .xlsx or .parquet, as numbers with every digit."""
        if Path(path).suffix.lower() not in _TABLE_ENDINGS:
            return super().save(path, fragment=fragment, **style)
        import polars as pl

        from symerr.tables.writing import write_table

        frame = pl.DataFrame(self._saved_columns(), strict=False)
        frame = frame.with_columns(pl.selectors.float().replace([float("inf"), float("nan")], None))
        write_table([frame], path, frame.columns, None, self._styled(style).decimal_comma)


def headed(name: str, unit: str) -> str:
    return f"{name} [{unit}]" if unit else name


def row_names(column: Quantity) -> Sequence[object]:
    """The labels of its groups, or its pandas index; or none."""
    axes = labels_of(column)
    if not axes or column.ndim != 1:
        return ()
    return group_labels(column) or (() if axes[0].index is None else list(axes[0].index))


def shown_rows(count: int, cells: Callable[[int], list[Text]]) -> list[list[Text]]:
    """All of them, or those at each end of a long table."""
    if count <= _ROWS_SHOWN:
        return list(map(cells, range(count)))
    first, last = (list(map(cells, rows)) for rows in (range(_ROWS_AT_EACH_END), range(count)[-_ROWS_AT_EACH_END:]))
    return [*first, ["..."] * len(first[0]), *last]


def as_spread(size: float, of: Quantity) -> Quantity:
    """A standard deviation as an exact number with its unit."""
    return Quantity.of(new_source(size, 0.0, unit=unit_of(of).as_difference()))


def mean_line(mean: Quantity) -> Paragraph:
    """As the quantity shows itself, but with a sign for its name in a style without words."""
    line = mean.blocks()[0]
    assert isinstance(line, Paragraph)
    return Paragraph([Words("mean", Symbol("x_bar")), *inlines(line.text)[1:]])
