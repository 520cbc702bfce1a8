"""A number that writes down what is done to it, and so turns a function from Python into a program."""

import math
from collections.abc import Callable, Mapping
from numbers import Real

import numpy as np

from symerr.algebra.functions import CONDITIONS, FUNCTIONS
from symerr.algebra.program import Builder

MOST_OPERATIONS = 10_000


class Undecided(Exception):
    """The function asks whether a condition holds, so it must be run once for each answer."""

    def __init__(self, condition: int) -> None:
        self.condition = condition


def step_of(builder: Builder, number: object) -> int:
    if isinstance(number, Traced):
        return number.step
    if isinstance(number, Real | np.bool_) and math.isfinite(number):
        return builder.const(float(number))
    raise TypeError("a program holds only finite real numbers")


def _operator(op: str, reflected: bool = False) -> Callable[["Traced", object], "Traced"]:
    def method(self: "Traced", other: object) -> "Traced":
        if isinstance(other, np.ndarray):  # which then applies the operator to each of its cells
            return NotImplemented  # type: ignore[no-any-return]
        return self.applied(op, other, self) if reflected else self.applied(op, self, other)

    return method


class Traced:
    """It cannot become a float, a key or an index, so nothing can depend on its value unseen."""

    __slots__ = ("_builder", "_decided", "step")

    def __init__(self, builder: Builder, decided: Mapping[int, bool], step: int) -> None:
        self._builder, self._decided, self.step = builder, decided, step

    def applied(self, op: str, *operands: object) -> "Traced":
        builder = self._builder
        args = [step_of(builder, operand) for operand in operands]
        are_conditions = all(builder.steps[arg].op in CONDITIONS for arg in args)
        # Python adds two conditions where NumPy takes their "or", and & of whole numbers goes bit by bit.
        is_ambiguous = are_conditions if op == "add" else op in ("and", "or") and not are_conditions
        if is_ambiguous or len(args) != FUNCTIONS[op].arity or len(builder.steps) > MOST_OPERATIONS:
            raise TypeError(f"this {op} cannot be written down")
        return Traced(builder, self._decided, builder.add(op, *args))

    def __bool__(self) -> bool:
        if self.step not in self._decided:
            raise Undecided(self.step)
        return self._decided[self.step]

    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", reflected=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", reflected=True)
    __pow__, __rpow__ = _operator("pow"), _operator("pow", reflected=True)
    __lt__, __le__, __gt__, __ge__ = _operator("lt"), _operator("le"), _operator("gt"), _operator("ge")
    __eq__, __ne__ = _operator("eq"), _operator("ne")  # type: ignore[assignment]
    __and__, __or__ = _operator("and"), _operator("or")

    def __floordiv__(self, other: object) -> "Traced":
        return self.applied("floor", self / other)

    def __mod__(self, other: object) -> "Traced":
        return self - self // other * other

    def __neg__(self) -> "Traced":
        return self.applied("neg", self)

    def __abs__(self) -> "Traced":
        return self.applied("abs", self)
