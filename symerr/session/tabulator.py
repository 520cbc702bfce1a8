"""Definitions applied to one batch of columns after another, with the same shared constants throughout."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import numpy as np

from symerr.algebra.translate import names_used
from symerr.errors import SymerrError, did_you_mean, listed
from symerr.quantities.inputs import as_quantity
from symerr.quantities.quantity import Quantity
from symerr.session.session import Session
from symerr.syntax.parser import parse
from symerr.syntax.tree import Command, Comment, Definition, Expression, Node
from symerr.tables.results import result_columns

_REDUCTIONS = ("mean", "sum", "weighted_mean", "readings")


def _by_group(reduce: Any, groups: Any, column: Any, by: Any = None) -> Quantity:
    """Each row gets the mean or sum of its own group."""
    if by is not None:
        groups = np.unique(getattr(by, "value", by), return_inverse=True)[1]
    return reduce(as_quantity(column)) if groups is None else reduce(as_quantity(column), by=groups)[groups]


def _outside_reductions(body: Node) -> set[str]:
    def combine(node: Node, below: list[set[str]]) -> set[str]:
        return {node.data} if node.kind == "name" else set().union(*below)

    return body.fold(combine, lambda node: () if node.kind == "call" and node.data in _REDUCTIONS else node.children)


class Tabulator:
    def __init__(
        self, text: str, columns: Collection[str], by: str | None, constants: Mapping[str, Any] | None, functions: Any
    ) -> None:
        self._statements = [each for each in parse(text) if not isinstance(each, Comment)]
        for statement in self._statements:
            if isinstance(statement, Command | Expression):
                raise SymerrError(
                    "a table takes only definitions", statement.span, "name the result, as in g = 2*h/t**2"
                )
        if by is not None and by not in columns:
            raise SymerrError(
                f"there is no column {by}", hint=did_you_mean(by, columns) or f"they are {listed(columns)}"
            )
        self._session, self._by, self._columns, self._started = (
            Session(files=False, functions=functions),
            by,
            columns,
            False,
        )
        for name, given in (constants or {}).items():
            self._session[name] = given
            if self._session[name].shape or name in columns:
                raise SymerrError(f"the constant {name} must be a single number, and not have the name of a column")
        self._definitions = {name: s for s in self._statements if isinstance(s, Definition) for name in s.names}
        bodies = [statement.body for statement in self._statements if hasattr(statement, "body")]
        paired = [node.data for statement in self._statements for node in getattr(statement, "pair", ())]
        self.wanted = {*(name for body in bodies for name in names_used(body)), *self._definitions, *paired, by or ""}
        self.is_row_by_row = by is None and not any(_looks_across_rows(node) for body in bodies for node in body.walk())

    def _reaches_columns(self, name: str, through_reductions: bool) -> bool:
        seen, pending = set(), [name]
        while pending:
            if (each := pending.pop()) in self._columns:
                return True
            if each not in seen and (cell := self._session.context.workspace.cells.get(each)) and cell.statement:
                seen.add(each)
                calls = [need for need in cell.needs if need.endswith("()")]
                pending += cell.needs if through_reductions else [*_outside_reductions(cell.statement.body), *calls]
        return False

    def __call__(self, columns: Mapping[str, Any], rows: int) -> tuple[dict[str, Any], bool]:
        """The new columns, and whether they are a table of their own, with a row for each group."""
        context, labels, firsts, groups = self._session.context, None, None, None
        if self._by is not None:
            given = columns[self._by]
            labels, firsts, groups = np.unique(getattr(given, "value", given), return_index=True, return_inverse=True)
        for name, column in columns.items():
            context.workspace.reload(name, column)
        if not self._started:
            context.overrides = {kind: partial(_by_group, getattr(Quantity, kind), groups) for kind in ("mean", "sum")}
            for statement in self._statements:
                self._session.execute(statement)
            self._started = True
        names = [name for name in self._definitions if self._reaches_columns(name, through_reductions=True)]
        results = {name: self._session[name] for name in self._definitions}
        if not names:
            raise SymerrError("no definition uses a column", hint=f"the columns are {listed(self._columns)}")
        summaries = [name for name in names if not self._reaches_columns(name, through_reductions=False)]
        found: dict[str, Any] = {}
        if labels is not None and names[-1] in summaries:
            for name in summaries:
                found |= result_columns(
                    name, results[name][firsts] if results[name].shape else results[name], len(labels)
                )
            return {str(self._by): labels, **found}, True
        for name in names:
            self._refuse_misfit(name, results[name], columns.get(name), rows)
            found |= result_columns(name, results[name], rows, with_value=name not in columns)
        return found, False

    def _refuse_misfit(self, name: str, result: Quantity, column: Any, rows: int) -> None:
        span = self._definitions[name].span
        if result.shape not in ((), (rows,)):
            raise SymerrError(f"{name} has {result.value.size:,} rows, but the table has {rows:,}", span)
        is_same = isinstance(column, Quantity) and np.array_equal(column.value, result.value, equal_nan=True)
        if column is not None and not (is_same and column.unit == result.unit):
            raise SymerrError(f"the table has a column {name} already, and it is kept", span, "choose another name")


def _looks_across_rows(node: Node) -> bool:
    across = node.kind in ("index", "slice") or (node.kind == "call" and node.data in _REDUCTIONS)
    return across and any(each.kind == "name" for each in node.walk())
