"""`load` and `fit` never rewrite an earlier result: what was computed from a name that they replace is frozen."""

from collections.abc import Collection, Hashable, Mapping
from contextlib import suppress
from dataclasses import replace

from symerr.algebra.ordering import dependency_order
from symerr.errors import SymerrError, listed
from symerr.session.cell import Cell
from symerr.session.frozen_functions import EARLIER
from symerr.session.keys import filed_under, given_key, holder_key, is_function
from symerr.session.restating import are_stated_alike
from symerr.session.workspace import Workspace


def supersede(
    workspace: Workspace,
    values: Mapping[str, object],
    made_by: str,
    origin: Hashable = None,
    model: Collection[str] = (),
) -> list[str]:
    """Bind these names, after freezing what was computed from their namesakes. Gives the notes for the echo.

    What was computed from an earlier reading of the same `origin` stays live, and what was stated about it still
    applies. The functions that a fit's `model` calls stay live too.
    """
    cells = workspace.cells
    namesakes = {name: cells.get(given_key(name), cells[name]) for name in values if name in cells}
    replaced = {name for name, cell in namesakes.items() if not (origin and cell.origin == origin)}
    reached = workspace.dependents(replaced) - values.keys()
    dependents = [key for key in cells if key in reached] if reached else []  # in the order of their definitions
    frozen = {}
    for name in filter(str.isidentifier, dependents):
        with suppress(SymerrError):  # with no value yet, it has nothing to keep
            frozen[name] = workspace.value(name), cells[name]
    live = dependency_order(model, workspace.functions_called, lambda key: None)
    functions = _freeze(workspace, [key for key in dependents if is_function(key) and key not in live], replaced)
    for name, (value, cell) in frozen.items():
        workspace.bind(name, value, f"{cell.statement.span.excerpt if cell.statement else cell.made_by} (frozen)")
    kept, withdrawn = list[str](), list[str]()
    for name, value in values.items():
        is_read_again = name in namesakes and name not in replaced
        if is_read_again and are_stated_alike(namesakes[name].value, value):
            kept += workspace.said_of(name)
            workspace.reload(name, value, made_by, origin)
        else:
            withdrawn += workspace.said_of(name)
            workspace.bind(name, value, made_by, origin)
    notes = {
        "What was computed from the replaced names is frozen": [*frozen, *functions],
        "This still applies": [each for each in dict.fromkeys(kept) if each not in withdrawn],
        "This no longer applies": withdrawn,
    }
    return [f"{note}: {listed(items, 40)}." for note, items in notes.items() if items]


def hold(workspace: Workspace, name: str, holder: object, made_by: str, origin: Hashable = None) -> list[str]:
    """Give a table or a fit a name. Gives the notes for the echo."""
    if name in workspace.cells:
        raise SymerrError(f"{name} is defined already", hint=f"choose another name, or first: delete {name}")
    return supersede(workspace, {holder_key(name): holder}, made_by, origin)


def _freeze(workspace: Workspace, functions: list[str], replaced: Collection[str]) -> list[str]:
    """Each that reads a replaced name reads a copy of its value from now on. Gives those that do."""
    copies: dict[str, str] = {}
    frozen = []
    for key in functions:
        cell = workspace.cells[key]
        read = [name for name in cell.needs if filed_under(name) in replaced]
        for name in read:
            with suppress(SymerrError):
                copies[name] = copies.get(name) or _copy_of(workspace, name)
        if earlier := {name: copies[name] for name in read if name in copies}:
            needs = {earlier.get(name, name): span for name, span in cell.needs.items()}
            workspace.put(key, replace(cell, needs=needs, earlier=cell.earlier | earlier))
            frozen.append(key)
    return frozen


def _copy_of(workspace: Workspace, name: str) -> str:
    key = name + EARLIER
    while key in workspace.cells:
        key += EARLIER
    workspace.put(key, Cell(value=workspace.value(name)))
    return key
