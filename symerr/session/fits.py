"""The commands that fit data, and use the fit."""

from typing import Any

from symerr.algebra.translate import names_used
from symerr.document.result import Result
from symerr.errors import SymerrError
from symerr.regression.equation import Equation
from symerr.regression.fitting import fit_equation
from symerr.session.context import FITS, CommandSpec, Context
from symerr.session.workspace import frozen_notes
from symerr.syntax.tree import Command, Node

_BY_A_FIT = "a fit"


def _named(items: tuple[Node, ...], clause: str) -> dict[str, Node]:
    for item in items:
        if item.kind != "equation" or item.children[0].kind != "name":
            raise SymerrError(f"{clause} takes items of the form name = value", item.span, "see help fit")
    return {item.children[0].data: item.children[1] for item in items}


def _ends(context: Context, node: Node) -> list[Any]:
    if node.kind != "column":
        raise SymerrError("bounds are a pair in brackets", node.span, "write bounds K = [0, inf]")
    return [None if end.span.source.lstrip("+-−") == "inf" else context.quantity(end) for end in node.children]


def _fit(context: Context, command: Command) -> Result:
    workspace, clauses = context.workspace, command.clauses
    if not command.items:
        return context.fit()
    listed = [item.data if item.kind == "name" else item.span.excerpt for item in clauses.get("for", ())]
    for option in clauses.get("with", ()):
        if option.kind != "name" or option.data not in ("rescale", "full"):
            raise SymerrError("the options of fit are rescale and full", option.span, "write: with rescale")
    flags = [option.data for option in clauses.get("with", ())]
    used = [name for item in command.items for name in names_used(item)]
    equation = Equation(command.items, workspace.functions_for(used))
    fixed = [name for name in workspace.names if workspace.cells[name].made_by != _BY_A_FIT and name not in listed]
    fixed += [name for name in equation.names if "." in name and name not in equation.calls]
    data = {name: workspace.value(name) if name in equation.names else None for name in fixed}
    start = {name: context.quantity(node) for name, node in _named(clauses.get("start", ()), "start").items()}
    bounds = {name: _ends(context, node) for name, node in _named(clauses.get("bounds", ()), "bounds").items()}
    result = fit_equation(equation, data, start, bounds, "rescale" in flags, listed)
    own, result.full = context.name_given(command), "full" in flags
    for name in () if own else result.params:
        if name in data:  # only a basis list takes a name without being told to
            raise SymerrError(f"this fit would replace {name}", equation.span, f"to allow that, add: for {name}")
    frozen = workspace.hold(own, result, _BY_A_FIT) if own else workspace.supersede(result.params, _BY_A_FIT)
    result.name, result.remarks = own, frozen_notes(frozen)
    workspace.bind(FITS, (*context.fits[-1:], result), _BY_A_FIT)
    return result


def _predict(context: Context, command: Command) -> Result:
    context.fit()
    return context.quantity(Node("call", command.span, command.items, command.name))


DATA = "x = [1, 2, 3, 4, 5, 6]; y = [2.1, 3.9, 6.2, 7.8, 10.1, 12.2]\n"
LINE = DATA + "fit y = a + b*x\n"
DECAY = "t = [0, 1, 2, 3, 4, 5]; N = [100, 62, 36, 23, 13, 9]\nfit N = N0*exp(-t/tau)"

COMMANDS = {
    "fit": CommandSpec(
        _fit,
        "fit equation [for a, b] [start a = 1] [bounds a = [0, inf]] [with rescale]\nfit y ~ 1, x, x**2",
        "Fit a model; names with no value are its parameters",
        LINE + "x0 = -a/b\n" + DECAY + " start tau = 2",
        clauses=("for", "start", "bounds", "as"),
    ),
    "predict": CommandSpec(_predict, "predict(x = 4)", "The fit's mean response", LINE + "y4 = predict(x = 4)"),
    "predict_new": CommandSpec(
        _predict, "predict_new(x = 4 [, u_new = 0.1])", "One new observation", LINE + "interval predict_new(x = 4)"
    ),
    "calibrate": CommandSpec(
        _predict, "calibrate([readings])", "The x that gives new readings", LINE + "x0 = calibrate([7.1, 7.3])"
    ),
}
