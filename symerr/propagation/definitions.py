"""The definitions of a formula's text, joined into one model."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from symerr.algebra.binding import variable_of
from symerr.algebra.ordering import computed_from, dependency_order
from symerr.algebra.translate import Translator, UserFunction, names_used, refuse_names_as_units
from symerr.errors import Span, SymerrError
from symerr.inputs.complex_values import in_polar_form
from symerr.inputs.counting import counts, proportion
from symerr.inputs.given import INPUTS
from symerr.inputs.groups import readings
from symerr.inputs.interpolation import INTERPOLATIONS
from symerr.inputs.interpreter import Model, Procedures
from symerr.inputs.matrices import MATRICES
from symerr.inputs.statistics import ALONG_ROWS, SUMMARIES
from symerr.propagation.weighted_mean import weighted_mean
from symerr.syntax.parser import refuse_members
from symerr.syntax.solving import solved_by
from symerr.syntax.tree import Comment, Definition, Expression, FunctionDefinition, Statement

PROCEDURES: Procedures = {
    **INPUTS,
    **SUMMARIES,
    **ALONG_ROWS,
    **MATRICES,
    **INTERPOLATIONS,
    "polar": in_polar_form,
    "weighted_mean": weighted_mean,
    "readings": readings,
    "counts": counts,
    "proportion": proportion,
}


class Joined(NamedTuple):
    name: str | None
    inputs: tuple[str, ...]  # in order of first appearance
    model: Model


def join(
    statements: list[Statement],
    functions: Mapping[str, UserFunction] | None = None,
    constants: dict[int, Any] | None = None,
) -> Joined:
    """The last statement is the result. The others may stand in any order, and a later one replaces its namesake."""
    statements = [
        part for each in statements if not isinstance(each, Comment) for part in (*solved_by(each),) or (each,)
    ]
    defined: dict[str, Definition | FunctionDefinition | Expression] = {}
    for statement in statements:
        match statement:
            case Definition((key,)):
                defined[key] = statement
            case FunctionDefinition():
                defined[key := f"{statement.name}()"] = statement
            case Expression() if statement is statements[-1]:
                defined[key := "="] = statement
            case _:
                hint = "correlate the inputs with se.correlated, or run commands in a se.Session"
                raise SymerrError("a formula holds only definitions, and then its result", statement.span, hint)
        refuse_members(statement.body)
    if not statements:
        raise SymerrError("the formula is empty")
    uses = {key: _uses(key, statement) for key, statement in defined.items()}
    order = dependency_order([key], lambda key: uses.get(key, ()), lambda key: defined[key].span)
    names = {*defined, *order}
    translator = Translator(functions, PROCEDURES)
    for need in order:
        if variable := variable_of(need):
            followers = computed_from(variable, order, lambda key: uses.get(key, ()))
            translator.binder.followers[need] = {name: defined[name].body for name in followers}
    for each in filter(defined.__contains__, order):
        statement = defined[each]
        refuse_names_as_units(statement.body, names, each)
        if isinstance(statement, FunctionDefinition):
            translator.functions[statement.name] = translator.function(statement)
        else:
            translator.bound[each] = step = translator.translate(statement.body, each)
            if each != key and translator.builder.steps[step].op != "input":
                translator.builder.labels.setdefault(step, each)
    result = defined[key]
    name = None if key == "=" else key.removesuffix("()")
    if isinstance(result, FunctionDefinition):
        program, parameters, free_names = translator.functions[result.name]
        arguments = [*map(translator.input, parameters), *map(translator.lookup, free_names)]
        (translator.bound[key],) = translator.builder.inline(program, arguments)
    elif result.body.kind == "name" and isinstance(result, Expression):
        name = result.body.data
    places = sorted((span.start, used) for each in order if each in uses for used, span in uses[each].items())
    inputs = dict.fromkeys([*getattr(result, "parameters", ()), *(used for _, used in places), *translator.inputs])
    model = Model(translator.builder, translator.inputs, translator.bound[key], name, PROCEDURES, constants)
    return Joined(name, tuple(filter(translator.inputs.__contains__, inputs)), model)


def _uses(key: str, statement: Definition | FunctionDefinition | Expression) -> dict[str, Span]:
    parameters = getattr(statement, "parameters", ())
    return {name: span for name, span in names_used(statement.body, key).items() if name not in parameters}
