"""The comment after a definition describes its result, and the inputs that it makes."""

import re
from collections.abc import Collection
from typing import Any

from symerr.errors import Span
from symerr.graph.sources import Source
from symerr.graph.walk import ancestry, rebuilt, sources_of
from symerr.inputs.complex_values import parts_of
from symerr.primitives.implicit import LeastSquares
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.labels import labels_of, with_labels
from symerr.quantities.quantity import Quantity

_COMMENT = re.compile(r"[ \t;]*#+([^\n]*)")


def comment_after(statement: Span) -> str:
    match = _COMMENT.match(statement.text, statement.end)
    return match[1].strip() if match else ""


def described(result: Any, inputs: Collection[object], description: str) -> Any:
    """The same result, with this description on each source that does not come from its inputs or from a fit."""
    if description and isinstance(result, tuple):
        return tuple(described(each, inputs, description) for each in result)
    if not description or not isinstance(result, Quantity | ComplexQuantity):
        return result
    given, parts = {id(part) for each in inputs for part in parts_of(each)}, parts_of(result)

    def is_own(node: Quantity) -> bool:
        return id(node) not in given and not isinstance(node.origin, LeastSquares)

    def replacement(node: Quantity) -> Quantity | None:
        if isinstance(source := node.origin, Source) and is_own(node):
            return Quantity.of(source.replaced(description=description))
        return None if is_own(node) else node

    has_own = sources_of([node for node in ancestry(parts, is_own) if is_own(node)])
    remade = list(map(with_labels, rebuilt(parts, replacement), map(labels_of, parts))) if has_own else parts
    for part in filter(is_own, remade):
        part.noted().description = description
    return ComplexQuantity(remade[0], remade[1], result.name) if len(remade) == 2 else remade[0]
