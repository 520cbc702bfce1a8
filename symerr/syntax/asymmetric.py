"""A value with an upper and a lower uncertainty, such as 5 +0.2 -0.1, which would otherwise pass for a sum."""

import re

from symerr.errors import SymerrError
from symerr.syntax.tree import Node

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?"
_AND = r"[\s,/^_{}()]*"  # as in 5 +0.2 -0.1, 5 (+0.2/-0.1) and 5^{+0.2}_{-0.1}
_SIDE = rf"([-+−–])\s*({_NUMBER})\s*(%?)"
_WHOLE = re.compile(rf"[\s(]*([-+−]?{_NUMBER}){_AND}{_SIDE}{_AND}{_SIDE}[\s}})]*([eE][-+−]?[0-9]+)?\s*([^-+*/\s].*)?")


def as_asymmetric_call(text: str) -> str | None:
    """Text that is one such measurement, with any unit, as the language writes it."""
    if len(text) > 200 or not (match := _WHOLE.fullmatch(text)) or (match[2] == "+") == (match[5] == "+"):
        return None
    value, power, unit = match[1], match[8] or "", match[9] or ""
    first, second = (f"{match[at]}{match[at + 1] or power}" for at in (3, 6))
    plus, minus = (first, second) if match[2] == "+" else (second, first)
    return f"asymmetric({value}{power}, {plus}, {minus}) {unit}"


def refuse_asymmetric(node: Node, is_measurement: bool = False) -> None:
    """In a formula, the signs' spacing tells it from a sum. Where a measurement is expected, no spacing does."""
    if node.kind not in ("add", "sub"):
        return
    left, right = node.children
    if right.kind == "div" and _is_number(right.children[0]):  # 5 +0.2/-0.1
        value, first, second = left, *right.children
        is_asymmetric = _is_signed(second) and (second.span.source[0] == "+") == (node.kind == "sub")
    elif {left.kind, node.kind} == {"add", "sub"}:
        value, first, second = *left.children, right
        is_spaced_so = _has_own_sign(first) or _has_own_sign(second)
        is_asymmetric = _is_number(first) and _is_number(second) and (is_measurement or is_spaced_so)
    else:
        return
    if is_asymmetric and (_is_number(value) or _is_signed(value) or value.kind == "name"):
        hint = "for 5 +0.2 -0.1, write asymmetric(5, 0.2, 0.1); for a sum, write (5 + 0.2) - 0.1"
        raise SymerrError("this could be an asymmetric uncertainty or a sum", node.span, hint)


def _is_number(node: Node) -> bool:
    return (node.children[0] if node.kind == "unit" else node).kind == "number"


def _is_signed(node: Node) -> bool:
    unsigned = node.children[0] if node.kind == "unit" else node
    return unsigned.literal is not None and node.span.source[0] in "+-−–"


def _has_own_sign(node: Node) -> bool:
    """Whether the sign before it touches it, and stands apart from what is further left."""
    before = node.span.text[max(node.span.start - 2, 0) : node.span.start]
    return before[0].isspace() and not before[-1].isspace()
