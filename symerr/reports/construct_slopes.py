"""How the derivatives of an integral, a system or a differential equation are found, for a derivation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy as sp

from symerr.algebra.constructs import CALCULUS, Construct, Differential, Integral, System
from symerr.algebra.symbolic import Symbolic
from symerr.document.math import Fenced, Glyph, Math, Script, applied, row
from symerr.document.model import Block, said
from symerr.document.widths import broken, equation
from symerr.reports import constructs, layout
from symerr.reports.as_typed import AsTyped, partial, typeset
from symerr.reports.layout import Piece
from symerr.reports.slopes import tidied
from symerr.reports.variance import Variance

_EQUALS = Glyph("=", "operator")
_INTRODUCTIONS = {
    "integral": "The integral is differentiated under its sign and at its limits:",
    "system": "Differentiating the equations gives linear ones for the derivatives of the unknowns:",
    "differential": "Differentiating the equations gives the sensitivity equations, which are integrated with them:",
}


def construct_slopes(variance: Variance) -> Iterator[Block]:
    lines: dict[str, list[tuple[Math, Math]]] = {}
    for index, leaf in variance.slopes.implicit:
        construct = variance.outline.program.steps[index].data
        if isinstance(construct, Integral | System | Differential):
            own = lines.setdefault(construct.kind, [])
            own += [line for line in _Rule(variance, index, leaf).lines() if line not in own]
    for kind, own in lines.items():
        yield said(_INTRODUCTIONS[kind])
        yield equation(*(broken(*line) for line in own))


class _Rule:
    """For one step, by one of the names that it reads."""

    def __init__(self, variance: Variance, index: int, leaf: int) -> None:
        program, names = variance.outline.program, variance.names()
        self._construct: Construct = program.steps[index].data
        self._by, self._symbol = names[leaf].math, variance.slopes.symbols[leaf]
        self._left = partial(names[index].math, self._by)
        self._args = variance.slopes.arguments[index]
        self._typed = list(map(AsTyped(program, names).of, program.steps[index].args))
        variables = list(map(constructs.variable, self._construct.variables))
        self._variables = [sp.Symbol(f"v{at}", real=True) for at in range(len(variables))]
        self._changes = [sp.Symbol(f"w{at}", real=True) for at in range(len(variables))]
        changes = [Piece(partial(each.math, self._by), layout.PRODUCT) for each in variables]
        known = dict(zip([*self._variables, *self._changes], [*variables, *changes]))
        self._printer = variance.printer(names, known)
        self._is_nested = any(step.op in (CALCULUS, "root") for step in self._construct.program.steps)

    def lines(self) -> list[tuple[Math, Math]]:
        construct = self._construct
        if isinstance(construct, Integral):
            return [(self._left, layout.total(self._of_integral(construct) or [(1, layout.number(0))]).math)]
        is_differential = isinstance(construct, Differential)
        changes = [sp.S.Zero, *self._changes[1:]] if is_differential else self._changes
        sides = constructs.sides(construct.program)
        lines = [(self._change(left, changes).math, self._change(right, changes).math) for left, right in sides]
        return self._of_differential(construct, lines) if isinstance(construct, Differential) else lines

    def _moved(self, position: int) -> sp.Expr:
        return self._args[position].diff(self._symbol)

    def _change(self, step: int, changes: Sequence[sp.Expr]) -> Piece:
        construct = self._construct
        if self._is_nested:
            return constructs.derivative(constructs.steps_of(construct, self._typed, typeset)(step), self._by)
        inputs = [*self._variables, *self._args[construct.own :]]
        slopes = Symbolic(replace(construct.program, outputs=(step,)), inputs).partials
        moves = [*changes, *map(self._moved, range(construct.own, construct.arity))]
        return self._printer.of(sp.Add(*(tidied(slope) * move for slope, move in zip(slopes, moves))))

    def _times(self, factor: sp.Expr, term: Piece) -> tuple[int, Piece]:
        sign, size = self._printer.signed(factor)
        return sign, term if factor in (1, -1) else layout.product([size, term])

    def _of_integral(self, construct: Integral) -> list[tuple[int, Piece]]:
        terms, (output,) = [], construct.program.outputs
        if any(self._moved(position) != 0 for position in range(2, construct.arity)):
            terms.append((1, constructs.integral(construct, self._change(output, [sp.S.Zero]), self._typed)))
        for position, sign in ((1, 1), (0, -1)):
            if (moved := self._moved(position)) != 0:
                height = typeset(construct.program, [self._typed[position], *self._typed[2:]])(output)
                terms.append(self._times(sign * moved, height))
        return terms

    def _of_differential(self, construct: Differential, lines: list[tuple[Math, Math]]) -> list[tuple[Math, Math]]:
        def at(name: str, position: int) -> Piece:
            place = row(constructs.variable(construct.variables[0]).math, _EQUALS, self._typed[position].math)
            return Piece(Script(Fenced(partial(constructs.variable(name).math, self._by)), place))

        def drift(name: str, position: int, sign: int) -> list[tuple[int, Piece]]:
            rate = Piece(applied(constructs.variable(f"{name}'").math, self._typed[position].math), layout.POWER)
            return [] if self._moved(position) == 0 else [self._times(sign * self._moved(position), rate)]

        if all(self._moved(position) == 0 for position in range(1, construct.arity)):
            return [(self._left, layout.total(drift(construct.name, 0, 1) or [(1, layout.number(0))]).math)]
        for position, name in enumerate(construct.states, 2):
            start = [(1, self._printer.of(self._moved(position))), *drift(name, 1, -1)]
            lines.append((at(name, 1).math, layout.total(start).math))
        return [*lines, (self._left, layout.total([(1, at(construct.name, 0)), *drift(construct.name, 0, 1)]).math)]
