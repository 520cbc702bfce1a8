"""The `%%symerr` cell of IPython and Jupyter, which shares its names with Python."""

import inspect
import pickle
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display

from symerr.algebra.from_sympy import host_functions
from symerr.algebra.functions import BY_SPELLING
from symerr.algebra.translate import names_used
from symerr.document.result import Result
from symerr.errors import SymerrError
from symerr.exchange.wrapping import Wrapped
from symerr.reports.plots.fit_parts import is_fit
from symerr.session.cell import BY_PYTHON
from symerr.session.commands import COMMANDS
from symerr.session.freezing import hold
from symerr.session.keys import holder_key
from symerr.session.members import Holder
from symerr.session.presentation import presented
from symerr.session.session import Session
from symerr.syntax.parser import parse
from symerr.syntax.tree import Command, Comment, Hidden, Statement
from symerr.tables.column_types import TextColumn
from symerr.tables.load import Table

_WITH_EQUATIONS = ("fit", "solve", "test")  # other commands take options
_FORMATS = {"text/plain": "text", "text/html": "html"}


class _Shared(NamedTuple):
    """What a name stood for on each side when they last agreed."""

    in_python: object
    in_session: object
    contents: int | None = None  # a digest of a value that Python can change in place


def _in_python(key: str) -> str:
    """Python knows f() as f, and bg.t by way of bg."""
    return key.removesuffix("()").partition(".")[0]


def _names_read(statement: Statement) -> Iterator[str]:
    """The names of options, keywords and arguments are not read."""
    if isinstance(statement, Hidden):
        yield from _names_read(statement.statement)
        return
    if isinstance(statement, Command):
        roots = [*statement.items, *(node for nodes in statement.clauses.values() for node in nodes)]
        if statement.name not in _WITH_EQUATIONS:
            roots = [root.children[1] if root.kind == "equation" else root for root in roots]
    else:
        roots = [] if isinstance(statement, Comment) else [statement.body, *getattr(statement, "pair", ())]
    for name in (name for root in roots for name in names_used(root)):
        if name not in getattr(statement, "parameters", ()):
            yield _in_python(name)


def _contents(value: object) -> int | None:
    """Reading a value again would make new measurements of it, so that is done only when it has changed."""
    is_changeable = hasattr(value, "__setitem__") and not isinstance(value, Result)
    return hash(pickle.dumps(value)) if is_changeable and not isinstance(value, Mapping) else None


def _is_data(value: object) -> bool:
    has_numbers = any(hasattr(value, name) for name in ("__float__", "__complex__", "__array__", "nominal_value"))
    return (has_numbers or isinstance(value, str | list | tuple | range)) and not isinstance(value, type)


def _as_text(value: Any) -> str | TextColumn | None:
    """A label or a column of labels, or else None."""
    if isinstance(value, str):
        return value
    is_column = isinstance(value, list) or (getattr(value, "ndim", 0) == 1 and not isinstance(value, Result))
    is_text = is_column and len(value) and all(isinstance(cell, str) for cell in value)
    return np.array(value, dtype=object) if is_text else None


def _as_holder(value: object) -> "Holder | None":
    """A fit, or a table or a data frame as its columns, or else None."""
    if is_fit(value) or isinstance(value, Table):
        return value
    if hasattr(value, "columns") and not isinstance(value, type):
        from symerr.tables.frames import as_frame, frame_columns

        return Table(frame_columns(as_frame(value)), "the data frame", defaultdict(str), [])
    return None


class Notebook:
    """One session for all the cells. A name stands for whatever either side last gave it."""

    def __init__(self, namespace: dict[str, object]) -> None:
        self._namespace, self._session = namespace, Session()
        self._workspace = self._session.context.workspace
        self._shared: dict[str, _Shared] = {}

    def _bind(self, name: str, value: object) -> None:
        """Anything else than these, such as a module, leaves the name to the language."""
        workspace = self._workspace
        if (holder := _as_holder(value)) is not None:
            workspace.remove(name)
            hold(workspace, name, holder, BY_PYTHON, (BY_PYTHON, name))
        elif inspect.isfunction(value) or isinstance(value, Wrapped):
            if name not in BY_SPELLING and name not in self._session.context.procedures() and name not in COMMANDS:
                workspace.host_functions.update(host_functions({name: value}))
                workspace.remove(f"{name}()")
        elif _is_data(value):
            if (text := _as_text(value)) is None:
                self._session[name] = list(value) if isinstance(value, range) else value
            else:
                workspace.bind(name, text, BY_PYTHON)
            workspace.remove(holder_key(name))

    def _take(self, name: str) -> None:
        value, known = self._namespace[name], self._shared.get(name)
        contents = _contents(value)
        if known and known.in_python is value and known.contents == contents:
            return
        try:
            self._bind(name, value)
        except SymerrError as error:
            self._shared.pop(name, None)
            self._workspace.remove(name)
            raise SymerrError(f"Python's {name} cannot be used here: {error.message}", hint=error.hint) from None
        self._shared[name] = _Shared(value, self._in_session(name), contents)

    def _in_session(self, name: str) -> object:
        """None if it has no value yet."""
        with suppress(SymerrError):
            return self._session[name]
        return None

    def _give(self) -> None:
        for name in {*self._session, *self._workspace.holders, *self._shared}:
            value, known = self._in_session(name), self._shared.get(name)
            if known and known.in_session is value:
                continue
            if value is not None:
                self._namespace[name], self._shared[name] = value, _Shared(value, value, _contents(value))
            elif known and self._shared.pop(name).in_session is self._namespace.get(name):
                del self._namespace[name]  # or Python would keep a value that no longer holds

    def run(self, text: str) -> Iterator[Result]:
        read = [name for statement in parse(text) for name in _names_read(statement)]
        read += [_in_python(need) for cell in self._workspace.cells.values() for need in cell.needs]
        for name in dict.fromkeys([*self._shared, *read]):
            if name in self._namespace:
                self._take(name)
        try:
            yield from self._session.stream(text)
        finally:
            self._give()

    def cell(self, line: str, text: str) -> None:
        """Run the cell in symerr's language. It reads Python's names, and Python reads those that it defines."""
        if line.strip():
            raise UsageError("%%symerr takes no options: begin on the next line")
        try:
            for result in map(presented, self.run(text)):
                style = asdict(self._session.context.style)
                rendered = {kind: result.render(format, **style) for kind, format in _FORMATS.items()}
                display(rendered, raw=True)  # type: ignore[no-untyped-call]
        except SymerrError as error:
            message = f"error: {error}"
            error._render_traceback_ = message.splitlines  # type: ignore[attr-defined]  # IPython shows this alone
            raise


def register(shell: InteractiveShell) -> None:
    shell.register_magic_function(Notebook(shell.user_ns).cell, "cell", "symerr")
