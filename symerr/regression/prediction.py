"""Using a fit forwards, to predict the left side, and backwards, to calibrate."""

import copy
import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from symerr.algebra.derivatives import at_zero, gradient, is_linear
from symerr.algebra.folding import FoldingBuilder
from symerr.algebra.program import Program
from symerr.arrays import Array, Numbers
from symerr.document.model import Block, Inline, Number, Paragraph, Symbol
from symerr.document.result import Result
from symerr.errors import SymerrError, SymerrWarning, did_you_mean, listed
from symerr.graph.sources import new_source
from symerr.inputs.constructors import as_quantity
from symerr.inputs.notation import is_exact, width_in
from symerr.kernels.operations import interpret
from symerr.kernels.roots import find_roots
from symerr.primitives.elementwise import Operation
from symerr.primitives.weights import own_weights
from symerr.quantities.arguments import as_measurement
from symerr.quantities.operations import apply
from symerr.quantities.quantity import Quantity
from symerr.regression.estimates import Estimates, in_unit_of
from symerr.regression.model import FitModel
from symerr.syntax.nodes import normalised
from symerr.units.unit import PLAIN

NEW_OBSERVATION = "new observation"
_GRID = 400


@dataclass(frozen=True)
class Scope:
    """What a fit remembers of its data in order to predict."""

    constants: Mapping[str, Quantity]
    ranges: Mapping[str, tuple[float, float]]  # of each column


def given_predictors(model: FitModel, given: Mapping[str, Any]) -> dict[str, Quantity]:
    given = {normalised(name): value for name, value in given.items()}
    for name in given.keys() - model.predictors:
        hint = did_you_mean(name, model.predictors) or f"give {listed(model.predictors) or 'nothing'}"
        raise SymerrError(f"the model has no variable {name} on its right side", hint=hint)
    if missing := [name for name in model.predictors if name not in given]:
        raise SymerrError(f"no value was given for {listed(missing)}", hint=f"write predict({missing[0]} = ...)")
    return {name: in_unit_of(value, model.units[name], name) for name, value in given.items()}


def _warn_outside(name: str, value: Numbers, scope: Scope) -> None:
    low, high = scope.ranges[name]
    outside = np.extract((value < low - 1e-12 * abs(low)) | (value > high + 1e-12 * abs(high)), value)
    if outside.size:
        message = f"this extrapolates: {name} = {outside[0]:.6g} is outside the data, {low:.6g} to {high:.6g}"
        warnings.warn(message, SymerrWarning, stacklevel=4)


def mean_response(fit: Estimates, scope: Scope, at: Mapping[str, Quantity]) -> Quantity:
    known = {**scope.constants, **at}
    args = [*fit.params.values(), *(known[name] for name in fit.model.variables)]
    return apply(Quantity, fit.model.right, args)


def _scatter(fit: Estimates, value: Numbers, stated: Any = None, count: int = 1) -> Quantity:
    """The error of new observations, or of their mean. It rests on the same s as the parameters, and shares its dof."""
    unit, shape = fit.model.left.unit.as_difference(), np.shape(value)
    shared: dict[str, Any] = {"name": NEW_OBSERVATION, "unit": unit, "dof": fit.scale_dof, "pool": fit.pool}
    if stated is not None:
        u = width_in(as_quantity(stated), unit, value) * (fit.scale if fit.weighted else 1)  # rescaled as the rows were
        shared |= {} if fit.rescaled and fit.weighted else {"dof": math.inf, "pool": None}
        return Quantity.of(new_source(*as_measurement(np.zeros(shape), u, "u_new"), **shared))
    u = fit.scale
    if fit.weighted:
        weights = own_weights(fit.at_solution.weights)
        if weights is None or weights.ndim > 1 or np.ptp(weights) > 1e-9 * weights[0]:
            hint = "state it, as in predict_new(x = 4, u_new = 0.1) or calibrate([0.71, 0.72] ± 0.01)"
            raise SymerrError("the rows have different uncertainties, so that of a new one is not known", hint=hint)
        u /= float(weights[0])
    return Quantity.of(new_source(np.zeros(shape) if shape else 0.0, u / math.sqrt(count), **shared))


def predict(fit: Estimates, scope: Scope, given: Mapping[str, Any], new: bool = False, u_new: Any = None) -> Quantity:
    at = given_predictors(fit.model, given)
    for name, quantity in at.items():
        _warn_outside(name, quantity.value, scope)
    result = mean_response(fit, scope, at)
    if new:
        result = result + _scatter(fit, result.value, u_new)
    origin = copy.copy(result.origin)
    assert isinstance(origin, Operation)
    origin.name = fit.model.equation.left_text
    if fit.model.is_transformed and not result.shape and response_of(fit.model):
        origin.remarks = in_original_variable(fit, scope, result, 0.95, at).blocks()
    return Quantity.made(result.value, origin, result.arguments)


def response_of(model: FitModel) -> str | None:
    """The one column that only the left side holds."""
    found = [name for name in model.left_names if name in model.columns and name not in model.predictors]
    return found[0] if len(found) == 1 else None


@dataclass(frozen=True, repr=False)
class Untransformed(Result):
    """A prediction and its interval, carried back through the left side. An end that has no image is infinite."""

    name: str
    unit: str
    value: float
    low: float
    high: float
    p: float

    def blocks(self) -> list[Block]:
        if math.isnan(self.value):
            return [Paragraph(["No value of ", Symbol(self.name), " gives this left side."], caution=True)]
        u = min(self.value - self.low, self.high - self.value) / 2
        value, low, high = (
            Number(x, 4, self.unit, u if u < math.inf else None) for x in (self.value, self.low, self.high)
        )
        ends: list[Inline] = [low, " to ", high]
        if not (math.isfinite(self.low) and math.isfinite(self.high)):
            ends = (
                [low, " upwards"] if math.isfinite(self.low) else ["up to ", high] if math.isfinite(self.high) else []
            )
            ends += [" (unbounded)"]
        return [Paragraph(["That is ", Symbol(self.name), " = ", value, f", {100 * self.p:g}% interval ", *ends])]


def untransform(
    fit: Estimates, scope: Scope, left: Numbers, at: Mapping[str, Quantity], guess: float | None = None
) -> Array:
    """The response at which the left side has these values, on the branch where the data lie."""
    model, response = fit.model, response_of(fit.model)
    if response is None or (missing := set(model.left_names) - {response, *scope.constants, *at}):
        cause = f"give {listed(missing)} as well" if response else None
        raise SymerrError("the left side cannot be solved for one column", hint=cause)
    known = {name: each.value for name, each in {**scope.constants, **at}.items()}
    others = [name for name in model.left_names if name != response]
    builder = FoldingBuilder()
    unknown, target, *rest = inputs = builder.inputs(2 + len(others))
    steps = {response: unknown, **dict(zip(others, rest))}
    gap = builder.add("sub", builder.inline(model.left.program, [steps[name] for name in model.left_names])[0], target)
    program = builder.finish(inputs, [gap, *gradient(builder, gap, [unknown])])
    start = float(np.mean(scope.ranges[response])) if guess is None else guess
    return find_roots(lambda *values: interpret(program, values), start, left, *(known[name] for name in others))


def in_original_variable(
    fit: Estimates, scope: Scope, prediction: Quantity, p: float, at: Mapping[str, Quantity]
) -> Untransformed:
    if prediction.shape:
        raise SymerrError("take one prediction at a time")
    value = float(untransform(fit, scope, prediction.value, at))
    ends = []
    for end in prediction.interval(p):
        # A path that turns back has crossed a pole, as 1/R does at zero.
        path = untransform(
            fit, scope, prediction.value + (end - prediction.value) * np.geomspace(1e-3, 1, 30), at, value
        )
        direction = math.copysign(1, path[0] - value)
        ends.append(float(path[-1]) if np.all(direction * np.diff(path) >= 0) else direction * math.inf)
    name = response_of(fit.model) or ""
    return Untransformed(name, str(fit.model.units[name]), value, min(ends), max(ends), p)


def calibrate(fit: Estimates, scope: Scope, readings: Any) -> Quantity:
    model, response = fit.model, response_of(fit.model)
    if len(model.predictors) != 1 or response is None or model.predictors[0] in model.left_names:
        raise SymerrError("calibration needs one column on each side of the model")
    (name,) = model.predictors
    observed = {**scope.constants, response: in_unit_of(readings, model.units[response], response)}
    left = apply(Quantity, model.left, [observed[each] for each in model.left_names])
    if np.isnan(left.value).any():
        raise SymerrError("a new reading is missing, or lies outside the domain of the left side")
    target = left.mean()
    if is_exact(observed[response]):
        target = target + _scatter(fit, target.value, count=np.size(left.value))
    args = [*fit.params.values(), *(scope.constants[each] for each in model.variables if each != name), target]
    program = _inverse(model, [float(arg.value) for arg in args], scope.ranges[name])
    names = [*model.parameters, *(each for each in model.variables if each != name), model.equation.left_text]
    result = apply(Quantity, Operation(program, [PLAIN] * len(args), name, names), args)
    _warn_outside(name, result.value, scope)
    return result


def _inverse(model: FitModel, values: list[float], span: tuple[float, float]) -> Program:
    """x from the parameters, the constants and the left side: directly for a straight line, else as a root."""
    position = len(model.parameters) + model.variables.index(model.predictors[0])
    builder = FoldingBuilder()
    x, *known, target = everything = builder.inputs(len(values) + 1)
    (right,) = builder.inline(model.right.program, [*known[:position], x, *known[position:]])
    equation = builder.finish(everything, [builder.add("sub", right, target)])
    if is_linear(equation, [0]):
        found = builder.add(
            "div", builder.add("sub", target, at_zero(builder, right, [x])), *gradient(builder, right, [x])
        )
    else:
        grid = np.linspace(*span, _GRID)
        (gaps,) = interpret(equation, [grid, *values])
        crossings = grid[1:][np.diff(np.sign(gaps)) != 0]
        if crossings.size > 1 and np.ptp(crossings) > 2 * np.ptp(grid) / _GRID:
            places = listed(f"{each:.3g}" for each in crossings)
            raise SymerrError(f"the curve passes this reading more than once, near {model.predictors[0]} = {places}")
        found = builder.add("root", builder.const(grid[np.nanargmin(np.abs(gaps))]), *known, target, data=equation)
    unit = model.units[model.predictors[0]]
    return builder.finish(everything[1:], [builder.add("unit", found, data=unit) if unit else found])
