"""Using a fit to predict its left side."""

import copy
import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from symerr.algebra.derivatives import gradient
from symerr.algebra.folding import FoldingBuilder
from symerr.arrays import Array, Numbers
from symerr.document.model import Block, Inline, Number, Paragraph, Symbol, Words
from symerr.document.result import Result
from symerr.errors import SymerrError, SymerrWarning, did_you_mean, listed
from symerr.graph.sources import new_source
from symerr.inputs.given import as_quantity
from symerr.inputs.notation import is_exact, width_in
from symerr.kernels.operations import interpret
from symerr.kernels.roots import find_roots
from symerr.primitives.elementwise import Operation
from symerr.primitives.weights import row_weights
from symerr.quantities.arguments import as_measurement
from symerr.quantities.operations import apply, take
from symerr.quantities.quantity import Quantity
from symerr.regression.estimation.noise import noise_in, own_us
from symerr.regression.model.data import beside_zero
from symerr.regression.model.fit_model import FitModel
from symerr.regression.results.estimates import Estimates, in_unit_of
from symerr.regression.results.phrases import between, interval_title
from symerr.syntax.nodes import normalised

NEW_OBSERVATION = "new observation"


@dataclass(frozen=True)
class Scope:
    """What a fit remembers of its data in order to predict."""

    constants: Mapping[str, Quantity]
    ranges: Mapping[str, tuple[float, float]]  # of each column


def scope_of(model: FitModel, given: Mapping[str, Quantity]) -> Scope:
    values = {name: np.asarray(given[name].value) for name in model.columns}
    ranges = {name: (float(np.nanmin(each)), float(np.nanmax(each))) for name, each in values.items()}
    return Scope({name: given[name] for name in model.constants}, ranges)


def by_full_name(model: FitModel, given: Mapping[str, object]) -> dict[str, object]:
    """A column such as bg.t also answers to t."""
    known = [*model.predictors, *model.levels.values()]
    short = {name.partition(".")[2]: name for name in known if "." in name}
    return {
        name if name in known else short.get(name, name): each
        for name, each in zip(map(normalised, given), given.values())
    }


def given_predictors(model: FitModel, given: Mapping[str, object], but: str | None = None) -> dict[str, Quantity]:
    """Labels that choose levels are passed over."""
    given, needed = by_full_name(model, given), [name for name in model.predictors if name != but]
    labels = set(model.levels.values())
    for name in model.equation.indicators.intersection(needed):
        test, inputs = model.equation.calls[name]
        for column in filter(lambda column: column not in given, inputs):
            raise SymerrError(f"no value was given for {column}", hint=f'write {column} = "..."')
        given[name] = test.evaluate(
            {
                each: given[each] if isinstance(given[each], str) else np.array(given[each], dtype=object)
                for each in inputs
            }
        )
        labels.update(inputs)
    for name in given.keys() - {*needed, *labels}:
        hint = did_you_mean(name, needed) or f"give {listed(needed) or 'nothing'}"
        raise SymerrError(f"the model has no variable {name} on its right side", hint=hint)
    if missing := [name for name in needed if name not in given]:
        raise SymerrError(f"no value was given for {listed(missing)}", hint=f"write predict({missing[0]} = ...)")
    return {name: in_unit_of(given[name], model.units[name], name) for name in needed}


def apart_from_weights(fit: Estimates, given: Mapping[str, object]) -> tuple[dict[str, object], dict[str, Quantity]]:
    """What the model takes, and the columns that only its weights do."""
    names = set(fit.law.names if fit.law else ()).intersection(given).difference(fit.model.predictors)
    units = {name: column.origin.unit for name, column in fit.estimate.problem.data.given.items()}
    of_weights = {name: in_unit_of(given[name], units[name], name) for name in names}
    return {name: each for name, each in given.items() if name not in names}, of_weights


def parameters_at(fit: Estimates, given: Mapping[str, object]) -> dict[str, Quantity]:
    """With each that has levels at the labels that are given."""
    found, given = dict(fit.params), by_full_name(fit.model, given)
    for name, labels in fit.levels.items():
        if (column := fit.model.levels.get(name)) is None:
            found[name] = take(found[name], 0)  # it is another equation's
            continue
        if column not in given:
            raise SymerrError(
                f"no value was given for {column}", hint=f"write {column} = {labels[0]!r}".replace("'", '"')
            )
        wanted = np.asarray(getattr(given[column], "value", given[column]), dtype=object)
        for label in filter(lambda label: label not in labels, wanted.ravel()):
            hint = did_you_mean(str(label), list(map(str, labels))) or f"the levels are {listed(map(str, labels))}"
            raise SymerrError(f"the fit has no {column} {label}", hint=hint)
        rows = np.reshape([labels.index(label) for label in wanted.ravel()], wanted.shape)
        found[name] = take(found[name], rows if rows.ndim else int(rows))
    return found


def warn_outside(name: str, value: Numbers, scope: Scope) -> None:
    low, high = scope.ranges[name]
    outside = np.extract((value < low - 1e-12 * abs(low)) | (value > high + 1e-12 * abs(high)), value)
    if outside.size:
        message = f"this extrapolates: {name} = {outside[0]:.6g} is outside the data, {low:.6g} to {high:.6g}"
        warnings.warn(message, SymerrWarning, stacklevel=4)


def curve_at(model: FitModel, params: Mapping[str, Quantity], scope: Scope, at: Mapping[str, Quantity]) -> Quantity:
    for name, quantity in at.items():
        warn_outside(name, quantity.value, scope)
    known = {**scope.constants, **at}
    variables = [known[name] for name in model.variables]
    for position in model.curve.singular_at_zero:
        if scope.ranges[model.variables[position]][0] == 0:  # the fit has shown that the curve has a limit there
            variables[position] = beside_zero(variables[position])
    return apply(Quantity, model.right, [*params.values(), *variables])


def new_errors(
    fit: Estimates, value: Numbers, at: Mapping[str, Quantity], stated: object = None, count: int = 1
) -> Quantity:
    """The error of new observations, or of their mean. It rests on the same s as the parameters, and shares its dof."""
    unit, shape = fit.model.left.unit.as_difference(), np.shape(value)
    if stated is not None:
        u = width_in(as_quantity(stated), unit, value) * (fit.scale if fit.weighted else 1)  # rescaled as the rows were
    elif (of_one := _u_of_a_new_row(fit, value, at)) is not None:
        u = of_one / math.sqrt(count)
    else:
        hint = "state it, as in predict_new(x = 4, u_new = 0.1) or calibrate([0.71, 0.72] ± 0.01)"
        raise SymerrError("the rows have different uncertainties, so that of a new one is not known", hint=hint)
    rests_on_s = stated is None or (fit.rescaled and fit.weighted)
    dof, pool = (fit.scale_dof, fit.pool) if rests_on_s else (math.inf, None)
    numbers = as_measurement(np.zeros(shape), u, "a new row's u" if stated is None else "u_new")
    return Quantity.of(new_source(*numbers, name=NEW_OBSERVATION, unit=unit, dof=dof, pool=pool))


def _u_of_a_new_row(fit: Estimates, value: Numbers, at: Mapping[str, Quantity]) -> Numbers | None:
    factor = fit.s if not fit.weighted or fit.robust else fit.scale
    if fit.law and fit.stated_us is None:
        known = {name: each.value for name, each in at.items()} | (
            {} if fit.model.is_transformed else {fit.model.left_names[0]: value}
        )
        law = fit.law.for_new_rows(known)
        return None if law is None else factor * np.sqrt(law.variances(value))
    if not fit.weighted:
        return max(factor, _least_seen(fit)) if fit.estimate.weighting.moves_points else factor
    weighting, data = fit.estimate.weighting, fit.problem.data
    rows = next(rows for part, rows in weighting.runs if part is data)
    us = weighting.us[weighting.left][rows] if fit.stated_us is None else fit.stated_us
    return factor * float(us[0]) if weighting.is_independent and _are_equal(us) else None


def _least_seen(fit: Estimates) -> float:
    """The scatter that uncertain predictors could hide: its square is the standard error of the residuals' variance."""
    variance = float(np.median(row_weights(fit.at_solution.weights, fit.n) ** -2)) - fit.s**2
    return math.sqrt(max(variance, 0.0) * math.sqrt(2 / fit.dof))


def _are_equal(us: Array) -> bool:
    return bool(np.ptp(us) <= 1e-9 * us[0])


def as_in_a_new_row(fit: Estimates, given: Mapping[str, object]) -> dict[str, object]:
    """With errors in variables, a new row's predictors are uncertain too. Those given as exact get the rows' u."""
    found = by_full_name(fit.model, given)
    for name in found.keys() & fit.model.predictors if fit.estimate.weighting.moves_points else ():
        value, noise = in_unit_of(found[name], fit.model.units[name], name), noise_in([fit.problem.data.given[name]])
        if not (noise.own and is_exact(value)):
            continue
        if not _are_equal(us := own_us(noise, 0)):
            hint = f"state it, as in predict_new({name} = 4 ± 0.1)"
            raise SymerrError(
                f"the rows' {name} have different uncertainties, so that of a new one is not known", hint=hint
            )
        u = us[0] * (fit.scale if fit.rescaled else 1.0)
        numbers = as_measurement(value.value, float(u), name)
        found[name] = Quantity.of(new_source(*numbers, unit=fit.model.units[name], name=f"{name} (new)"))
    return found


def predict(
    fit: Estimates, scope: Scope, given: Mapping[str, object], new: bool = False, u_new: object = None
) -> Quantity:
    given, of_weights = apart_from_weights(fit, given)
    at = given_predictors(fit.model, given)
    result = curve_at(fit.model, parameters_at(fit, given), scope, at)
    if new:
        result = result + new_errors(fit, result.value, at | of_weights, u_new)
    origin = copy.copy(result.origin)
    assert isinstance(origin, Operation)
    origin.name = fit.model.left_text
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
        ends = between(low, high)
        if not (math.isfinite(self.low) and math.isfinite(self.high)):
            words: list[Inline] = (
                [low, " upwards"] if math.isfinite(self.low) else ["up to ", high] if math.isfinite(self.high) else []
            )
            signs = between(low if math.isfinite(self.low) else "−∞", high if math.isfinite(self.high) else "∞")
            ends = [Words([*words, " (unbounded)"], signs)]
        stated: list[Inline] = [Words("That is "), Symbol(self.name), " = ", value]
        return [Paragraph([*stated, ", ", interval_title(self.p, " "), *ends])]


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
