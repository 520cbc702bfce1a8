"""Sums, products and powers as a person sets them. The model as typed and SymPy's expressions both use this."""

from collections.abc import Sequence
from typing import NamedTuple

from symerr.algebra.functions import COMPARISONS
from symerr.document.math import (
    DOT,
    GAP,
    MINUS,
    NEGATIVE,
    PLUS,
    TIMES,
    Fenced,
    Fraction,
    Glyph,
    Math,
    Number,
    Root,
    Row,
    Script,
    Symbol,
    applied,
    digits,
    joined,
    row,
)
from symerr.document.model import Style
from symerr.document.numbers import number_layout
from symerr.document.symbols import from_name

LOGICAL, RELATION, SUM, SIGNED, PRODUCT, POWER, ATOM = range(7)

_SPELLINGS = {"log": "ln", "asin": "arcsin", "acos": "arccos", "atan": "arctan", "asinh": "arsinh", "acosh": "arcosh"}
_SPELLINGS |= {"atanh": "artanh", "lambertw": "W", "re": "Re", "im": "Im"}
_SLASH = Glyph("/", "sign")


class Piece(NamedTuple):
    """A piece of layout, and how tightly it holds together."""

    math: Math
    binding: int = ATOM

    def at_least(self, binding: int) -> Math:
        return self.math if self.binding >= binding else Fenced(self.math)


ONE, PI = Piece(digits(1)), Piece(Glyph("π", "italic"))
J = Piece(Glyph("j", "upright"))


def number(value: float, shown_digits: int | None = None, unit: str = "") -> Piece:
    node = Number(value, shown_digits, unit)
    return Piece(node, SIGNED if value < 0 else PRODUCT if isinstance(number_layout(node, Style()), Row) else ATOM)


def negated(operand: Piece) -> Piece:
    return Piece(row(NEGATIVE, operand.at_least(PRODUCT)), SIGNED)


def total(terms: Sequence[tuple[int, Piece]]) -> Piece:
    """Of (sign, term) pairs."""
    (sign, first), *rest = terms
    start = first if sign > 0 else negated(first)
    later = [part for sign, term in rest for part in (PLUS if sign > 0 else MINUS, term.at_least(PRODUCT))]
    return Piece(row(start.at_least(SUM), *later), SUM) if rest else start


def _edge(node: Math, side: int) -> Math:
    if isinstance(node, Row) and node.items:
        return _edge(node.items[side], side)
    return _edge(node.base, 0) if isinstance(node, Script) and side == 0 else node


def _is_numeral(node: Math) -> bool:
    if isinstance(node, Fraction):
        return _is_numeral(_edge(node.above, 0)) and _is_numeral(_edge(node.below, 0))
    return isinstance(node, Number) or (isinstance(node, Glyph) and node.kind == "digits")


def _is_word(node: Math) -> bool:
    drawn = _edge(from_name(node.name), 0) if isinstance(node, Symbol) else None
    return isinstance(drawn, Glyph) and len(drawn.text) > 1


def product(factors: Sequence[Piece], crosses: bool = False) -> Piece:
    """Letters stand side by side; numbers get a ×, and names of several letters a dot."""
    if len(factors) < 2:
        return factors[0] if factors else ONE
    parts = [factors[0].at_least(PRODUCT if crosses else SIGNED)]
    for factor in factors[1:]:
        following = factor.at_least(PRODUCT)
        left, right = _edge(parts[-1], -1), _edge(following, 0)
        between = GAP
        if (crosses and right != PI.math) or _is_numeral(right) or (isinstance(left, Number) and left.unit):
            between = TIMES
        elif _is_word(right) or _is_word(_edge(left, 0)):
            between = DOT
        parts += between, following
    return Piece(row(*parts), SIGNED if factors[0].binding == SIGNED and not crosses else PRODUCT)


def quotient(above: Sequence[Piece], below: Sequence[Piece], crosses: bool = False) -> Piece:
    top = product(above, crosses)
    return Piece(Fraction(top.math, product(below, crosses).math), PRODUCT) if below else top


def fractions(factors: Sequence[tuple[int, Piece]], crosses: bool = False) -> Piece:
    """Of (1, factor) and (-1, divisor) pairs: a*b/c*d is one fraction and then d."""
    groups: list[tuple[list[Piece], list[Piece]]] = [([], [])]
    for sign, factor in factors:
        if sign > 0 and groups[-1][1]:
            groups.append(([], []))
        groups[-1][sign < 0].append(factor)
    return product([quotient(*group, crosses) for group in groups], crosses)


def power(base: Piece, exponent: Piece) -> Piece:
    raised = exponent.math
    if isinstance(raised, Fraction) and not any(isinstance(side, Row) for side in (raised.above, raised.below)):
        raised = row(raised.above, _SLASH, raised.below)
    return Piece(Script(base.at_least(ATOM), above=raised), POWER)


def on_the_scale(temperature: Piece, unit: str) -> Piece:
    """Any other conversion changes no quantity, and so is not shown."""
    return Piece(row(temperature.at_least(SUM), Glyph("→", "operator"), Glyph(unit, "text")), RELATION)


def function(name: str, arguments: Sequence[Piece]) -> Piece:
    first, *_ = bodies = [argument.math for argument in arguments]
    match name:
        case "sqrt" | "cbrt":
            return Piece(Root(first, cube=name == "cbrt"), POWER)
        case "abs" | "floor" | "ceil":
            return Piece(Fenced(first, name))
        case "and" | "or":
            return Piece(joined([each.at_least(RELATION) for each in arguments], Glyph(f" {name} ", "text")), LOGICAL)
        case "not":
            return Piece(row(Glyph("not ", "text"), arguments[0].at_least(SIGNED)), RELATION)
        case sign if sign in COMPARISONS:
            sides = [each.at_least(SUM) for each in arguments]
            return Piece(joined(sides, Glyph(COMPARISONS[sign], "operator")), RELATION)
        case "conj":
            return power(arguments[0], Piece(Glyph("*", "sign")))
        case "polar":
            return product([arguments[0], power(Piece(Glyph("e", "upright")), product([J, arguments[1]]))])
        case "hypot":
            return function("sqrt", [total([(1, power(each, number(2))) for each in arguments])])
        case "besselj":
            return Piece(applied(Script(Glyph("J", "italic"), first), bodies[1]), POWER)
        case "gamma":
            return Piece(applied(Glyph("Γ", "upright"), first), POWER)
        case "log10" | "log2":
            return Piece(applied(Script(Glyph("log", "function"), digits(name[3:])), first), POWER)
    return Piece(applied(_SPELLINGS.get(name, name), *bodies), POWER)
