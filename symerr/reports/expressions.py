"""An expression of the language as mathematics, with nothing left of its code: rows become subscripts, a mean a bar."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from symerr.algebra.functions import BY_SPELLING, COMPARISONS
from symerr.document.math import (
    COMMA,
    EQUALS,
    Accent,
    Fenced,
    Glyph,
    Math,
    Matrix,
    Script,
    Symbol,
    applied,
    digits,
    joined,
    row,
)
from symerr.document.numbers import PLUS_MINUS
from symerr.errors import SymerrError
from symerr.reports import constructs, layout
from symerr.reports.as_typed import MOST_DEPTH, MOST_NODES
from symerr.reports.layout import Piece
from symerr.syntax.parser import parse_items
from symerr.syntax.tree import Node
from symerr.units.unit import parse_unit

_ROW, _LAST, _ELLIPSIS = Glyph("i", "italic"), Glyph("n", "italic"), Glyph("…", "sign")
_SPACE = Glyph(" ", "text")
_OPPOSITES = {"lt": "ge", "ge": "lt", "le": "gt", "gt": "le", "eq": "ne", "ne": "eq"}
_CONSTANTS = {"eps0": "epsilon_0", "mu0": "mu_0", "kB": "k_B", "k": "k_B", "NA": "N_A", "u": "m_u", "g": "g_n"}
_X_HAT, _Y_HAT = (Accent(Glyph(letter, "italic"), "hat") for letter in "xy")
_ESTIMATES: dict[str, Math] = {
    "predict": _Y_HAT,
    "predict_new": Script(_Y_HAT, Glyph("new", "upright")),
    "calibrate": _X_HAT,
}
_CHAINS = {"add": ("add", "sub"), "sub": ("add", "sub"), "mul": ("mul", "div"), "div": ("mul", "div")}


@lru_cache(maxsize=1024)
def typeset(text: str) -> Math:
    """A result's name, which may be any expression. What is none stays as it is."""
    with suppress(SymerrError):
        items = () if text.isidentifier() else parse_items(text)
        if items and all(map(is_short, items)):
            return joined([expression(item).math for item in items], COMMA)
    return Symbol(text)


def is_short(node: Node) -> bool:
    """Whether it is small enough to read."""
    depth = node.fold(lambda _, below: 1 + max(below, default=0), _operands)
    return depth <= MOST_DEPTH and sum(1 for _ in node.walk()) <= MOST_NODES


def _chain(node: Node) -> list[tuple[int, Node]]:
    """The operands of a run such as a + b - c, each with 1 or -1."""
    kinds, later = _CHAINS[node.kind], []
    while node.kind in kinds:
        later.append((1 if node.kind == kinds[0] else -1, node.children[1]))
        node = node.children[0]
    return [(1, node), *reversed(later)]


def _operands(node: Node) -> tuple[Node, ...]:
    return tuple(operand for _, operand in _chain(node)) if node.kind in _CHAINS else node.children


def expression(node: Node) -> Piece:
    match node.kind:
        case "number":
            return layout.number(node.data)
        case "name":
            return {"pi": layout.PI, "inf": Piece(Glyph("∞", "upright"))}.get(node.data) or constructs.variable(
                node.data
            )
        case "text":
            return Piece(Glyph(node.data, "text"))
        case "add" | "sub":
            return layout.total([(sign, expression(term)) for sign, term in _chain(node)])
        case "mul" | "div":
            return _product(_chain(node))
        case "unit" | "bare_unit":
            return _with_unit(node.children[0], _unit(node))
        case "group" if (inner := node.children[0]).kind == "convert" and parse_unit(_unit(inner)).offset:
            return layout.on_the_scale(expression(inner.children[0]), _unit(inner))
        case "index":
            return _indexed(*node.children)
        case "call":
            return _call(node)
        case "column":
            return _column(node)
    return _combined(node, list(map(expression, node.children)))


def _combined(node: Node, parts: list[Piece]) -> Piece:
    match node.kind:
        case "neg":
            return layout.negated(parts[0])
        case "pow":
            return layout.power(*parts)
        case "imaginary":
            return layout.J if node.children[0].literal == 1 else layout.product([parts[0], layout.J])
        case "matmul":
            return layout.product(parts)
        case "and" | "or" | "not":
            return layout.function(node.kind, parts)
        case "comparison":
            signs = (Glyph(COMPARISONS[sign], "operator") for sign in node.data)
            later = [each for sign, part in zip(signs, parts[1:]) for each in (sign, part.at_least(layout.SUM))]
            return Piece(row(parts[0].at_least(layout.SUM), *later), layout.RELATION)
        case "measure":
            return Piece(joined([part.at_least(layout.SIGNED) for part in parts], PLUS_MINUS), layout.RELATION)
        case "basis":
            return Piece(row(parts[0].math, Glyph("∼", "operator"), parts[1].math), layout.RELATION)
        case "equation":
            return Piece(row(parts[0].math, EQUALS, parts[1].math), layout.RELATION)
    return parts[0]  # brackets come back where they are needed, and a conversion changes no quantity


def _product(chain: list[tuple[int, Node]]) -> Piece:
    negative = chain[0][1].kind == "neg"
    nodes = [(1, chain[0][1].children[0]), *chain[1:]] if negative else chain
    whole = layout.fractions([(sign, expression(factor)) for sign, factor in nodes])
    return layout.negated(whole) if negative else whole


def _unit(node: Node) -> str:
    return str(parse_unit(node.data.source.strip("[] \t")))


def _with_unit(operand: Node, unit: str) -> Piece:
    if operand.literal is not None:
        return layout.number(operand.literal, None, unit)
    return Piece(row(expression(operand).at_least(layout.POWER), Glyph(unit, "unit")), layout.PRODUCT)


def _column(node: Node) -> Piece:
    rows = [cell.children for cell in node.children if cell.kind == "column"]
    if len(rows) == len(node.children) and len(set(map(len, rows))) == 1:
        return Piece(Matrix([[expression(cell).math for cell in cells] for cells in rows]))
    return Piece(Fenced(joined([expression(cell).math for cell in node.children], COMMA)))


def _position(node: Node, shift: int = 0) -> Math:
    """Rows count from 0, so that the last is n − 1."""
    if node.literal is not None:
        at = int(node.literal) + shift
        return digits(at) if node.literal >= 0 <= at else row(_LAST, Glyph("−", "operator"), digits(-at))
    return layout.total([(1, expression(node)), *[(-1, layout.ONE)] * -shift]).math


def _rows(node: Node) -> Math:
    if node.kind != "slice":
        return joined(map(_position, node.children), COMMA) if node.kind == "column" else _position(node)
    bounds = iter(node.children)
    start, stop, step = (next(bounds) if is_given else None for is_given in node.data)
    first, last = _position(start) if start else digits(0), [_position(stop, -1)] if stop else []
    if step:
        return row(first, _ELLIPSIS, *last, COMMA, Glyph("Δ", "upright"), _ROW, EQUALS, expression(step).math)
    if stop:
        return row(first, _ELLIPSIS, *last)
    return row(_ROW, Glyph("≥", "operator"), first) if start else _ROW


def _indexed(column: Node, *subscripts: Node) -> Piece:
    base, below = expression(column), joined(map(_rows, subscripts), COMMA)
    return Piece(Script(base.at_least(layout.ATOM), below))


def _denied(condition: Node) -> Math:
    if condition.kind == "comparison" and len(condition.data) == 1:
        return expression(replace(condition, data=(_OPPOSITES[condition.data[0]],))).math
    return row(Glyph("¬", "sign"), Fenced(expression(condition).math))


def _call(node: Node) -> Piece:
    """Options, such as `by` and `dof`, say how a value was found, and are no part of its formula."""
    name = BY_SPELLING[node.data].name if node.data in BY_SPELLING else node.data
    name = name.rpartition(".")[2]  # of a named fit's prediction
    keeps_keywords = name in ("predict", "predict_new", "root")
    given = [each for each in node.children if each.kind != "equation" or keeps_keywords]
    parts = list(map(expression, given or node.children))
    match name, parts:
        case "constant", [_] if given and given[0].kind == "text":
            return Piece(Symbol(_CONSTANTS.get(given[0].data, given[0].data)))
        case "counts" | "value" | "measured", [first, *_]:
            return first
        case "if", [condition, chosen, other]:
            return Piece(
                Matrix([[chosen.math, condition.math], [other.math, _denied(given[0].inner)]], is_cases=True),
                layout.SUM,
            )
        case "proportion", [hits, trials]:
            return layout.quotient([hits], [trials])
        case "polar", [only]:
            return only
        case "mean" | "readings", [only]:
            is_name = isinstance(only.math, Symbol)
            return Piece(Accent(only.math, "bar") if is_name else Fenced(only.math, "angle"))
        case "sum", [only]:
            return Piece(row(Glyph("∑", "sign"), _SPACE, only.at_least(layout.PRODUCT)), layout.SUM)
        case "sd", [only]:
            return Piece(applied(Glyph("s", "italic"), only.math), layout.POWER)
        case "corr", [a, b]:
            return Piece(applied(Glyph("r", "italic"), a.math, b.math), layout.POWER)
        case "inv", [only]:
            return layout.power(only, layout.number(-1))
        case "transpose", [only]:
            return layout.power(only, Piece(Glyph("T", "upright")))
        case "log", [argument, base]:
            return Piece(applied(Script(Glyph("log", "function"), base.math), argument.math), layout.POWER)
        case _ if name in _ESTIMATES:
            readings = given[0].children if name == "calibrate" and given and given[0].kind == "column" else given
            return Piece(applied(_ESTIMATES[name], *(expression(each).math for each in readings)), layout.POWER)
        case "derivative", [body, by]:
            return constructs.derivative(body, by.math)
        case "integral", [body, by, low, high]:
            sign, differential = Script(Glyph("∫", "sign"), low.math, high.math), row(Glyph("d", "upright"), by.math)
            return Piece(row(sign, _SPACE, body.at_least(layout.SIGNED), _SPACE, differential), layout.PRODUCT)
        case (_, []) | ("u", _):
            return Piece(applied(name, *(part.math for part in parts)), layout.POWER)
    if name in BY_SPELLING or len(name) > 2 or name in ("re", "im"):
        with suppress(IndexError):  # a user's function may have a built-in's name, and other arguments
            return layout.function(name.replace("_", " "), parts)
    return Piece(applied(constructs.variable(name).math, *(part.math for part in parts)), layout.POWER)
