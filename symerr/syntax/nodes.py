"""What the parser calls as it reduces each rule of an expression."""

import math
import re
import unicodedata
from contextvars import ContextVar
from typing import Any

from lark import Token

from symerr.errors import Span, SymerrError
from symerr.syntax.asymmetric import refuse_asymmetric
from symerr.syntax.products import could_be_product
from symerr.syntax.tree import Node

Parts = list[Any]  # the tokens and the nodes that a rule has matched, in the order of the grammar

SOURCE: ContextVar[str] = ContextVar("source")

_OPERATORS = {
    **dict.fromkeys("+", "add"),
    **dict.fromkeys("-−–", "sub"),
    **dict.fromkeys("*×·⋅∙", "mul"),
    **dict.fromkeys("/÷", "div"),
    **dict.fromkeys(["**", "^"], "pow"),
    "@": "matmul",
    "and": "and",
    "or": "or",
}
_COMPARISONS = {"<": "lt", "<=": "le", "≤": "le", ">": "gt", ">=": "ge", "≥": "ge", "==": "eq", "!=": "ne", "≠": "ne"}
_PRIMES = str.maketrans("′’", "''")
_CONCISE = re.compile(r"([^(eE]+)(?:[eE]([^(]+))?\((.+)\)(?:[eE](.+))?")
_SHORT = r"[0-9]{1,20}(?:\.[0-9]{1,20})?"
_SIMPLEST = re.compile(rf"(-?{_SHORT})(?: ?(?:±|\+/-) ?({_SHORT})|\(([0-9]{{1,9}})\))")


def simplest_measurement(text: str) -> tuple[float, float] | None:
    """The numbers of just 9.81 ± 0.05 or 9.81(5), which callers pass in loops, in a fiftieth of the parser's time."""
    if not (match := _SIMPLEST.fullmatch(text)):
        return None
    value, u, in_last_place = match.groups()
    return float(value), float(u or f"{in_last_place}e-{len(value.partition('.')[2])}")


def span_of(token: Token) -> Span:
    start = token.start_pos or 0
    return Span(SOURCE.get(), start, start + len(token))


def normalised(name: str) -> str:
    return name if name.isascii() else unicodedata.normalize("NFKC", name)


def _number(digits: str, span: Span, shift: float = 0) -> Node:
    """The number times 10**shift, rounded once."""
    mantissa, _, exponent = digits.replace("−", "-").lower().partition("e")
    power = max(-1e7, min(1e7, float(exponent or 0) + shift))
    value = float(f"{mantissa}e{power:.0f}")
    if math.isinf(value) or (value == 0 and mantissa.strip("0._-+")):
        size = "large" if value else "small"
        raise SymerrError(f"this number is too {size}: sizes from 5e-324 to 1.8e308 can be held", span)
    return Node("number", span, (), value)


def _power_of_ten(text: str | None) -> float:
    return float((text or "0").replace("−", "-"))


def _is_percentage(node: Node) -> bool:
    return node.kind == "unit" and node.data.source.strip() == "%"


def _is_plain_number(node: Node) -> bool:
    return (node.children[0] if node.kind == "unit" else node).literal is not None


def _are_plain_numbers(value: Node, *widths: Node) -> bool:
    return value.literal is not None and all(
        _is_plain_number(width) if _is_percentage(width) else width.literal is not None for width in widths
    )


def _refuse_mixing(terms: list[Node], sign: Token) -> None:
    """A side of ± that holds an operator has two readings; show both."""
    value, u = terms[0], terms[-1]
    whole = value.span.to(u.span)
    near_value, near_u = value, u
    while near_value.kind in _OPERATORS.values() and near_value.children[1].span.source[0] not in "⁺⁻⁰¹²³⁴⁵⁶⁷⁸⁹":
        near_value = near_value.children[1]
    while near_u.kind in _OPERATORS.values():
        near_u = near_u.children[0]
    text, near = whole.text, near_value.span.to(near_u.span)
    tight = f"{text[whole.start : near.start]}({near.source}){text[near.end : whole.end]}"
    loose = " ± ".join(f"({t.span.excerpt})" if t.kind in _OPERATORS.values() else t.span.excerpt for t in terms)
    hint = f"write {Span(tight, 0, len(tight)).excerpt} or {loose}"
    raise SymerrError(f"{sign} does not mix with other operators without brackets", whole, hint)


def is_measurement(node: Node) -> bool:
    """Whether a bare unit may follow: a number, a column, a ±, or a call that makes an input."""
    inner = node.inner
    if inner.kind == "neg":
        inner = inner.children[0].inner
    if inner.kind == "mul" and inner.children[1].kind == "pow" and inner.children[1].children[0].literal == 10:
        inner = inner.children[0].inner  # (6.67 ± 0.02) × 10⁻¹¹
    if node.kind == "group" and inner.kind in ("add", "sub") and inner.children[1].kind == "imaginary":
        inner = inner.children[1]  # (3 + 4j)
    return inner.kind in ("number", "column", "measure", "call", "imaginary")


def missing_operator(left: Span, unit: Span, reason: str | None = None) -> SymerrError:
    product = re.sub(r"(?<=[\w)])\s+(?=[\w(])", "*", unit.excerpt)
    hint = f"to multiply, write {left.excerpt}*{product}; for a unit, write {left.excerpt} [{unit.excerpt}]"
    if re.search(r"[+±]|\s-|\bpi\b|π", unit.source):
        hint = f"to multiply, write {left.excerpt}*{product}; a unit inside a formula goes in brackets, as in 2 [m]"
    if not reason and not could_be_product(left.source, unit.source):
        reason = f"{unit.excerpt.split()[0]} does not belong here"
        hint = "a function takes brackets, as in sin(x), and so does a unit inside a formula, as in x [m]"
    if re.search(r"[0-9)]j$", left.source):
        hint = f"put a complex number in brackets before its unit, as in ({left.excerpt}) {unit.excerpt}"
    if re.search(r"±|\+/?-", unit.source):
        hint = "put the unit last, as in 5 ± 0.02 m, or in brackets, as in 5 [m] ± 2 [cm]"
    if re.match(r"i\b", unit.source) and left.end == unit.start:
        hint = f"for an imaginary number, write {left.excerpt}j; {hint}"
    return SymerrError(reason or f"an operator is missing before {unit.excerpt.split()[0]}", unit, hint)


class Nodes:
    """One method for each rule or alias of language.lark."""

    def number(self, parts: list[Token]) -> Node:
        return _number(parts[0], span_of(parts[0]))

    def concise(self, parts: list[Token]) -> Node:
        span, match = span_of(parts[0]), _CONCISE.fullmatch(parts[0].replace("_", ""))
        assert match
        value, early_power, u, late_power = match.groups()
        power = _power_of_ten(early_power or late_power)
        last_place = 0 if "." in u else len(value.partition(".")[2])
        return Node("measure", span, (_number(value, span, power), _number(u, span, power - last_place)))

    def name(self, parts: list[Token]) -> Node:
        span, name = span_of(parts[0]), normalised(parts[0].value).translate(_PRIMES)
        if not name.rstrip("'").replace(".", "_", 1).isidentifier():
            raise SymerrError(f"{span.excerpt} is not a name", span, "write sqrt(x)" if "√" in name else None)
        return Node("name", span, (), "pi" if name == "π" else name)

    def text(self, parts: list[Token]) -> Node:
        return Node("text", span_of(parts[0]), (), parts[0].value[1:-1])

    def binary(self, parts: Parts) -> Node:
        left, operator, right = parts
        node = Node(_OPERATORS[operator], left.span.to(right.span), (left, right))
        if node.kind in ("add", "sub"):
            refuse_asymmetric(node)
        return node

    def comparison(self, parts: Parts) -> Node:
        signs = tuple(_COMPARISONS[sign] for sign in parts[1::2])
        return Node("comparison", parts[0].span.to(parts[-1].span), tuple(parts[::2]), signs)

    def denial(self, parts: Parts) -> Node:
        return Node("not", span_of(parts[0]).to(parts[1].span), (parts[1],))

    def unary(self, parts: Parts) -> Node:
        sign, operand = parts
        span = span_of(sign).to(operand.span)
        if sign == "+":
            return Node(operand.kind, span, operand.children, operand.data)
        if operand.kind == "unit" and is_measurement(operand.children[0]):
            # -5 [degC] is five below zero, not the negative of 278.15 K.
            return Node("unit", span, (self.unary([sign, operand.children[0]]),), operand.data)
        return Node("neg", span, (operand,))

    def superscript(self, parts: Parts) -> Node:
        base, power = parts
        span = span_of(power)
        return Node("pow", base.span.to(span), (base, _number(normalised(power.value), span)))

    def imaginary(self, parts: Parts) -> Node:
        return Node("imaginary", parts[0].span.to(span_of(parts[1])), (parts[0],))

    def measurement(self, parts: Parts) -> Node:
        terms, signs = parts[::2], parts[1::2]
        for sign in signs:
            if sign in ("+-", "+−") and not all(map(_is_plain_number, terms)):
                hint = "write a ± b for an uncertainty, or a + -b for arithmetic"
                raise SymerrError("+- means ± only between two numbers that stand alone", span_of(sign), hint)
        if any(term.kind in _OPERATORS.values() for term in terms):
            _refuse_mixing(terms, signs[0])
        return Node("measure", terms[0].span.to(terms[-1].span), tuple(terms))

    def group(self, parts: Parts) -> Node:
        opening, inner, closing = parts
        return Node("group", span_of(opening).to(span_of(closing)), (inner,))

    def scaled(self, parts: Parts) -> Node:
        group, power = self.group(parts), _power_of_ten(parts[2][2:])
        inner = group.inner
        if inner.kind != "measure" or not _are_plain_numbers(*inner.children):
            hint = "otherwise multiply, as in (a + b)*1e3"
            raise SymerrError("an exponent follows only a measurement, as in (6.67 ± 0.02)e-11", group.span, hint)
        inner.children = tuple(
            term if _is_percentage(term) else _number(repr(term.literal), term.span, power) for term in inner.children
        )
        return group

    def call(self, parts: Parts) -> Node:
        name, _, arguments, closing = parts
        return Node("call", span_of(name).to(span_of(closing)), arguments or (), self.name([name]).data)

    def column(self, parts: Parts) -> Node:
        opening, cells, closing = parts
        return Node("column", span_of(opening).to(span_of(closing)), cells)

    def index(self, parts: Parts) -> Node:
        column, _, *subscripts, closing = parts
        span = column.span.to(span_of(closing))
        is_number = column.inner.kind in ("number", "measure") and not any(n.kind == "column" for n in column.walk())
        if is_number and len(subscripts) == 1 and subscripts[0].kind not in ("slice", "comparison", "and", "or", "not"):
            return Node("unit", span, (column,), subscripts[0].span)  # 2[m]: a number has no rows
        return Node("index", span, (column, *subscripts))

    def slice(self, parts: Parts) -> Node:
        spans = [span_of(part) if isinstance(part, Token) else part.span for part in parts if part]
        bounds = parts[::2]
        return Node("slice", spans[0].to(spans[-1]), tuple(filter(None, bounds)), tuple(map(bool, bounds)))

    def bracket_unit(self, parts: Parts) -> Node:
        operand, span = parts[0], span_of(parts[1])
        return Node("unit", operand.span.to(span), (operand,), Span(span.text, span.start + 1, span.end - 1))

    def sign_unit(self, parts: Parts) -> Node:
        operand, span = parts[0], span_of(parts[1])
        return Node("unit", operand.span.to(span), (operand,), span)

    def bare_unit(self, parts: Parts) -> Node:
        operand, unit = parts[0], _trimmed(span_of(parts[1]), " \t\r")
        touches = operand.kind != "measure" and operand.span.end == unit.start and unit.source[0].isalpha()
        if touches or not is_measurement(operand) or re.search(r"[+±]|\s-|\bpi\b|π", unit.source):
            raise missing_operator(operand.span, unit)
        return Node("bare_unit", operand.span.to(unit), (operand,), unit)

    def convert(self, parts: Parts) -> Node:
        operand, arrow = parts[0], span_of(parts[1])
        unit = _trimmed(Span(arrow.text, arrow.start + (1 if parts[1][0] == "→" else 2), arrow.end), " \t\r[]")
        if not unit.source:
            raise SymerrError("a unit is missing after the arrow", arrow, "for a plain number, write -> 1")
        return Node("convert", operand.span.to(unit), (operand,), unit)

    def equation(self, parts: list[Node]) -> Node:
        return Node("equation", parts[0].span.to(parts[1].span), tuple(parts))

    def basis(self, parts: list[Node]) -> Node:
        return Node("basis", parts[0].span.to(parts[1].span), tuple(parts))

    def items(self, parts: list[Node]) -> tuple[Node, ...]:
        return tuple(parts)


def _trimmed(span: Span, characters: str) -> Span:
    source = span.source.partition("#")[0]
    start = span.start + len(source) - len(source.lstrip(characters))
    return Span(span.text, start, start + len(source.strip(characters)))
