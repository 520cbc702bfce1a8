"""What the names in a fit's data are to it. This needs only the names, so it is worked out once for many fits."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

from symerr.errors import Span, SymerrError, did_you_mean, listed
from symerr.regression.model.equation import Equation, Terms
from symerr.regression.model.request import Condition, Request


class Names(NamedTuple):
    equation: Equation  # with the levels that these data give it
    present: list[str]  # all that the fit reads
    in_formulas: list[str]  # those that its equations, its condition and its weights read
    labels: list[str]  # those that choose levels and groups
    unused: list[str]


def names_in(request: Request, data: Collection[str]) -> Names:
    return _names(request.equation, request.where, request.by, request.weights, tuple(request.parameters), tuple(data))


@lru_cache(maxsize=256)
def _names(
    equation: Equation,
    where: Condition | None,
    by: str | None,
    weights: Terms | None,
    parameters: tuple[str, ...],
    available: tuple[str, ...],
) -> Names:
    request, fitted = Request(equation, where, by, weights), {*parameters, *equation.coefficients}
    if levels := [name for name in equation.subscripted if name not in available or name in fitted]:
        equation = equation.with_levels(frozenset(levels))
    labels, reads = [*equation.levels.values(), *filter(None, [by])], request.reads
    present = [name for name in available if name in reads and name not in fitted]
    unused = [name for name in available if name not in reads and not name.endswith(" labels")]
    for name in parameters:
        if name not in equation.reads and name not in equation.coefficients:
            raise SymerrError(f"the model has no parameter {name}", equation.span, did_you_mean(name, equation.names))
    _refuse_misspelt(equation, request.needs | dict.fromkeys(labels), present, unused, parameters)
    in_formulas = [name for name in present if name in equation.reads or name in request.in_formulas]
    return Names(equation, present, in_formulas, labels, unused)


def _refuse_misspelt(
    equation: Equation,
    needs: Mapping[str, Span | None],
    present: Collection[str],
    unused: list[str],
    fitted: Collection[str],
) -> None:
    """A name with no value is a parameter only where one can stand."""
    for name, span in {**needs, **equation.reads}.items():
        is_needed = name in needs or name in equation.needs_data or equation.coefficients
        if is_needed and name not in present and name not in equation.coefficients:
            if name in fitted:
                hint = "a parameter can stand only on the right of an equation"
                raise SymerrError(f"{name} is to be fitted, so it cannot stand here", span, hint)
            hint = f"the data also have {listed(unused)}" if unused else f"load or define a column named {name}"
            raise SymerrError(f"{name} is not in the data", span, did_you_mean(name, unused) or hint)
