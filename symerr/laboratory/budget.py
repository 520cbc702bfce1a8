"""The uncertainty budget, as it is shown and saved."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from symerr.document.math import Glyph, Root, applied
from symerr.document.model import (
    Advice,
    Block,
    Inline,
    Number,
    Paragraph,
    Symbol,
    Table,
    Text,
    Words,
    as_given,
    percent,
    uncertainty,
)
from symerr.errors import SymerrError
from symerr.first_order.chain_rule import jacobian
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.moments import norm
from symerr.graph.node import LINEAR, unit_of
from symerr.laboratory.budget_rows import BudgetRow, rows_by_intermediate, rows_by_source
from symerr.laboratory.naming import names_of
from symerr.laboratory.tabular import Tabular
from symerr.propagation.arguments import as_scalar, title, with_parameters_as_inputs
from symerr.quantities.arguments import as_factor, as_probability
from symerr.quantities.quantity import Quantity
from symerr.regression.results.prediction import NEW_OBSERVATION
from symerr.sampling.second_look import METHODS, Method
from symerr.units.unit import parse_unit

_ROWS_SHOWN = 40
_USUAL_P = 0.95
_HEADERS: dict[str, Text] = {
    "input": Symbol("X_i"),
    "description": "",
    "value": Symbol("x_i"),
    "half-width": Symbol("a"),
    "divisor": [Symbol("a"), "/", Symbol("u")],
    "u": Symbol("u"),
    "type": "",
    "distribution": "",
    "dof": Symbol("nu"),
    "sensitivity": Symbol("c_i"),
    "contribution": Symbol("u_i"),
    "share": "%",
}
_OF_WORDS = ("input", "description", "type", "distribution")
_OF_THE_STATEMENT = ("description", "half-width", "divisor", "type", "distribution")
_SAVED = "name description type distribution value unit half_width divisor u dof sensitivity sensitivity_unit"


@dataclass(frozen=True, repr=False)
class Budget(Tabular):
    """What each input adds to the uncertainty of a result, with the expanded uncertainty."""

    result: Quantity
    rows: tuple[BudgetRow, ...]  #: largest share first
    statistical: float  #: the u from sources that differ from row to row
    systematic: float  #: the u from single sources
    p: float | None  #: the coverage probability, unless k was given
    _k: float | None

    @property
    def k(self) -> float:
        """The coverage factor. It is found only if it is asked for, since that may take draws."""
        return float(self.result.coverage_factor(self.p or _USUAL_P)) if self._k is None else self._k

    @property
    def U(self) -> float:
        """The expanded uncertainty."""
        return self.k * float(self.result.u)

    def data(self) -> Mapping[str, object]:
        return {**super().data(), "k": self.k, "U": self.U}

    def _in_style(self, style: Mapping[str, Any]) -> "Budget":
        """A style's k stands for the usual coverage, so that the result has one U."""
        return replace(self, p=None, _k=float(k)) if (k := self._styled(style).k) and self.p == _USUAL_P else self

    def render(self, format: str = "text", *, whole: bool = False, **style: Any) -> str:
        return Tabular.render(self._in_style(style), format, whole=whole, **style)

    def save(self, path: str | os.PathLike[str], *, fragment: bool = False, **style: Any) -> None:
        Tabular.save(self._in_style(style), path, fragment=fragment, **style)

    @property
    def _unit(self) -> str:
        return str(unit_of(self.result).as_difference())

    def columns(self) -> Mapping[str, object]:
        return self._columns(self.rows)

    def _columns(self, rows: Sequence[BudgetRow]) -> Mapping[str, object]:
        found = {field: [getattr(row, field) for row in rows] for field in f"{_SAVED} contribution".split()}
        found["contribution_unit"] = [self._unit] * len(rows)
        return found | {field: [getattr(row, field) for row in rows] for field in ("share", "correlation")}

    def _saved_columns(self) -> Mapping[str, object]:
        """With two more rows: the combined u, and U as a half-width whose divisor is k."""
        result, name = self.result, self.result.name or "result"
        combined = BudgetRow(name, 1.0, "", float(result.value), float(result.u), result.unit, dof=float(result.dof))
        level = f" at {100 * self.p:g}%" if self.p else ""
        expanded = replace(combined, description=f"expanded{level}", half_width=self.U, divisor=self.k, share=math.nan)
        return self._columns([*self.rows, replace(combined, description="combined", contribution=combined.u), expanded])

    def report_blocks(self) -> list[Block]:
        if not self.rows:
            return self.blocks()
        columns = self._telling_columns()
        aside = [at for at, column in enumerate(columns) if column in _OF_THE_STATEMENT]
        return [replace(self._table(columns), aside=aside), *self._totals()]

    def blocks(self) -> list[Block]:
        """A full budget is too wide for a terminal, so how its inputs were stated makes a second table."""
        columns, tables = self._telling_columns(), []
        if "description" in columns or "divisor" in columns:
            stated = ["input", *(column for column in columns if column in _OF_THE_STATEMENT)]
            cells = [_cells(row, self._unit) for row in self.rows[:_ROWS_SHOWN] if row.kind != "covariance"]
            columns = [column for column in columns if column not in _OF_THE_STATEMENT]
            tables.append(_table(stated, cells, Words("The inputs as stated")))
        # In a style that expands it, the result's own line has the U at 95%.
        own = self.result.blocks() if self.p == _USUAL_P or not self.result.u else []
        return [*([self._table(columns), *tables] if self.rows else []), *own, *self._totals()]

    def _totals(self) -> list[Block]:
        result, unit = self.result, self._unit
        blocks: list[Block] = []
        if self.systematic and any(row.kind == "per row" and row.index is None for row in self.rows):
            parts = [uncertainty(u, unit) for u in (self.statistical, self.systematic)]
            blocks.append(Paragraph(Words(["Per row (statistical): ", parts[0], "; shared (systematic): ", parts[1]])))
        if result.u:
            level = f"{100 * self.p:g}%" if self.p else ""
            opening = Words(f"Expanded uncertainty{level and f' at {level}'}: ", [Symbol("U"), " = "])
            factor: list[Inline] = [
                Words(" with ", ", "),
                Symbol("k"),
                " = ",
                Number(self.k, 3),
                Words("", level and f", {level}"),
            ]
            blocks.append(Paragraph([opening, uncertainty(self.U, unit), *factor]))
        if result.method != LINEAR:
            blocks.append(Paragraph(Advice("For shares that hold where first order does not, use sobol.")))
        return blocks

    def _table(self, columns: list[str]) -> Table:
        result, unit, shown = self.result, self._unit, self.rows[:_ROWS_SHOWN]
        cells = [_cells(row, unit) for row in shown]
        if rest := self.rows[_ROWS_SHOWN:]:
            more = Words(f"{len(rest):,} more", "...")
            cells.append({"input": more, "share": percent(sum(row.share for row in rest))})
        u = float(result.u)
        combined: dict[str, Text] = {"input": Words("combined", title(result.name)), "dof": _dof(float(result.dof))}
        combined |= {"value": Number(float(result.value), None, result.unit, u), "contribution": uncertainty(u, unit)}
        cells.append(combined | {"share": percent(1.0 if u else 0.0)})
        return _table(columns, cells, [Words("Uncertainty budget of "), title(result.name)])

    def _telling_columns(self) -> list[str]:
        shown = self.rows[:_ROWS_SHOWN]
        is_divided = any(row.divisor not in (None, 1) for row in shown)
        left_out = {"half-width", "divisor"} if not is_divided else set()
        if not any(row.description for row in shown):
            left_out.add("description")
        if not any(row.distribution for row in shown):
            left_out.add("distribution")
        if not (is_divided or any(row.dof < math.inf or row.distribution not in ("normal", "") for row in shown)):
            left_out |= {"type", "distribution", "dof"}
        return [column for column in _HEADERS if column not in left_out]


def _table(columns: list[str], cells: list[dict[str, Text]], caption: Text) -> Table:
    header = [Words(column, _HEADERS[column]) for column in columns]
    sides = "".join(["l" if column in _OF_WORDS else "r" for column in columns])
    return Table(header, [[row.get(column, "") for column in columns] for row in cells], caption, sides)


def _dof(dof: float) -> Text:
    return Number(round(dof, 1) if dof < 1000 else dof) if dof < math.inf else "∞"


def _divisor(divisor: float) -> Text:
    square = round(divisor**2)
    is_root = square in (2, 3, 6) and math.isclose(divisor**2, square)
    return Root(Glyph(str(square), "digits")) if is_root else Number(divisor, 3)


def _cells(row: BudgetRow, unit: str) -> dict[str, Text]:
    cells: dict[str, Text] = {"share": percent(row.share)}
    if row.kind == "covariance":
        pair = row.name.removeprefix("cov(").removesuffix(")").split(",")
        cells["value"] = "" if row.correlation is None else [Symbol("r"), " = ", Number(row.correlation, 3)]
        return cells | {"input": applied("cov", *map(Symbol, pair))}
    step = str(parse_unit(row.unit).as_difference()) if "°" in row.unit else row.unit
    distribution = "t" if row.distribution == "normal" and row.dof < math.inf else row.distribution
    name = Words(Symbol(row.name), Symbol("epsilon")) if row.name == NEW_OBSERVATION else Symbol(row.name)
    cells |= {"input": name, "description": row.description, "type": row.type, "dof": _dof(row.dof)}
    cells |= {"distribution": Words(distribution), "contribution": uncertainty(row.contribution or 0.0, unit)}
    is_column = bool(row.type) and row.kind != "shared" and row.index is None
    cells["value"] = Words("column" * is_column) if row.value is None else Number(row.value, None, row.unit, row.u)
    if row.u is not None:
        cells["u"] = uncertainty(row.u, step)
    if row.divisor not in (None, 1):
        cells["divisor"] = _divisor(row.divisor or 1.0)
        cells["half-width"] = "" if row.half_width is None else as_given(float(f"{row.half_width:.14g}"), 3, step)
    if row.sensitivity is not None:
        cells["sensitivity"] = Number(row.sensitivity, 3, row.sensitivity_unit)
    return cells


def budget(quantity: object, *, by: object = (), p: float = _USUAL_P, k: float | None = None) -> Budget:
    """The uncertainty budget: each input's share of the variance. Covariances have rows too, so the shares add up to 1.

    `by` lists intermediate results, each of which gets one row in place of the inputs behind it. The expanded
    uncertainty has the coverage `p`, or the factor `k`.

    >>> m, V = se.measured(50.05, 0.07, name="m"), se.measured(20, 0.02, name="V")
    >>> [(row.name, round(row.share, 2)) for row in se.budget(m / V).rows]
    [('m', 0.66), ('V', 0.34)]
    """
    result = as_scalar(quantity, "a budget")
    intermediates = [by] if isinstance(by, Quantity) else by
    if not isinstance(intermediates, (list, tuple)) or not all([isinstance(each, Quantity) for each in intermediates]):
        raise SymerrError("by takes a list of the quantities that the result was computed from")
    coverage = (as_probability(p), None) if k is None else (None, as_factor(k))
    model, whole, u = result, jacobian(result), float(result.u)
    if whole.per_row:  # which may be the rows of a fit
        whole = jacobian(model := with_parameters_as_inputs(result))
    if result.method == LINEAR:
        rows = rows_by_intermediate(result, intermediates, u) if intermediates else rows_by_source(model, whole, u)
        rows.sort(key=lambda row: -abs(row.share))
        parts_of_u = norm(Jacobian(1, per_row=whole.per_row)), norm(Jacobian(1, whole.shared))
    else:  # no input has a share of its own
        names = list(names_of(model, whole.sources()).values())
        is_solvers = result.method == METHODS[Method.SOLVER]
        label = result.method if is_solvers else f"higher order in {', '.join(names[:4])}"
        rows = [BudgetRow(label, 1.0, "shared", contribution=u)]
        parts_of_u = (0.0, u) if whole.shared else (u, 0.0)
    return Budget(result, tuple(rows), *parts_of_u, *coverage)
