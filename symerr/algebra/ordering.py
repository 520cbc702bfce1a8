"""Definitions in the order in which they can be computed."""

from collections.abc import Callable, Iterable, Iterator

from symerr.errors import Span, SymerrError, shorten


def dependency_order(
    wanted: Iterable[str], needs: Callable[[str], Iterable[str]], span_of: Callable[[str], Span | None]
) -> list[str]:
    """Each name after all that it needs. A circle is an error."""
    done: dict[str, None] = {}
    path: dict[str, Iterator[str]] = {"": iter(wanted)}
    while path:
        name = next(reversed(path))
        needed = next((other for other in path[name] if other not in done), None)
        if needed is None:
            done[path.popitem()[0]] = None
        elif needed in path:
            circle = [*list(path)[list(path).index(needed) :], needed]
            hint = "definitions stay live, as in a spreadsheet, so give the new value a name of its own"
            raise SymerrError(f"circular definition: {shorten(' -> '.join(circle), 200)}", span_of(needed), hint)
        else:
            path[needed] = iter(needs(needed))
    return list(done)[:-1]


def computed_from(name: str, order: Iterable[str], needs: Callable[[str], Iterable[str]]) -> set[str]:
    """Those in a `dependency_order` that need this name, directly or through others."""
    reached = {name}
    for each in order:
        if not reached.isdisjoint(needs(each)):
            reached.add(each)
    return reached - {name}
