"""Derivatives, integrals, systems and differential equations as a person sets them."""

from collections.abc import Callable, Sequence

from symerr.algebra.constructs import Construct, Derivative, Differential, Integral
from symerr.algebra.program import Program
from symerr.document.math import Fraction, Glyph, Math, Script, Symbol, applied, row
from symerr.reports import layout
from symerr.reports.layout import Piece

Typeset = Callable[[Program, Sequence[Piece]], Callable[[int], Piece]]  # lays out any step, from how the inputs appear

_D, _SPACE, _INFINITY = Glyph("d", "upright"), Glyph(" ", "text"), Piece(Glyph("∞", "upright"))


def variable(name: str) -> Piece:
    return Piece(Symbol(name.replace("'", "′")))


def derivative(of: Piece, by: Math) -> Piece:
    sign = Glyph("∂", "sign")
    return Piece(row(Fraction(sign, row(sign, by)), _SPACE, of.at_least(layout.POWER)), layout.PRODUCT)


def integral(construct: Integral, integrand: Piece, limits: Sequence[Piece]) -> Piece:
    low, high = (
        {0: limit, 1: _INFINITY, -1: layout.negated(_INFINITY)}[sign] for sign, limit in zip(construct.infinite, limits)
    )
    sign, (name,) = Script(Glyph("∫", "sign"), low.math, high.math), construct.variables
    return Piece(row(sign, _SPACE, integrand.at_least(layout.SIGNED), _SPACE, _D, Symbol(name)), layout.PRODUCT)


def steps_of(construct: Construct, args: Sequence[Piece], typeset: Typeset) -> Callable[[int], Piece]:
    return typeset(construct.program, [*map(variable, construct.variables), *args[construct.own :]])


def value(construct: Construct, args: Sequence[Piece], typeset: Typeset) -> Piece:
    if isinstance(construct, Differential):
        return Piece(applied(variable(construct.name).math, args[0].math), layout.POWER)
    if not isinstance(construct, Integral | Derivative):
        return variable(construct.name)
    body = steps_of(construct, args, typeset)(construct.program.outputs[0])
    if isinstance(construct, Integral):
        return integral(construct, body, args)
    own = variable(construct.variables[0])
    if args[0] == own:
        return derivative(body, own.math)
    place = row(own.math, Glyph("=", "operator"), args[0].math)
    return Piece(Script(derivative(body, own.math).at_least(layout.ATOM), place))


def sides(program: Program) -> list[tuple[int, ...]]:
    """The left and the right step of each equation."""
    return [program.steps[output].args for output in program.outputs]


def equations(construct: Construct, args: Sequence[Piece], typeset: Typeset) -> list[tuple[Math, Math]]:
    """Those that define it, if any."""
    if isinstance(construct, Integral | Derivative):
        return []
    of = steps_of(construct, args, typeset)
    found = [(of(left).math, of(right).math) for left, right in sides(construct.program)]
    if isinstance(construct, Differential):
        found += [(applied(variable(name).math, args[1].math), at.math) for name, at in zip(construct.states, args[2:])]
    return found
