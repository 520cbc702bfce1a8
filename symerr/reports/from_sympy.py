"""SymPy expressions laid out in the order in which the author first wrote their symbols."""

import math
from collections.abc import Mapping

import sympy as sp

from symerr.algebra.functions import NAME_OF_SYMPYS
from symerr.reports import layout
from symerr.reports.layout import Piece

_RELATIONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}


class FromSympy:
    """`known` is how each symbol appears, in the order that they are to keep."""

    def __init__(self, known: Mapping[sp.Expr, Piece], crosses: bool = False) -> None:
        self._known, self._crosses = known, crosses
        self._rank = {symbol: rank for rank, symbol in enumerate(known)}

    def _ranks(self, expression: sp.Expr) -> list[float]:
        return sorted(self._rank[symbol] for symbol in expression.free_symbols) or [-math.inf]

    def of(self, expression: sp.Expr) -> Piece:
        if expression in self._known:
            return self._known[expression]
        if expression is sp.pi:
            return layout.PI
        if expression.is_Add:
            return layout.total(self._terms(expression))
        if expression.is_Integer or expression.is_Float:
            return layout.number(float(expression))
        if expression.is_Pow and not expression.exp.could_extract_minus_sign():
            if expression.exp == sp.S.Half:
                return layout.function("sqrt", [self.of(expression.base)])
            return layout.power(self.of(expression.base), self.of(expression.exp))
        if expression.is_Mul or expression.is_Pow or expression.is_Rational:
            return layout.total([self.signed(expression)])
        if expression is sp.E:
            return layout.function("exp", [layout.ONE])
        name = expression.func.__name__
        if name == "Piecewise":
            (chosen, condition), *rest = expression.args
            return layout.function("if", [self.of(condition), self.of(chosen), self.of(sp.Piecewise(*rest))])
        if expression.is_Relational:
            return layout.function(_RELATIONS[expression.rel_op], [self.of(side) for side in expression.args])
        if name == "ITE":
            return self.of(expression.to_nnf())
        if name in ("And", "Or", "Not"):
            return layout.function(name.lower(), [self.of(each) for each in expression.args])
        if name == "Heaviside":
            return layout.function("H", [self.of(expression.args[0])])
        if name == "polygamma" and expression.args[0] == 0:
            return layout.function("ψ", [self.of(expression.args[1])])
        return layout.function(NAME_OF_SYMPYS.get(name, name), [self.of(each) for each in expression.args])

    def _terms(self, expression: sp.Expr) -> list[tuple[int, Piece]]:
        """A number comes last, unless it can spare the sum a leading minus, as in 1 - x."""
        ordered = sorted(expression.args, key=lambda term: (term.is_number and term != 1, self._ranks(term)))
        terms = list(map(self.signed, ordered))
        first = next((at for at, (sign, _) in enumerate(terms) if sign > 0), 0)
        return [terms[first], *terms[:first], *terms[first + 1 :]]

    def signed(self, expression: sp.Expr) -> tuple[int, Piece]:
        """A term's sign, and the rest of it."""
        coefficient, rest = expression.as_coeff_Mul()
        sign, size = (-1 if coefficient < 0 else 1), abs(coefficient)
        factors = [] if rest == 1 else list(sp.Mul.make_args(rest))
        for at, factor in enumerate(factors):  # -(a - b) is b - a
            if sign < 0 and factor.is_Add and any(term.could_extract_minus_sign() for term in factor.args):
                sign, factors[at] = 1, -factor
        above: list[Piece] = []
        below: list[Piece] = []
        for factor in sorted(factors, key=self._place):
            divides = factor.is_Pow and factor.exp.could_extract_minus_sign()
            (below if divides else above).append(self.of(sp.Pow(factor.base, -factor.exp) if divides else factor))
        top, bottom = ([] if part == 1 else [layout.number(float(part))] for part in size.as_numer_denom())
        if bottom and below and (top or any(symbol.name[0] in "uc" for symbol in rest.free_symbols)):
            parts = [layout.quotient(top, bottom), layout.quotient(above, below, self._crosses)]
            return sign, layout.product(parts, self._crosses)
        return sign, layout.quotient([*top, *above], [*bottom, *below], self._crosses)

    def _place(self, factor: sp.Expr) -> tuple[int, list[float]]:
        """Letters come before functions and brackets, and an uncertainty comes last."""
        base = factor.base if factor.is_Pow and factor.exp != sp.S.Half else factor
        is_uncertainty = base.is_Symbol and base.name[0] in "uc"
        return 2 if is_uncertainty else int(not base.is_Atom), self._ranks(factor)
