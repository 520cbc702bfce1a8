"""Definitions applied to one batch of columns after another, with the same shared constants throughout."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from symerr.algebra.translate import names_used
from symerr.arrays import Array, Index
from symerr.errors import SymerrError, did_you_mean, listed
from symerr.inputs.interpolation import INTERPOLATIONS
from symerr.inputs.matrices import MATRICES
from symerr.inputs.statistics import ALONG_ROWS, SUMMARIES
from symerr.quantities.quantity import Quantity
from symerr.session.by_group import summaries_for
from symerr.session.session import Session
from symerr.syntax.parser import parse
from symerr.syntax.tree import Command, Comment, Definition, Expression, FunctionDefinition, Node
from symerr.tables.column_types import DataColumn
from symerr.tables.results import Expansion, ResultWriter

_REDUCTIONS = (*SUMMARIES, "weighted_mean", "readings")
_OF_WHOLE_COLUMNS = (*ALONG_ROWS, *MATRICES, "cov", "corr")


def _is_reduction(node: Node) -> bool:
    is_row_by_row = node.data in ("min", "max") and sum(child.kind != "equation" for child in node.children) > 1
    return node.kind == "call" and node.data in _REDUCTIONS and not is_row_by_row


def _outside_reductions(body: Node) -> set[str]:
    def combine(node: Node, below: list[set[str]]) -> set[str]:
        return {node.data} if node.kind == "name" else set().union(*below)

    return body.fold(combine, lambda node: () if _is_reduction(node) else node.children)


class Tabulator:
    def __init__(
        self,
        text: str,
        columns: Collection[str],
        by: Sequence[str],
        constants: Mapping[str, object] | None,
        functions: Mapping[str, object] | None,
        expansion: Expansion | None = None,
    ) -> None:
        self._statements = [each for each in parse(text) if not isinstance(each, Comment)]
        for statement in self._statements:
            if isinstance(statement, Command | Expression):
                raise SymerrError(
                    "a table takes only definitions", statement.span, "name the result, as in g = 2*h/t**2"
                )
        self._session, self.by, self._columns = Session(files=False, functions=functions), by, list(columns)
        self._started = False
        for name in set(by) - set(columns):
            raise SymerrError(f"there is no column {name}", hint=self._mend(str(name)))
        for name, given in (constants or {}).items():
            self._session[name] = given
            if self._session[name].shape or name in columns:
                raise SymerrError(f"the constant {name} must be a single number, and not have the name of a column")
        self._writer = ResultWriter([self._session[name] for name in constants or {}], expansion)
        self._definitions = {name: s for s in self._statements if isinstance(s, Definition) for name in s.names}
        bodies = [statement.body for statement in self._statements if hasattr(statement, "body")]
        paired = [node.data for statement in self._statements for node in getattr(statement, "pair", ())]
        self.wanted: Collection[str] = {
            *(name for body in bodies for name in names_used(body)),
            *self._definitions,
            *paired,
        }
        self.is_row_by_row = not by and not any(_read_whole(node) for body in bodies for node in body.walk())

    def _mend(self, name: str) -> str:
        if name.startswith("u_") and name[2:] in self._columns:
            return f"write u({name[2:]})"
        return did_you_mean(name, self._columns) or f"the columns are {listed(self._columns)}"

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

    def _start(self, groups: Index | None) -> None:
        self._session.context.overrides = summaries_for(groups)
        for statement in self._statements:
            self._session.execute(statement)
        for name, definition in self._definitions.items():
            for missing in self._session.context.workspace.missing(name):
                raise SymerrError(f"there is no column {missing}", definition.span, self._mend(missing))
        if groups is not None:
            self._refuse_rows_of_other_groups()
        self._started = True

    def _refuse_rows_of_other_groups(self) -> None:
        """In x - x[0], the first row could be the table's or the group's."""
        for statement in [each for each in self._statements if isinstance(each, Definition | FunctionDefinition)]:
            for node in statement.body.walk():
                names = [] if _is_reduction(node) else _read_whole(node)
                is_function = isinstance(statement, FunctionDefinition)  # whose arguments may be columns
                if any(is_function or self._reaches_columns(name, through_reductions=True) for name in names):
                    hint = "to use the whole table, do this in a step without by, or pass the result as a constant"
                    raise SymerrError("this reads whole columns, and cannot be taken group by group", node.span, hint)

    def __call__(
        self, columns: Mapping[str, DataColumn], rows: int, groups: Index | None
    ) -> tuple[dict[str, Array], Index | None]:
        """The new columns and, if they have a row for each group, the first row of each."""
        for name, column in columns.items():
            column = self._writer.combinations.rejoined(column) if isinstance(column, Quantity) else column
            self._session.context.workspace.reload(name, column)
        if not self._started:
            self._start(groups)
        names = [name for name in self._definitions if self._reaches_columns(name, through_reductions=True)]
        if not names:
            raise SymerrError("no definition uses a column", hint=f"the columns are {listed(self._columns)}")
        for name in names:
            if not isinstance(self._session[name], Quantity):
                hint = "for a step on the way that is complex, define a function, as in Z(w) = R + 1j*w*L"
                raise SymerrError(
                    f"a new column holds real numbers, and {name} does not", self._definitions[name].span, hint
                )
        summaries = [name for name in names if not self._reaches_columns(name, through_reductions=False)]
        given = {name: self._session[name] for name, column in columns.items() if isinstance(column, Quantity)}
        if groups is not None and names[-1] in summaries:
            firsts = np.unique(groups, return_index=True)[1]
            results = {name: each[firsts] if (each := self._session[name]).shape else each for name in summaries}
            return self._writer.columns(results, given, len(firsts), is_summary=True), firsts
        for name in names:
            self._refuse_misfit(name, self._session[name], columns.get(name), rows)
        return self._writer.columns({name: self._session[name] for name in names}, given, rows, is_summary=False), None

    def _refuse_misfit(self, name: str, result: Quantity, column: DataColumn | None, rows: int) -> None:
        span = self._definitions[name].span
        if result.shape not in ((), (rows,)):
            raise SymerrError(f"{name} has {result.size:,} rows, but the table has {rows:,}", span)
        is_same = (
            isinstance(column, Quantity)
            and column.unit == result.unit
            and np.array_equal(column.value, result.value, equal_nan=True)
        )
        if column is not None and not is_same:
            raise SymerrError(f"the table has a column {name} already, and it is kept", span, "choose another name")


def _read_whole(node: Node) -> list[str]:
    """The names of which this step reads other rows than its own."""
    called = node.data if node.kind == "call" else None
    if called in INTERPOLATIONS:
        read = node.children[1:]
    elif node.kind in ("index", "matmul") or _is_reduction(node) or called in _OF_WHOLE_COLUMNS:
        read = node.children
    else:
        return []
    return [each.data for child in read for each in child.walk() if each.kind == "name"]
