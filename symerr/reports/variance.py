"""One model's propagation formula: its terms, and their layout in symbols or in numbers."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import sympy as sp

from symerr.document.math import Fenced, Fraction, Glyph, Math, Symbol, applied, squared
from symerr.reports import layout
from symerr.reports.as_typed import AsTyped, named, partial
from symerr.reports.from_sympy import FromSympy
from symerr.reports.layout import Piece
from symerr.reports.outline import Outline
from symerr.reports.slopes import Slopes, size

_LONGEST_PAIR = 16
U = Glyph("u", "italic")


def u_of(name: str) -> Math:
    return applied(U, Symbol(name))


def u_squared(name: str) -> Math:
    return applied(squared(U), Symbol(name))


class Term(NamedTuple):
    """The square of `expression` for one input, or `expression` itself for a pair."""

    inputs: tuple[int, ...]
    expression: sp.Expr


def spread_symbol(inputs: Sequence[int]) -> sp.Expr:
    """What stands for an input's u, or for a pair's covariance."""
    return sp.Symbol(f"{'u' if len(inputs) == 1 else 'c'}{'_'.join(map(str, inputs))}", real=True)


class Variance:
    def __init__(self, outline: Outline, pairs: Sequence[tuple[int, int]], no_divisors: Collection[int]) -> None:
        """No form is used that divides by one of the definitions `no_divisors`, such as one whose value is zero."""
        self.outline, self.slopes = outline, Slopes(outline, no_divisors)
        plain, relative = self.slopes.plain, self.slopes.relative
        is_free = not any(slope.has(self.slopes.result) for slope in relative.values())
        is_power_law = all((slope * self.slopes.symbols[at]).is_number for at, slope in relative.items())
        is_shorter = sum(map(size, relative.values())) < sum(map(size, plain.values()))
        is_product = is_power_law and any(not slope.is_number for slope in plain.values())
        self.is_relative = outline.program.outputs[0] not in no_divisors and is_free and (is_product or is_shorter)
        factors = relative if self.is_relative else plain
        self.terms = [Term((at,), factor * spread_symbol([at])) for at, factor in factors.items()]
        self.terms += [
            Term((a, b), sp.Mul(2, factors[a], factors[b], spread_symbol([a, b])))
            for a, b in pairs
            if a in factors and b in factors
        ]

    @property
    def abbreviates(self) -> bool:
        """Whether the covariance terms are so long that they name the derivatives, instead of repeating them."""
        sizes = [size(expression) for inputs, expression in self.terms if len(inputs) == 2]
        return not self.is_relative and len(sizes) > 2 and max(sizes) > _LONGEST_PAIR

    @property
    def left(self) -> Math:
        name = self.outline.name
        return squared(Fenced(Fraction(u_of(name), Symbol(name)))) if self.is_relative else u_squared(name)

    def names(self) -> dict[int, Piece]:
        outline = self.outline
        return {at: named(name) for at, name in (*enumerate(outline.names), *outline.program.labels.items())}

    def printer(self, steps: Mapping[int, Piece], spreads: Mapping[sp.Expr, Piece], crosses: bool = False) -> FromSympy:
        """Constants come first, then the result, the definitions and the inputs as they first appear."""
        program, typed = self.outline.program, AsTyped(self.outline.program, steps, crosses)
        symbols = {at: symbol for at, symbol in self.slopes.symbols.items() if symbol.is_Symbol}
        appearance = [program.outputs[0], *(arg for step in program.steps for arg in step.args), *symbols]
        order = sorted(dict.fromkeys(at for at in appearance if at in symbols), key=lambda at: at in steps)
        names = self.names()
        implicit = {
            symbol: Piece(partial(names[of].math, names[by].math), layout.PRODUCT)
            for (of, by), symbol in self.slopes.implicit.items()
        }
        return FromSympy({symbols[at]: typed.of(at) for at in order} | implicit | dict(spreads), crosses)

    def in_symbols(self) -> FromSympy:
        names, spreads = self.outline.names, {}
        for inputs, _ in self.terms:
            given = [names[at] for at in inputs]
            math = u_of(*given) if len(given) == 1 else applied("cov", *map(Symbol, given))
            spreads[spread_symbol(inputs)] = Piece(math, layout.POWER)
        return self.printer(self.names(), spreads)

    def laid_out(self, printer: FromSympy, terms: Sequence[Term], symbolic: bool) -> Math:
        signed = []
        for inputs, expression in terms:
            sign, rest = printer.signed(expression)
            if len(inputs) == 2 and symbolic and self.abbreviates:
                result, names = Symbol(self.outline.name), [Symbol(self.outline.names[at]) for at in inputs]
                factors = [
                    layout.number(2),
                    *(Piece(partial(result, name)) for name in names),
                    Piece(applied("cov", *names)),
                ]
                signed.append((1, layout.product(factors)))
            elif len(inputs) == 2:
                signed.append((sign, rest))
            elif symbolic and expression.as_coeff_Mul()[0] in (1, -1) and expression.as_coeff_Mul()[1].is_Symbol:
                signed.append((1, Piece(u_squared(self.outline.names[inputs[0]]), layout.POWER)))
            else:
                signed.append((1, layout.power(rest, layout.number(2))))
        return layout.total(signed or [(1, layout.number(0))]).math
