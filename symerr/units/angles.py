"""Whether a plain number is an angle in radians, as asin(x) and pi/2 are, or is bare, as 90 is."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from symerr.algebra.program import Program, Step
from symerr.arrays import Numbers
from symerr.errors import Span, SymerrError
from symerr.units.unit import Unit, parse_unit

_GIVE_RADIANS = ("asin", "acos", "atan", "atan2", "radians")
_LARGEST_MULTIPLE = 50  # of an angle in radians; 57.3 times one is a number of degrees
_LARGEST_ANGLE = 1000  # in radians; a far larger number has too few decimals to be told from a multiple of π


class Plain(NamedTuple):
    """What is known of a plain number from how it was computed."""

    radians: float = 0  # the power of π and of inverse trigonometric functions in it
    factor: float = 1.0  # the constants that multiply it
    is_ratio: bool = False  # of quantities with dimensions, as an arc over its radius is
    is_zero: bool = False

    @property
    def is_radians(self) -> bool:
        return self.radians == 1 and abs(self.factor) < _LARGEST_MULTIPLE

    @property
    def is_bare(self) -> bool:
        return not (self.radians or self.is_ratio)

    @property
    def adds_to_degrees(self) -> bool:
        return self.is_zero or self.is_radians or (self.is_ratio and abs(self.factor) < _LARGEST_MULTIPLE)


BARE, RADIANS, RATIO = Plain(), Plain(radians=1), Plain(is_ratio=True)


class Meeting(NamedTuple):
    """A step of a program that is plain, and is added to or compared with an angle in `unit`."""

    step: int
    unit: Unit
    span: Span | None


def is_unlike_radians(unit: Unit) -> bool:
    return unit.is_angle and unit.scale != 1


def of_numbers(numbers: Numbers) -> Plain:
    """Exact numbers. A multiple of π to its last digit, as Python's pi/6 and radians(30) are, is in radians."""
    size = abs(numbers) if isinstance(numbers, float) else float(np.max(np.abs(numbers), initial=0))
    if not size:
        return Plain(is_zero=True)
    if size < _LARGEST_ANGLE:
        hundredths = np.multiply(numbers, 18000 / math.pi)  # of a degree
        if np.all(abs(hundredths - np.rint(hundredths)) <= 1e-15 * abs(hundredths)):
            return RADIANS
    return Plain(factor=numbers) if isinstance(numbers, float) else BARE


def of_unit(unit: Unit) -> Plain:
    return RATIO if unit.dimension else BARE


def of_either(parts: Sequence[Plain]) -> Plain:
    """Of a sum, or of a choice among these."""
    parts = [part for part in parts if not part.is_zero] or parts
    if len(set(parts)) == 1:
        return parts[0]
    telling = [part for part in parts if not part.is_bare]
    return max(telling, key=lambda part: (not part.adds_to_degrees, part.is_radians), default=BARE)


def traced(program: Program, inputs: Sequence[Plain]) -> list[Plain]:
    """Of every step."""
    return program.run(inputs, _of_step)


def _of_step(step: Step, args: list[Plain]) -> Plain:
    match step.op:
        case "const":
            return of_numbers(step.data)
        case op if op == "pi" or op in _GIVE_RADIANS:
            return RADIANS
        case "mul" | "div":
            left, right = args
            sign, factor = (1, right.factor) if step.op == "mul" else (-1, 1 / (right.factor or math.inf))
            return Plain(left.radians + sign * right.radians, left.factor * factor, left.is_ratio or right.is_ratio)
        case "add" | "sub" | "min" | "max" | "hypot" | "neg" | "abs":
            return of_either(args)
        case "if":
            return of_either(args[1:])
        case "unit":
            return of_unit(parse_unit(step.data))
        case "convert":
            return RATIO
        case "pow" | "sqrt" | "root" | "calculus":
            return BARE if all(arg.is_bare for arg in args) else RATIO
    return BARE


def refuse_bare(program: Program, meetings: Sequence[object], inputs: Sequence[Plain]) -> None:
    found = traced(program, inputs)
    for step, unit, span in [each for each in meetings if isinstance(each, Meeting)]:
        if not found[step].adds_to_degrees:
            raise two_readings(span.excerpt if span else None, unit, span)


def two_readings(text: str | None, unit: Unit, span: Span | None = None) -> SymerrError:
    name = str(unit).replace("°", "deg")
    if text is None:
        hint = f'give it its unit, as in se.measured(90, unit="{name}") or se.measured(1.57, unit="rad")'
    else:
        term = text if text.replace(".", "").isalnum() else f"({text})"
        hint = f"write {term} [{name}] or {term} [rad]"
    return SymerrError(f"beside an angle in {name}, {text or 'a plain number'} could be in {name} or rad", span, hint)
