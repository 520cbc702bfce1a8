"""Rough sizes of typeset mathematics, in widths of a digit, and the breaking of long lines by them."""

from collections.abc import Sequence

from symerr.document.math import (
    EQUALS,
    MINUS,
    PLUS,
    Accent,
    Fenced,
    Fraction,
    Glyph,
    Math,
    Matrix,
    Root,
    Row,
    Script,
    row,
)
from symerr.document.model import PAPERS, Equation, Style
from symerr.document.writer import Writer

LINE_WIDTH = 72
MOST_LINES_UNBROKEN = 6  # a longer equation may run over a page

_PADDING = {"operator": 1.5, "gap": 0.3, "power": 4.0, "unit": 0.6, "sign": 0.4}
_DEFAULT = Style()
_DIGIT = 1.94  # mm, in type of 11 points


def margin(style: Style) -> float:
    """In mm."""
    return 15 if style.paper == "a5" else 25


def line_length(style: Style) -> float:
    """In mm."""
    return PAPERS[style.paper][0] - 2 * margin(style)


def room(style: Style) -> float:
    """The digits that fill a line."""
    return line_length(style) / _DIGIT


def may_overflow(block: Equation, style: Style) -> bool:
    widest = [max(width_of(line[side], style) for line in block.lines) for side in (0, 1)]
    return sum(widest) > room(style) - (12 if block.number else 2)


def is_carried(left: Math | None, right: Math) -> bool:
    """Whether this line goes on with the sum in the line before."""
    return left is None and isinstance(right, Row) and any(item in (PLUS, MINUS) for item in right.items[:1])


def width_of(node: Math | None, style: Style = _DEFAULT) -> float:
    def width(part: Math | None) -> float:
        return width_of(part, style)

    match node and Writer(style).layout(node):
        case Glyph(text, kind):
            return len(text) * (1.2 if kind == "italic" else 1) + _PADDING.get(kind, 0)
        case Row(items):
            return sum(map(width, items))
        case Fraction(above, below):
            return max(width(above), width(below)) + 0.5
        case Script(base, below, above):
            return width(base) + 0.75 * max(width(below), width(above))
        case Root(body) | Fenced(body):
            return width(body) + (2.7 if is_tall(body) else 1.6)
        case Accent(body):
            return width(body)
        case Matrix(rows):
            return 3 + sum(2 + max(map(width, column)) for column in zip(*rows))
    return 0


def is_tall(node: Math | None) -> bool:
    match node:
        case Row(items):
            return any(map(is_tall, items))
        case Script(body) | Root(body) | Fenced(body):
            return is_tall(body)
    return isinstance(node, Fraction | Matrix)


def broken(left: Math | None, *rights: Math) -> list[tuple[Math | None, Math]]:
    """The lines of left = first = second ..., with a long sum carried over before a + or a −."""
    room, lines = LINE_WIDTH - max(width_of(left), 8), []
    for right in rights:
        current: list[Math] = []
        for term in _terms(row(EQUALS, right)):
            if current and width_of(row(*current, *term)) > room:
                lines.append(row(*current))
                current = []
            current += term
        lines.append(row(*current))
    return [(left if at == 0 else None, line) for at, line in enumerate(lines)]


def _terms(whole: Math) -> list[list[Math]]:
    terms: list[list[Math]] = []
    for item in whole.items if isinstance(whole, Row) else [whole]:
        if not terms or (isinstance(item, Glyph) and item.kind == "operator" and item.text in "+−"):
            terms.append([])
        terms[-1].append(item)
    return terms


def chained(left: Math, *rights: Math) -> list[tuple[Math | None, Math]]:
    """As `broken`, but on one line if it all fits."""
    whole = row(*[part for right in rights for part in (EQUALS, right)])
    return [(left, whole)] if width_of(whole) + max(width_of(left), 8) <= LINE_WIDTH else broken(left, *rights)


def equation(*lines: Sequence[tuple[Math | None, Math]]) -> Equation:
    return Equation([line for group in lines for line in group])
