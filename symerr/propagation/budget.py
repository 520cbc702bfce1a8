"""The uncertainty budget: what each input adds to the variance."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from operator import mul
from typing import Any

import numpy as np

from symerr.document.math import applied
from symerr.document.model import Block, Inline, Number, Paragraph, Symbol, Table, Text, as_given, percent
from symerr.document.result import Result
from symerr.first_order.chain_rule import jacobian
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.moments import norm, row_covariance
from symerr.graph.maps import Selection
from symerr.graph.node import LINEAR, unit_of
from symerr.graph.sources import Source
from symerr.propagation.arguments import as_scalar, source_names, title, with_parameters_as_inputs
from symerr.quantities.arguments import as_factor, as_probability
from symerr.quantities.quantity import Quantity
from symerr.units.unit import Unit

_MOST_PAIRED = 12  # the covariances of a larger group make one row
_ROWS_SHOWN = 40


@dataclass(frozen=True)
class BudgetRow:
    """An input, or a covariance between inputs. A column's rows make one line, with no single value or sensitivity."""

    name: str
    share: float  # of the variance; a covariance's can be negative
    kind: str  # "shared", "per row" or "covariance"
    value: float | None = None
    u: float | None = None
    unit: str = ""
    distribution: str = ""
    dof: float = math.inf
    sensitivity: float | None = None
    sensitivity_unit: str = ""
    contribution: float | None = None  # |sensitivity| × u, in the result's unit
    correlation: float | None = None


@dataclass(frozen=True, repr=False)
class Budget(Result):
    result: Quantity
    rows: tuple[BudgetRow, ...]  # largest share first
    statistical: float  # the u from sources that differ from row to row
    systematic: float  # the u from single sources
    p: float | None  # the coverage probability, unless k was given
    _k: float | None

    @property
    def k(self) -> float:
        """Found only if it is asked for, since that may take draws."""
        return float(self.result.coverage_factor(self.p or 0.95)) if self._k is None else self._k

    def data(self) -> Mapping[str, Any]:
        return {**super().data(), "k": self.k}

    def blocks(self) -> list[Block]:
        result, unit = self.result, str(unit_of(self.result).as_difference())
        header = ["input", "value", "u", "distribution", "dof", "sensitivity", "contribution", "share"]
        cells = [_cells(row, unit) for row in self.rows[:_ROWS_SHOWN]]
        if rest := self.rows[_ROWS_SHOWN:]:
            cells.append([f"{len(rest):,} more", *[""] * 6, percent(sum(row.share for row in rest))])
        telling = any(row.dof < math.inf or row.distribution not in ("normal", "") for row in self.rows)
        kept = [column for column in range(len(header)) if telling or column not in (3, 4)]
        table = Table(
            [header[column] for column in kept],
            [[row[column] for column in kept] for row in cells],
            caption=["Uncertainty budget of ", title(result.name)],
            align="lrrl" if telling else "l",
        )
        blocks: list[Block] = [*([table] if self.rows else []), *result.blocks()]
        if self.statistical and self.systematic:
            parts = [Number(u, unit=unit, u=u) for u in (self.statistical, self.systematic)]
            blocks.append(Paragraph(["Per row (statistical): ", parts[0], "; shared (systematic): ", parts[1]]))
        if result.u:
            expanded, level = self.k * float(result.u), f" at {100 * self.p:g}%" if self.p else ""
            stated: list[Inline] = [Number(expanded, unit=unit, u=expanded), " with k = ", Number(self.k, 3)]
            blocks.append(Paragraph([f"Expanded uncertainty{level}: ", *stated]))
        return blocks


def _cells(row: BudgetRow, unit: str) -> list[Text]:
    if row.kind == "covariance":
        correlation: Text = "" if row.correlation is None else ["r = ", Number(row.correlation, 3)]
        pair = row.name.removeprefix("cov(").removesuffix(")").split(",")
        return [applied("cov", *map(Symbol, pair)), correlation, *[""] * 5, percent(row.share)]
    return [
        Symbol(row.name),
        "per row" * (row.kind == "per row") if row.value is None else as_given(row.value, 6, row.unit, row.u),
        "" if row.u is None else as_given(row.u, 3, row.unit),
        "t" if row.distribution == "normal" and row.dof < math.inf else row.distribution,
        Number(row.dof) if row.dof < math.inf else "∞",
        "" if row.sensitivity is None else Number(row.sensitivity, 3, row.sensitivity_unit),
        Number(row.contribution or 0.0, 3, unit),
        percent(row.share),
    ]


def budget(quantity: Any, *, p: float = 0.95, k: float | None = None) -> Budget:
    """Each input's share of the variance. Covariances have rows too, so the shares add up to 1."""
    result = as_scalar(quantity, "a budget")
    model, u = with_parameters_as_inputs(result), float(result.u)
    whole, known = jacobian(model), source_names(model)
    names = {s: known.get(s) or s.name or f"input {count}" for count, s in enumerate(sorted(whole.sources()), 1)}
    if result.method == LINEAR:
        parts = {source: whole.only([source]) for source in names}
        rows = [_input_row(name, source, parts[source], u, unit_of(result)) for source, name in names.items()]
        rows += _covariance_rows(parts, names, u) if u else ()
        parts_of_u = norm(whole.only(whole.per_row)), norm(whole.only(whole.shared))
    else:  # no input has a share of its own
        rows = [BudgetRow(f"higher order in {', '.join(list(names.values())[:4])}", 1.0, "shared", contribution=u)]
        parts_of_u = (0.0, u) if whole.shared else (u, 0.0)
    rows.sort(key=lambda row: -abs(row.share))
    coverage = (as_probability(p), None) if k is None else (None, as_factor(k))
    return Budget(result, tuple(rows), *parts_of_u, *coverage)


def _input_row(name: str, source: Source, part: Jacobian, u: float, unit: Unit) -> BudgetRow:
    contribution = abs(float(part.shared[source])) if part.shared else norm(part)
    share = (contribution / u) ** 2 if u else 0.0
    common: Any = {"unit": str(source.unit), "distribution": source.distribution, "dof": source.dof}
    common["contribution"] = contribution
    if part.per_row:
        return BudgetRow(name, share, "per row", u=source.u if isinstance(source.u, float) else None, **common)
    per = str(unit.as_difference() / source.unit.as_difference())
    slope = float(part.shared[source] / source.u)
    value, own_u = float(source.value), float(source.u)
    return BudgetRow(name, share, "shared", value, own_u, sensitivity=slope, sensitivity_unit=per, **common)


def _covariance_rows(parts: dict[Source, Jacobian], names: dict[Source, str], u: float) -> Iterator[BudgetRow]:
    groups: dict[Any, list[Source]] = {}
    for source in parts:
        groups.setdefault(source.owner, []).append(source)
    for members in filter(lambda members: len(members) > 1, groups.values()):
        members.sort(key=lambda source: source.member)
        scaled = {source: parts[source].divided(u) for source in members}
        if len(members) > _MOST_PAIRED:
            together = Jacobian.total(1, [(Selection((1, 1)), part) for part in scaled.values()])
            share = norm(together) ** 2 - sum(norm(part) ** 2 for part in scaled.values())
            yield BudgetRow(f"cov({names[members[0]]},...,{names[members[-1]]})", share, "covariance")
            continue
        for a, b in combinations(members, 2):
            if abs(r := sum(map(mul, a.loadings.tolist(), b.loadings.tolist()))) > 1e-13:
                share = 2 * float(np.sum(row_covariance(scaled[a], scaled[b])))
                yield BudgetRow(f"cov({names[a]},{names[b]})", share, "covariance", correlation=r)
