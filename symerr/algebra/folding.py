"""A builder that saves work without changing a result or hiding a domain error."""

import math
import sys
from typing import Any

from symerr.algebra.branches import Branches
from symerr.algebra.functions import BRANCHING, CAN_UNDERFLOW, FUNCTIONS, no_value
from symerr.algebra.program import Builder, Program, Step

_LARGEST_UNROLLED_POWER = 16


class FoldingBuilder(Builder):
    """Folds constants in float64, moves signs outwards, and turns small powers into products.

    With `strict`, a constant that has no finite value is an error; otherwise it is left for run time.
    """

    def __init__(self, strict: bool = False) -> None:
        super().__init__()
        self._strict = strict
        self._branches: Branches | None = None

    def add(self, op: str, *args: int, data: Any = None) -> int:
        if op == "pi":
            return self.const(math.pi)
        if op == "host" and data.formula:
            return self._leniently(data.formula, args)
        if op in BRANCHING:
            self._branches = self._branches or Branches(self)
            return self._branches.lowered(op, *args)
        if op in FUNCTIONS:
            constants = [self.constant(arg) for arg in args]
            simpler = self._simplify(op, args, constants) if None in constants else self._fold(op, constants)
            if simpler is not None:
                return simpler
            if op in ("add", "mul") and args[0] > args[1]:
                args = args[::-1]
        return self.push(Step(op, args, data))

    def _leniently(self, formula: Program, args: tuple[int, ...]) -> int:
        """It may have branches of its own, with constants that have no value."""
        strict, self._strict = self._strict, False
        (result,) = self.inline(formula, args)
        self._strict = strict
        return result

    def _fold(self, op: str, constants: list[Any]) -> int | None:
        try:
            value = FUNCTIONS[op].scalar(*constants)
        except (ArithmeticError, ValueError):
            value = math.nan
        if abs(value) < sys.float_info.min and op in CAN_UNDERFLOW and all(constants):
            return None  # at run time, a wide exponent can still hold it
        if math.isfinite(value):
            return self.const(value)
        if self._strict:
            raise no_value(op, constants, self.span)
        return None

    def _negated(self, index: int) -> int | None:
        step = self.steps[index]
        return step.args[0] if step.op == "neg" else None

    def _simplify(self, op: str, args: tuple[int, ...], constants: list[float | None]) -> int | None:
        if op == "neg":
            return self._negated(args[0])
        if op == "pow" and constants[1] is not None:
            return self._power(args[0], constants[1])
        if op == "sub" and constants[1] == 0:
            return args[0]
        if op in ("add", "sub") and (positive := self._negated(args[1])) is not None:
            return self.add("sub" if op == "add" else "add", args[0], positive)
        if op == "add" and (positive := self._negated(args[0])) is not None:
            return self.add("sub", args[1], positive)
        if op == "sub" and self._negated(args[0]) == args[1]:  # as in the slope of 1/x**2
            return self.add("neg", self.add("add", args[1], args[1]))
        if op == "mul" and args[0] == args[1] and (positive := self._negated(args[0])) is not None:
            return self.add("mul", positive, positive)
        if op in ("mul", "div"):
            for side, other in ((1, 0), (0, 1)):
                if constants[side] in (1, -1) and (side == 1 or op == "mul"):
                    return args[other] if constants[side] == 1 else self.add("neg", args[other])
                if (positive := self._negated(args[side])) is not None:
                    return self.add("neg", self.add(op, *args[:side], positive, *args[side + 1 :]))
        return None

    def _power(self, base: int, exponent: float) -> int | None:
        if exponent == 0 or abs(exponent) > _LARGEST_UNROLLED_POWER or not (2 * exponent).is_integer():
            return None
        if exponent < 0:
            return self.add("div", self.const(1), self.add("pow", base, self.const(-exponent)))
        if exponent in (0.5, 1):
            return base if exponent == 1 else self.add("sqrt", base)
        if not exponent.is_integer():
            return None  # x*sqrt(x) would have a derivative of NaN at zero
        half = self.add("pow", base, self.const(exponent // 2))
        square = self.add("mul", half, half)
        return self.add("mul", square, base) if exponent % 2 else square


def has_branches(program: Program) -> bool:
    """If so, a constant with no value may lie in a branch that is not taken."""
    return any(step.op in BRANCHING for step in program.steps)


def folded(program: Program) -> Program:
    """The program as it is run. A constant with no finite value, such as 9**9**9, is refused here."""
    builder = FoldingBuilder(strict=not has_branches(program))
    inputs = builder.inputs(program.arity)
    return builder.finish(inputs, builder.inline(program, inputs))
