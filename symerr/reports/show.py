"""`show`: a table of columns or of single results, for a page or a spreadsheet."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from symerr.document.formats import ENDINGS
from symerr.document.formulas import with_mathematics
from symerr.document.model import Block, Style, Table, Text
from symerr.document.result import Result
from symerr.errors import SymerrError, counted
from symerr.first_order.chain_rule import jacobian
from symerr.first_order.moments import are_rows_independent
from symerr.graph.walk import ancestry, sources_of
from symerr.inputs.complex_values import InPolarForm
from symerr.inputs.given import as_quantity
from symerr.primitives.elementwise import beneath_names
from symerr.propagation.check import check
from symerr.quantities.arguments import is_complex
from symerr.quantities.complex import as_complex
from symerr.quantities.quantity import Quantity
from symerr.reports import tables
from symerr.reports.tables import Named
from symerr.reports.wording import without_code
from symerr.tables.column_types import DataColumn
from symerr.tables.parts import ENTANGLED, Parts, part_header
from symerr.tables.summaries import parts_with_dof

MOST_ROWS = 2000  # on a page; a spreadsheet gets them all

_SPREADSHEETS = (".csv", ".tsv", ".xlsx")


@dataclass(frozen=True, repr=False)
class Shown(Result):
    """The table that `show` makes."""

    named: Sequence[Named]
    caption: Text = ""
    k: float | None = None
    expanded: bool = False

    @property
    def is_of_columns(self) -> bool:
        return bool(self.named[0][1].shape)

    def _covered(self, style: Style) -> Style:
        return replace(style, k=self.k, expanded=self.expanded) if self.k or self.expanded else style

    def table(self, style: Style) -> Table:
        if self.is_of_columns:
            return tables.of_columns(self.named, self._covered(style), self.caption, MOST_ROWS)
        return tables.of_single(self.named, self._covered(style), self.caption)

    def blocks(self) -> list[Block]:
        return self.blocks_in(Style())

    def blocks_in(self, style: Style, is_typeset: bool = False) -> list[Block]:
        blocks = [self.table(style), *(block for _, each in self.named for block in doubts(each))]
        return without_code(blocks, {}) if is_typeset else blocks

    def data(self) -> Mapping[str, object]:
        return {"results": dict(self.named), "k": self.k}

    def save(self, path: str | os.PathLike[str], *, fragment: bool = False, **style: Any) -> None:
        """Write it as a document, or with every digit to a .csv, .tsv or .xlsx file."""
        if (ending := Path(path).suffix.lower()) in ENDINGS:
            return super().save(path, fragment=fragment, **style)
        if ending not in _SPREADSHEETS:
            hint = f"end its name in one of {' '.join([*_SPREADSHEETS, *ENDINGS])}"
            raise SymerrError(f"cannot tell the format of {Path(path).name}", hint=hint)
        import polars as pl

        from symerr.tables.writing import write_table

        chosen = self._covered(self._styled(style))
        cells = (_column_cells if self.is_of_columns else _single_cells)(self.named, chosen)
        frame = pl.DataFrame(cells).fill_nan(None)
        write_table([frame], path, list(cells), None, chosen.decimal_comma)


def doubts(result: object) -> list[Block]:
    """What the check has against a single result. An input is as it was stated."""
    if not isinstance(result, Quantity) or result.shape or not beneath_names(result).args:
        return []
    return [] if (verdict := check(result)).ok else verdict.blocks()


def _single_cells(named: Sequence[Named], style: Style) -> dict[str, object]:
    names, quantities = zip(*named)
    cells: dict[str, object] = {"quantity": names, "value": [float(each.value) for each in quantities]}
    cells["u"] = [float(each.u) for each in quantities]
    if style.k or style.expanded:
        factors = [float(tables.factor(each, style) or 1) for each in quantities]
        cells |= {"k": factors, "U": [k * float(each.u) for k, each in zip(factors, quantities)]}
    return cells | {"unit": [each.unit for each in quantities]}


def _column_cells(named: Sequence[Named], style: Style) -> dict[str, object]:
    cells: dict[str, object] = {}
    related = _related([each for _, each in named if isinstance(each, Quantity)])
    marks: dict[str, object] = {}  # by which `load` knows the dof, or that these rows are not independent
    for name, column in tables.labelled(named):
        if not isinstance(column, Quantity):
            cells[name or "group"] = column.tolist()
            continue
        unit = f" [{column.unit}]" if column.unit else ""
        cells[f"{name}{unit}"] = column.value
        if np.any(column.u):
            cells[f"u_{name}{unit}"] = column.u
            is_related = any(column is each for each in related)
            of_u: Parts = {ENTANGLED: column.u} if is_related else parts_with_dof(name, column.u, column.dof)
            marks |= {part_header(name, part): numbers for part, numbers in of_u.items()}
            if (k := tables.factor(column, style)) is not None:
                level = f"k = {style.k:g}" if style.k else "95%"
                cells[f"U of {name} at {level}{unit}"] = k * column.u
    return cells | marks


def _related(columns: Sequence[Quantity]) -> list[Quantity]:
    """Those whose rows are correlated with one another, or with another of these."""
    owners = [{source.owner for source in sources_of(ancestry([each])) if not source.is_exact} for each in columns]
    counts = Counter(owner for own in owners for owner in own)
    pairs = zip(columns, owners)
    return [each for each, own in pairs if any(counts[o] > 1 for o in own) or not are_rows_independent(jacobian(each))]


def parts(name: str, given: object) -> list[Named]:
    """As a table takes it: text, a real quantity, or the two parts of a complex one."""
    if isinstance(given, InPolarForm):
        inner = name[len("polar(") : -1] if name.startswith("polar(") else name
        return [(f"abs({inner})", abs(given)), (f"arg({inner})", given.angle())]
    if is_complex(given):
        return [(f"re({name})", as_complex(given).real), (f"im({name})", as_complex(given).imag)]
    if isinstance(given, Quantity):
        return [(name, given)]
    cells = np.asarray(given, dtype=object)
    if cells.ndim == 1 and cells.size and all(cell is None or isinstance(cell, str) for cell in cells):
        return [(name, cells)]
    return [(name, as_quantity(given, name))]


def require_like(first: Named, other: Named) -> None:
    """That both can stand in one table."""

    def described(name: str, each: DataColumn) -> str:
        return f"{name} has {counted(len(each), 'row')}" if each.shape else f"{name} is a single result"

    if len(other[1].shape) > 1:
        raise SymerrError(f"{other[0]} is a matrix", hint=f"show its columns, such as {other[0]}[:, 0]")
    if other[1].shape == (0,):
        raise SymerrError(f"{other[0]} has no rows")
    if other[1].shape != first[1].shape:
        hint = "a table holds columns of one length, or single results"
        raise SymerrError(f"{described(*first)}, but {described(*other)}", hint=hint)


def show(
    results: Mapping[str, object],
    *,
    caption: str = "",
    k: float | None = None,
    expanded: bool = False,
    to: str | os.PathLike[str] | None = None,
) -> Shown:
    """Make a table of single results, or of columns of one length, from a mapping of their names.

    With `expanded` it also gives the expanded uncertainty for 95%, and with `k` that for this coverage factor. `to`
    writes it to a document, or with every digit to a .csv, .tsv or .xlsx file.

    >>> se.show({"g": se.measured(9.81, 0.04, unit="m/s^2")}, k=2)
    U is the expanded uncertainty for k = 2.
    quantity  value      u      U  unit
    ────────  ─────  ─────  ─────  ────
    g         9.810  0.040  0.080  m/s²
    """
    if not isinstance(results, Mapping) or not results:
        raise SymerrError("show takes results by name", hint='write show({"g": g})')
    if not isinstance(caption, str):
        raise SymerrError("a caption is text")
    named = [part for name, given in results.items() for part in parts(str(name), given)]
    for each in named:
        require_like(named[0], each)
    shown = Shown(named, with_mathematics(caption), Style(k=k).k, bool(expanded))
    if to is not None:
        shown.save(to, fragment=Path(to).suffix.lower() == ".tex")
    return shown
