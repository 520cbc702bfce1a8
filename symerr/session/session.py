"""The interpreter behind the REPL, scripts and reports."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from symerr.algebra.translate import refuse_names_as_units
from symerr.document.result import Result
from symerr.errors import SymerrError, did_you_mean, located
from symerr.propagation.monte_carlo import MAX_TRIALS
from symerr.quantities.inputs import as_quantity
from symerr.quantities.quantity import Quantity
from symerr.session.commands import COMMANDS
from symerr.session.context import Context
from symerr.session.correlations import coefficient, pair_key, require_measured
from symerr.session.presentation import Pending
from symerr.session.workspace import Cell
from symerr.syntax.nodes import normalised
from symerr.syntax.parser import parse
from symerr.syntax.tree import Command, Comment, Correlation, Definition, Expression, FunctionDefinition, Statement


class Session:
    """Runs statements, keeping definitions live. A statement that fails changes nothing.

    With `files=False`, statements that read or write files are refused. Paths are relative to `directory`.
    """

    def __init__(
        self, *, files: bool = True, directory: str | os.PathLike[str] = ".", max_trials: int = MAX_TRIALS
    ) -> None:
        self.context = Context(files=files, directory=Path(directory), max_trials=max_trials)
        self._workspace = self.context.workspace

    def run(self, text: str) -> list[Result]:
        """The results of the expressions and commands, and of the last statement if that is a definition."""
        return list(self.stream(text))

    def stream(self, text: str, echo: bool = False) -> Iterator[Result]:
        """Like `run`, but each result comes as soon as it is ready. With `echo`, every definition gives one."""
        statements = parse(text)
        last = next((each for each in reversed(statements) if not isinstance(each, Comment)), None)
        for written in statements:
            statement = self._as_command(written)
            with self._workspace.transaction(), located(statement.span):
                results = self._execute(statement, echo or written is last)
                for result in results:
                    if isinstance(result, Quantity):
                        _ = result.u  # what cannot be shown is refused now
            if not isinstance(statement, Command) or COMMANDS[statement.name].recorded:
                self.context.transcript.append((statement, results))
            yield from results

    def __getitem__(self, name: str) -> Quantity:
        return self._workspace.value(_name(name))

    def __setitem__(self, name: str, given: Any) -> None:
        name = _name(name)
        self._workspace.bind(name, as_quantity(given, name).named(name), "Python")

    def __contains__(self, name: str) -> bool:
        return normalised(name) in self._workspace.cells

    def __iter__(self) -> Iterator[str]:
        return iter(self._workspace.names)

    def _as_command(self, statement: Statement) -> Statement:
        """`list` and `budget(y)` parse as expressions. They are commands unless the user has defined those names."""
        if isinstance(statement, Expression) and statement.body.kind in ("name", "call"):
            word, is_call = statement.body.data, statement.body.kind == "call"
            if word in COMMANDS and (f"{word}()" if is_call else word) not in self._workspace.cells:
                return Command(word, statement.body.children, {}, statement.span)
        return statement

    def _execute(self, statement: Statement, show: bool) -> list[Result]:
        match statement:
            case Definition():
                self._define(statement)
                results = [self._outcome(name) for name in statement.names]
                return results if show else []
            case FunctionDefinition(name):
                refuse_names_as_units(statement.body, {*self._workspace.cells, *statement.parameters})
                self._workspace.put(f"{name}()", Cell.of(statement, self.context.procedures()))
                self._workspace.missing(f"{name}()")
                self._workspace.value(f"{name}()")
            case Correlation():
                self._correlate(statement)
            case Expression(body):
                refuse_names_as_units(body, self._workspace.cells)
                return [self.context.quantity(body)]
            case Command():
                return self._command(statement)
        return []

    def _define(self, definition: Definition) -> None:
        names, workspace = definition.names, self._workspace
        key = ",".join(names)
        refuse_names_as_units(definition.body, workspace.cells, key)
        cell = Cell.of(definition, self.context.procedures(), key)
        workspace.put(key, cell)
        cell.model(workspace.functions_for(cell.needs), key if len(names) == 1 else None)
        if len(names) > 1:
            for position, name in enumerate(names):
                workspace.put(name, Cell(definition, position=position, needs={key: definition.span}))

    def _outcome(self, name: str) -> Result:
        if missing := self._workspace.missing(name):
            known = [each for each in self._workspace.names if each != name]
            return Pending(name, tuple(missing), did_you_mean(missing[0], known) if len(known) < 1000 else None)
        return self._workspace.stated(name)

    def _correlate(self, statement: Correlation) -> None:
        workspace, pair = self._workspace, []
        for node in statement.pair:
            with located(node.span):
                pair.append(workspace.stated(node.data))
                require_measured(node.data, pair[-1])
        a, b = (node.data for node in statement.pair)
        workspace.pair(a, b, Cell.of(statement, self.context.procedures()))
        coefficient(statement, workspace.value(pair_key(a, b)), *pair)

    def _command(self, command: Command) -> list[Result]:
        if command.name not in COMMANDS:
            rest = command.items[0].span.excerpt
            hint = did_you_mean(command.name, COMMANDS) or f"to multiply, write {command.name}*{rest}"
            raise SymerrError(f"there is no command {command.name}", command.span, hint)
        spec = COMMANDS[command.name]
        for clause in command.clauses.keys() - {"with", *spec.clauses}:
            raise SymerrError(f"{command.name} takes no '{clause}'", command.span, f"see help {command.name}")
        results = spec.run(self.context, command)
        return [results] if isinstance(results, Result) else list(results or ())


def _name(name: str) -> str:
    if not isinstance(name, str) or not (name := normalised(name)).isidentifier() or name in ("pi", "π"):
        raise SymerrError(f"{name!r} cannot name a quantity")
    return name
