"""The numbers of a derivation. They come from the engine, and are shown with enough digits to give its result."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import sympy as sp

from symerr.algebra.program import Step
from symerr.document.math import Math
from symerr.document.rounding import TYPED_DIGITS, is_typed
from symerr.graph.node import unit_of
from symerr.kernels.careful import careful_components, careful_outputs
from symerr.propagation.covariance import correlation
from symerr.quantities.quantity import Quantity
from symerr.reports import layout
from symerr.reports.layout import Piece
from symerr.reports.outline import Outline
from symerr.reports.variance import Term, Variance, spread_symbol
from symerr.units.dimensions import exponent_inputs, resolve
from symerr.units.unit import Unit, conversion, parse_unit

_AGREEMENT = 2e-4  # of a variance worked from the printed numbers with the true one


class Values:
    """Every step's value and unit, and each uncertain input's signed contribution to u."""

    def __init__(self, outline: Outline) -> None:
        inputs, program = outline.inputs, outline.program
        assert outline.result is not None
        self.result = outline.result
        plain = replace(program, steps=tuple(_without_empty_conversion(step, inputs) for step in program.steps))
        units, values = list(map(unit_of, inputs)), np.array([[each.value] for each in inputs]).reshape(-1, 1)
        exact = {at: float(inputs[at].value) for at in exponent_inputs(plain) if at not in outline.uncertain}
        everything, self.units, _ = resolve(replace(plain, outputs=tuple(range(len(plain.steps)))), units, exact)
        self.values = [float(np.ravel(each)[0]) for each in careful_outputs(everything, values)]
        scaled = [arg for step in plain.steps if step.op in ("mul", "div", "pow", "root") for arg in step.args]
        self._multiplies_readings = any(self.units[arg].offset for arg in scaled)
        # These are only ever taken in another unit, which then has no symbol of its own.
        self._converted = {
            step.args[0]
            for at, step in enumerate(plain.steps)
            if step.op == "convert" and at not in program.labels and not self.units[at].offset
        }
        self.us = {at: float(inputs[at].u) for at in outline.uncertain}
        us = np.array([self.us.get(at, 0.0) for at in range(len(inputs))]).reshape(-1, 1)
        components = careful_components(resolve(plain, units, exact).program, values, us)[:, 0]
        # Without its other branch, an `if` may come out in another unit than the result has.
        to_result = self.units[program.outputs[0]].scale / unit_of(self.result).scale
        self.contributions = {at: float(components[at]) * to_result for at in self.us}
        matrix = correlation(*[inputs[at] for at in self.us]) if self.us else np.empty((0, 0))
        positions = list(self.us)
        linked = np.argwhere(np.abs(np.triu(matrix, 1)) > 1e-12)
        self.correlations = {(positions[i], positions[j]): float(matrix[i, j]) for i, j in linked}

    def share(self, inputs: Sequence[int], scale: float) -> float:
        """One term of the variance, over scale²."""
        parts = [self.contributions[at] / scale for at in inputs]
        return (
            parts[0] * parts[0]
            if len(parts) == 1
            else 2 * parts[0] * parts[1] * self.correlations[inputs[0], inputs[1]]
        )

    def value(self, step: int) -> tuple[float, Unit]:
        """As it goes into a derivative: a temperature in kelvin, unless the formula counts from 0 °C."""
        unit = self.units[step]
        if not unit.offset or (self._multiplies_readings and step not in self._converted):
            return self.values[step], unit
        scale, shift = conversion(unit, parse_unit("K"))
        return self.values[step] * scale + shift, parse_unit("K")

    def spread(self, inputs: Sequence[int]) -> tuple[float, Unit]:
        """A u or a covariance as it goes into the formula: an angle's in radians, and a temperature's in kelvin."""
        size, whole = self.correlations[inputs[0], inputs[1]] if len(inputs) == 2 else 1.0, Unit()
        for at in inputs:
            unit = self.units[at]
            shown = parse_unit("rad") if _is_angle(unit) else in_kelvins(unit)
            size, whole = size * self.us[at] * unit.scale / shown.scale, whole * shown
        return size, whole


def in_kelvins(unit: Unit) -> Unit:
    """The unit in which a spread is worked: K for any scale of temperature."""
    return parse_unit("K") if Unit(unit.factors).offset else unit


def working_unit(result: Quantity) -> tuple[float, Unit]:
    """That of a result's u, and its size in the result's own unit."""
    own = unit_of(result).as_difference()
    return in_kelvins(own).scale / own.scale, in_kelvins(own)


def _is_angle(unit: Unit) -> bool:
    return not unit.dimension and sum(base.angular * power for base, power in unit.factors) == 1


def _without_empty_conversion(step: Step, inputs: Sequence[Quantity]) -> Step:
    return step._replace(data=unit_of(inputs[step.args[0]])) if step.op == "convert" and step.data is None else step


def digits_for(value: float, least: int) -> int:
    return max(least, TYPED_DIGITS) if is_typed(value) else least


def rounded(value: float, digits: int | None) -> float:
    return float(f"{value:.{digits or 15}g}")


def enough_digits(worked: Callable[[int], float], least: int = 3) -> int:
    """The fewest digits at which a figure worked from rounded numbers is right."""
    right = worked(15)
    return next((digits for digits in range(least, 15) if abs(worked(digits) - right) <= _AGREEMENT * abs(right)), 15)


def substituted(variance: Variance, numbers: Values, terms: Sequence[Term]) -> Math:
    """The formula with its numbers and units put in."""
    steps = {at: numbers.value(at) for at, symbol in variance.slopes.symbols.items() if symbol.is_Symbol}
    outside_functions = sp.Add(*(term.expression for term in terms)).replace(
        lambda e: e.is_Function, lambda e: sp.Dummy()
    )
    for at, (value, unit) in steps.items():  # an angle goes into sin or cos as it is, and anywhere else in radians
        if _is_angle(unit) and outside_functions.has(variance.slopes.symbols[at]):
            steps[at] = value * unit.scale, parse_unit("rad")
    spreads = {spread_symbol(inputs): numbers.spread(inputs) for inputs, _ in terms}
    given = {variance.slopes.symbols[at]: pair for at, pair in steps.items()} | spreads

    def worked(digits: int) -> float:
        at = {symbol: sp.Float(rounded(x, digits_for(x, digits)) * unit.scale) for symbol, (x, unit) in given.items()}
        found = [term.expression.xreplace(at).evalf() ** (3 - len(term.inputs)) for term in terms]
        total = sp.Add(*found)
        return float(total) if total.is_Float else math.nan

    digits = enough_digits(worked, 4)

    def shown(value: float, unit: Unit) -> Piece:
        return layout.number(value, digits_for(value, digits), str(unit))

    known = {at: shown(*steps[at]) for at in steps if at in variance.names() or numbers.units[at].offset}
    printer = variance.printer(known, {symbol: shown(*pair) for symbol, pair in spreads.items()}, crosses=True)
    return variance.laid_out(printer, terms, symbolic=False)


def with_coefficients(numbers: Values, terms: Sequence[Term], is_relative: bool) -> Math:
    """For a formula too wide to take its numbers: each derivative is worked out first."""
    scale, unit = (float(numbers.result.value), Unit()) if is_relative else working_unit(numbers.result)
    spreads = {inputs: numbers.spread(inputs) for inputs, _ in terms}
    slopes = {at: numbers.contributions[at] / scale / spreads[at,][0] for at, *more in spreads if not more}

    def worked(digits: int) -> float:
        factors = ([spread, *(slopes[at] for at in inputs)] for inputs, (spread, _) in spreads.items())
        products = [math.prod(rounded(x, digits_for(x, digits)) for x in each) for each in factors]
        return math.fsum(x * x if len(inputs) == 1 else 2 * x for inputs, x in zip(spreads, products))

    digits, laid_out = enough_digits(worked, 4), []
    for inputs, (spread, own) in spreads.items():
        factors = [(slopes[at], unit / spreads[at,][1].as_difference()) for at in inputs] + [(spread, own)]
        shown = [layout.number(x, digits_for(x, digits), str(each)) for x, each in factors]
        product = layout.product(shown if len(inputs) == 1 else [layout.number(2), *shown], crosses=True)
        laid_out.append((1, layout.power(product, layout.number(2)) if len(inputs) == 1 else product))
    return layout.total(laid_out).math
