"""The interpreter behind the REPL, scripts and reports."""

import os
from collections import ChainMap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from symerr.algebra.from_sympy import host_functions
from symerr.algebra.functions import BY_SPELLING
from symerr.algebra.translate import refuse_names_as_units
from symerr.document.files import read_text
from symerr.document.formats import format_for
from symerr.document.model import Paragraph
from symerr.document.result import Document, Result
from symerr.errors import Span, SymerrError, did_you_mean, located
from symerr.inputs.descriptions import comment_after
from symerr.inputs.given import as_quantity
from symerr.inputs.text import TextResult, is_text
from symerr.propagation.monte_carlo import MAX_TRIALS
from symerr.quantities.arguments import as_count, is_complex
from symerr.quantities.complex import ComplexQuantity, as_complex
from symerr.quantities.quantity import Quantity
from symerr.session.cell import BY_PYTHON, Cell
from symerr.session.context import Context
from symerr.session.correlations import coefficient, require_measured
from symerr.session.keys import is_name, pair_key
from symerr.session.presentation import Pending
from symerr.syntax.nodes import normalised
from symerr.syntax.parser import parse
from symerr.syntax.products import could_be_product
from symerr.syntax.solving import solved_by
from symerr.syntax.tree import (
    Command,
    Comment,
    Correlation,
    Definition,
    Expression,
    FunctionDefinition,
    Hidden,
    Statement,
)

if TYPE_CHECKING:
    from symerr.session.commands.spec import CommandSpec

_DEEPEST_SCRIPTS = 20
_MOST_TYPED_BY_HAND = 100  # among more names, the search for a misspelt one would be most of a definition's work


class Session:
    """Runs statements of the language, as the prompt does.

    Definitions stay live, and a statement that fails changes nothing. Names are read and set as in a dictionary.

    With `files=False`, statements that read or write files are refused. Paths are relative to `directory`.
    `functions` adds your own, by name. `max_rows` caps the length of a column, and `max_trials` a Monte Carlo run.

    >>> session = se.Session()
    >>> session["r"] = se.measured(2, 0.05, unit="cm")
    >>> session.run("area = pi*r**2")
    [12.57 ± 0.63 cm²]
    >>> session["r"] = se.measured(3, 0.05, unit="cm")
    >>> session["area"]
    28.27 ± 0.94 cm²
    """

    def __init__(
        self,
        *,
        files: bool = True,
        directory: str | os.PathLike[str] = ".",
        functions: Mapping[str, object] | None = None,
        max_rows: int | None = None,
        max_trials: int = MAX_TRIALS,
    ) -> None:
        max_rows = None if max_rows is None else as_count(max_rows, "max_rows", 1, 2**53)
        max_trials = as_count(max_trials, "max_trials", 100, MAX_TRIALS)
        self.context = Context(files=files, directory=Path(directory), max_rows=max_rows, max_trials=max_trials)
        self._workspace = self.context.workspace
        self._workspace.host_functions = host_functions(functions)
        self._scripts_running = 0

    def run(self, text: str) -> list[Any]:
        """Run statements, and return the result of each expression and command.

        The last statement gives a result too if it is a definition.

        >>> se.Session().run("x = 2 ± 0.1; x**2; y = 1/x")
        [4.00 ± 0.40, 0.500 ± 0.025]
        """
        return list(self.stream(text))

    def stream(self, text: str, echo: bool = False) -> Iterator[Result]:
        """Like `run`, but each result comes as soon as it is ready. With `echo`, every definition gives one.

        >>> for result in se.Session().stream("y = 2*x; x = 1 ± 0.1; y", echo=True):
        ...     print(result)
        y needs x
        1.00 ± 0.10
        2.00 ± 0.20
        """
        statements = parse(text)
        last = next((each for each in reversed(statements) if not isinstance(each, Comment)), None)
        for statement in statements:
            yield from self.execute(statement, echo or statement is last)

    def execute(self, written: Statement, show: bool = False) -> list[Result]:
        """Run one statement that has been parsed. A definition gives a result only with `show`."""
        statement = self._as_command(written.statement if isinstance(written, Hidden) else written)
        with self._workspace.transaction(), located(statement.span):
            results = self._execute(statement, show)
            for result in results:
                self.context.require_rows_allowed(result)
                if isinstance(result, Quantity | ComplexQuantity):
                    _ = result.u  # what cannot be shown is refused now
        if self.context.files and (not isinstance(statement, Command) or _commands()[statement.name].recorded):
            self.context.script.append(self._recorded(statement, written.span))
        return results

    def _recorded(self, statement: Statement, whole: Span) -> list[str | Path]:
        if isinstance(statement, Definition) and (description := comment_after(whole)):
            return [f"{whole.source}  # {description}"]
        if not isinstance(statement, Command) or statement.name != "load":
            return [whole.source]
        file = next(item for item in statement.items if item.kind == "text")
        path = self.context.path(file).resolve()
        return [whole.text[whole.start : file.span.start], path, whole.text[file.span.end : whole.end]]

    def __getitem__(self, name: str) -> Any:
        """A quantity, also as "bg.t", or the table or the fit of this name."""
        name = name if isinstance(name, str) and "." in name and is_name(name) else _name(name)
        holder = self._workspace.holder(name)
        return self._workspace.value(name) if holder is None else holder

    def __setitem__(self, name: str, given: object) -> None:
        name = _name(name)
        value = as_complex(given) if is_complex(given) else as_quantity(given, name)
        self._workspace.assign(name, value.named(name), BY_PYTHON)

    def __contains__(self, name: str) -> bool:
        return self._workspace.has(normalised(name)) or normalised(name) in self._workspace.holders

    def __iter__(self) -> Iterator[str]:
        return iter(self._workspace.names)

    def _as_command(self, statement: Statement) -> Statement:
        """`list` and `budget(y)` parse as expressions. They are commands unless the user has defined those names."""
        if isinstance(statement, Expression) and statement.body.kind in ("name", "call"):
            word, is_call = statement.body.data, statement.body.kind == "call"
            is_known = word in BY_SPELLING or (f"{word}()" if is_call else word) in self._workspace.cells
            if not is_known and word in _commands():
                return Command(word, statement.body.children, {}, statement.span)
        return statement

    def _execute(self, statement: Statement, show: bool) -> list[Result]:
        match statement:
            case Definition():
                self._define(statement)
                results = [self._outcome(name, show) for name in statement.names]
                for result in results:
                    self.context.require_rows_allowed(result)
                return results if show else []
            case FunctionDefinition(name):
                names = ChainMap[str, Any](dict.fromkeys(statement.parameters), self._workspace.cells)
                refuse_names_as_units(statement.body, names)
                self._workspace.put(f"{name}()", Cell.of(statement, self.context.procedures()))
                self._workspace.missing(f"{name}()")
                self._workspace.value(f"{name}()")
            case Correlation():
                self._correlate(statement)
            case Expression(body) if body.kind == "name" and body.data in self._workspace.holders:
                return [self[body.data]]
            case Expression(body):
                refuse_names_as_units(body, self._workspace.cells)
                return [self.context.result(body)]
            case Command() if definitions := solved_by(statement):
                return [result for each in definitions for result in self._execute(each, show)]
            case Command():
                return self._command(statement)
        return []

    def _define(self, definition: Definition) -> None:
        names, workspace = definition.names, self._workspace
        key = ",".join(names)
        for name in filter(lambda name: workspace.holder(name) is not None, names):
            hint = f"choose another name, or first: delete {name}"
            raise SymerrError(f"{name} is the name of a table or a fit", definition.span, hint)
        refuse_names_as_units(definition.body, workspace.cells, key)
        cell = Cell.of(definition, self.context.procedures(), key)
        workspace.define(key, cell)
        cell.model(workspace.functions_for(cell.needs), key if len(names) == 1 else None)
        if len(names) > 1:
            for position, name in enumerate(names):
                workspace.put(name, Cell(definition, position=position, needs={key: definition.span}))

    def _outcome(self, name: str, show: bool) -> Result:
        if missing := self._workspace.missing(name):
            may_be_a_slip = show and len(self._workspace.cells) <= _MOST_TYPED_BY_HAND
            known = [each for each in self._workspace.names if each != name] if may_be_a_slip else []
            return Pending(name, missing, did_you_mean(missing[0], known))
        found = self._workspace.stated(name)
        return TextResult(name, found) if is_text(found) else found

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
        if command.name not in _commands():
            hint = did_you_mean(command.name, _commands())
            if not hint and len(command.items) == 1 and could_be_product(command.name, command.items[0].span.source):
                hint = f"to multiply, write {command.name}*{command.items[0].span.excerpt}"
            hint = hint or "help lists the commands; a function takes brackets, as in sin(x)"
            raise SymerrError(f"there is no command {command.name}", command.span, hint)
        spec = _commands()[command.name]
        for clause in command.clauses.keys() - {"with", *spec.clauses}:
            raise SymerrError(f"{command.name} takes no '{clause}'", command.span, f"see help {command.name}")
        if spec.run is None:
            path = self.context.path(self.context.arguments(command, 1, 1)[0][0])
            return self._run_script(path) if command.name == "run" else [self._write_report(path)]
        results = spec.run(self.context, command)
        return [results] if isinstance(results, Result) else list(results or ())

    def _run_script(self, path: Path) -> list[Result]:
        if self._scripts_running == _DEEPEST_SCRIPTS:
            raise SymerrError(f"{path.name} runs itself")
        context, outer, lines = self.context, self.context.directory, len(self.context.script)
        context.directory, self._scripts_running = path.parent, self._scripts_running + 1
        try:
            return self.run(read_text(path))
        except BaseException:
            del context.script[lines:]
            raise
        finally:
            context.directory, self._scripts_running = outer, self._scripts_running - 1

    def _write_report(self, path: Path) -> Result:
        """The work so far is run again, so that the report is the one that its saved script would give."""
        format_for(path)
        fresh = Session(
            directory=self.context.directory, max_rows=self.context.max_rows, max_trials=self.context.max_trials
        )
        fresh._workspace.host_functions = self._workspace.host_functions
        for key, cell in self._workspace.cells.items():
            if cell.made_by == BY_PYTHON:
                fresh._workspace.put(key, cell)
        set_out(self.context.script_text(self.context.directory.resolve()), fresh).save(path)
        return Document(Paragraph(f"The report is in {path}"))


def _commands() -> Mapping[str, "CommandSpec"]:
    """They bring most of the package with them, which plain definitions and expressions need not wait for."""
    from symerr.session.commands import COMMANDS

    return COMMANDS


def set_out(text: str, session: Session) -> Document:
    from symerr.session.report import document_of

    return document_of(text, session)


def report(text: str, **options: Any) -> Document:
    r"""Run a script, and set it out as a document, with its lines of comment as the prose.

    The options are those of a `Session`. The document's `render` gives it as text, and its `save` writes a file.

    >>> document = se.report("r = 2.00 ± 0.05 cm\n# The area is {pi*r**2}.")
    >>> document.render().splitlines()[-1]
    'The area is 12.57 ± 0.63 cm².'
    >>> document.save("circle.html")
    """
    return set_out(text, Session(**options))


def _name(name: str) -> str:
    if not isinstance(name, str) or not (name := normalised(name)).isidentifier() or name in ("pi", "π"):
        raise SymerrError(f"{name!r} cannot name a quantity")
    return name
