"""Data that are restated under their own name, as in `h = h ± 0.1`. The h on the right always means the data."""

from symerr.errors import SymerrError
from symerr.quantities.quantity import Quantity
from symerr.session.cell import Cell
from symerr.syntax.tree import Node

_ALIKE = {"bare_unit": "unit", "sub": "add", "div": "mul"}


def require_nothing_undone(name: str, earlier: Cell, later: Cell) -> None:
    """A second such statement replaces the first, so it must do all that the first did. `h = h` starts afresh."""
    assert earlier.statement and later.statement
    first, second = earlier.statement.body, later.statement.body
    if second.kind == "name" or _steps_on(name, first) <= _steps_on(name, second):
        return
    place, whole = later.needs[name], later.statement.span
    both = f"{whole.text[whole.start : place.start]}({first.span.source}){whole.text[place.end : whole.end]}"
    hint = f"for both, write {both}; to start again from the data, first write {name} = {name}"
    raise SymerrError(f"this would undo {earlier.statement.span.excerpt}", whole, hint)


def _steps_on(name: str, body: Node) -> set[str]:
    """The kinds of step that lie between this name and the result."""

    def combine(node: Node, below: list[set[str]]) -> set[str]:
        steps = set[str]().union(*below)
        is_reached = steps or (node.kind == "name" and node.data == name)
        return steps | {_ALIKE.get(node.kind, node.kind)} if is_reached else steps

    return body.fold(combine, lambda node: node.children) - {"group"}


def are_stated_alike(old: object, new: object) -> bool:
    """Whether what was said of one reading of a file suits the next, which may have gained a unit or a u."""

    def manner(data: Quantity) -> tuple[object, ...]:
        return data.unit, getattr(data.origin, "is_exact", None), bool(getattr(data.origin, "group", None))

    return isinstance(old, Quantity) and isinstance(new, Quantity) and manner(old) == manner(new)
