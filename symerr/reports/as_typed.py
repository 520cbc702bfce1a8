"""A program laid out as its author typed it: the same order, and the same constants."""

from collections.abc import Callable, Mapping, Sequence

from symerr.algebra.constructs import CALCULUS
from symerr.algebra.program import Program
from symerr.document.math import Fraction, Glyph, Math, Symbol, row
from symerr.reports import constructs, layout
from symerr.reports.layout import Piece
from symerr.units.unit import parse_unit

MOST_NODES, MOST_DEPTH = 400, 40


def is_printable(program: Program) -> bool:
    """Whether its definitions, written out, are small enough to read."""
    sizes: list[tuple[int, int]] = []
    total = 0
    for index, (op, args, data) in enumerate(program.steps):
        size = 1 + sum(sizes[arg][0] for arg in args) + (len(data.steps) ** 2 if op == "root" else 0)
        if op == CALCULUS:
            if not is_printable(data.program):
                return False
            size += len(data.program.steps)
        depth = max(
            [sizes[arg][1] + (at > 0 or op not in ("add", "sub", "mul")) for at, arg in enumerate(args)], default=0
        )
        if size > MOST_NODES or depth > MOST_DEPTH:
            return False
        is_named = index in program.labels or index in program.outputs
        total += size * is_named
        sizes.append((1, 0) if is_named else (size, depth))
    return total <= MOST_NODES


class AsTyped:
    """`known` is how the inputs and any named steps appear."""

    def __init__(self, program: Program, known: Mapping[int, Piece], crosses: bool = False) -> None:
        self._steps, self._known, self._crosses = program.steps, known, crosses
        self._last = program.outputs[0]

    def definition(self, index: int) -> tuple[Math | None, Math]:
        """The right side of a named step; for a root, both sides of its equation."""
        op, args, equation = self._steps[index]
        if op == "convert" and equation is not None and parse_unit(equation).is_temperature and index != self._last:
            return None, layout.on_the_scale(self.of(args[0]), str(parse_unit(equation))).math
        if op != "root":
            return None, self.written_out(index).math
        inner = AsTyped(equation, dict(enumerate([self._known[index], *map(self.of, args[1:])])), self._crosses)
        op, sides, _ = equation.steps[equation.outputs[0]]
        if op != "sub":
            return inner.of(equation.outputs[0]).math, layout.number(0).math
        return inner.of(sides[0]).math, inner.of(sides[1]).math

    def equations(self, index: int) -> list[tuple[Math, Math]]:
        """Of the system or the differential equations that a step solves, and of any within it."""
        op, args, data = self._steps[index]
        if op not in ("root", CALCULUS):
            return []
        given = list(map(self.of, args))
        if op == "root":
            program, inputs, own = data, [self.of(index), *given[1:]], []
        else:
            program, inputs = data.program, [*map(constructs.variable, data.variables), *given[data.own :]]
            own = constructs.equations(data, given, typeset)
        inner = AsTyped(program, dict(enumerate(inputs)))
        return [line for at in range(len(program.steps)) for line in inner.equations(at)] + own

    def of(self, index: int) -> Piece:
        return self._known[index] if index in self._known else self.written_out(index)

    def written_out(self, index: int) -> Piece:
        op, args, data = self._steps[index]
        match op:
            case "const":
                return layout.number(data)
            case "pi":
                return layout.PI
            case "j":
                return layout.J
            case "convert":
                return self.of(args[0])
            case "unit":
                return self._with_unit(args[0], str(parse_unit(data)))
            case "calculus":
                return constructs.value(data, list(map(self.of, args)), typeset)
            case "neg":
                return layout.negated(self.of(args[0]))
            case "pow":
                return layout.power(*map(self.of, args))
            case "add" | "sub":
                return layout.total([(sign, self.of(arg)) for sign, arg in self._chain(index, "add", "sub")])
            case "mul" | "div":
                return self._product(index)
        return layout.function(data.name if op == "host" else op, list(map(self.of, args)))

    def _with_unit(self, operand: int, unit: str) -> Piece:
        """Only a number, perhaps with a sign, takes a unit in an outline."""
        op, args, data = self._steps[operand]
        return layout.negated(self._with_unit(args[0], unit)) if op == "neg" else layout.number(data, None, unit)

    def _chain(self, index: int, direct: str, inverse: str) -> list[tuple[int, int]]:
        """The operands of a run such as a + b - c, each with 1 or -1."""
        found: list[tuple[int, int]] = []
        while self._steps[index].op in (direct, inverse) and not (found and index in self._known):
            op, (index, right), _ = self._steps[index]
            found.append((1 if op == direct else -1, right))
        return [(1, index), *reversed(found)]

    def _product(self, index: int) -> Piece:
        """A sign in front stays in front."""
        chain = self._chain(index, "mul", "div")
        first = chain[0][1]
        if negative := self._steps[first].op == "neg" and first not in self._known:
            chain[0] = 1, self._steps[first].args[0]
        whole = layout.fractions([(sign, self.of(operand)) for sign, operand in chain], self._crosses)
        return layout.negated(whole) if negative else whole


def typeset(program: Program, inputs: Sequence[Piece]) -> Callable[[int], Piece]:
    return AsTyped(program, dict(enumerate(inputs))).of


def named(name: str) -> Piece:
    return Piece(Symbol(name))


def partial(of: Math, by: Math) -> Math:
    sign = Glyph("∂", "sign")
    return Fraction(row(sign, of), row(sign, by))
