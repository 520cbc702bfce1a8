"""The commands that fit data, and ask about the fit."""

from collections.abc import Callable
from typing import Any

from symerr.algebra.translate import names_used
from symerr.document.result import Result
from symerr.errors import SymerrError, located
from symerr.regression.equation import Equation
from symerr.regression.fieller import fieller
from symerr.regression.fit import Fit, compare
from symerr.regression.fitting import fit_equation
from symerr.regression.significance import pearson
from symerr.session.context import FITS, CommandSpec, Context, Handler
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
        if option.kind != "name" or option.data != "rescale":
            raise SymerrError("the only option of fit is rescale", option.span, "write: with rescale")
    used = [name for item in command.items for name in names_used(item)]
    equation = Equation(command.items, workspace.functions_for(used))
    fixed = [name for name in workspace.names if workspace.cells[name].made_by != _BY_A_FIT and name not in listed]
    data = {name: workspace.value(name) if name in equation.names else None for name in fixed}
    start = {name: context.quantity(node) for name, node in _named(clauses.get("start", ()), "start").items()}
    bounds = {name: _ends(context, node) for name, node in _named(clauses.get("bounds", ()), "bounds").items()}
    result = fit_equation(equation, data, start, bounds, "with" in clauses, listed)
    for name in result.params:
        if name in data:  # only a basis list takes a name without being told to
            raise SymerrError(f"this fit would replace {name}", equation.span, f"to allow that, add: for {name}")
    result.remarks = frozen_notes(workspace.supersede(result.params, _BY_A_FIT))
    workspace.bind(FITS, (*context.fits[-1:], result), _BY_A_FIT)
    return result


def _test(context: Context, command: Command) -> Result:
    if len(command.items) != 1 or command.clauses:
        raise SymerrError("test takes a parameter and a value", command.span, "write test b = 0")
    (item,) = command.items
    name, *value = item.children if item.kind == "equation" else (item,)
    with located(name.span):
        return context.fit().test(
            name.data if name.kind == "name" else name.span.excerpt, *map(context.quantity, value)
        )


def _about_the_fit(ask: Callable[..., Result], names: int, *options: str) -> Handler:
    def run(context: Context, command: Command) -> Result:
        operands, chosen = context.arguments(command, 0, names, options)
        return ask(context.fit(), *[operand.span.excerpt for operand in operands], **chosen)

    return run


def _compare(context: Context, command: Command) -> Result:
    context.arguments(command, 0, 0)
    if len(context.fits) < 2:
        raise SymerrError("compare needs two fits", hint="fit the smaller model, then the larger")
    return compare(*context.fits)


def _predict(context: Context, command: Command) -> Result:
    context.fit()
    return context.quantity(Node("call", command.span, command.items, command.name))


def _of_quantities(function: Callable[..., Result], least: int, *options: str) -> Handler:
    def run(context: Context, command: Command) -> Result:
        operands, chosen = context.arguments(command, least, 2, options)
        return function(*map(context.quantity, operands), **chosen)

    return run


_DATA = "x = [1, 2, 3, 4, 5, 6]; y = [2.1, 3.9, 6.2, 7.8, 10.1, 12.2]\n"
_LINE = _DATA + "fit y = a + b*x\n"
_DECAY = "t = [0, 1, 2, 3, 4, 5]; N = [100, 62, 36, 23, 13, 9]\nfit N = N0*exp(-t/tau)"

COMMANDS = {
    "fit": CommandSpec(
        _fit,
        "fit equation [for a, b] [start a = 1] [bounds a = [0, inf]] [with rescale]\nfit y ~ 1, x, x**2",
        "Fit a model; names with no value are its parameters",
        _LINE + "x0 = -a/b\n" + _DECAY + " start tau = 2",
        clauses=("for", "start", "bounds"),
    ),
    "test": CommandSpec(_test, "test b = value", "Test a parameter against a value", _LINE + "test b = 2"),
    "predict": CommandSpec(_predict, "predict(x = 4)", "The fit's mean response", _LINE + "y4 = predict(x = 4)"),
    "predict_new": CommandSpec(
        _predict, "predict_new(x = 4 [, u_new = 0.1])", "One new observation", _LINE + "interval predict_new(x = 4)"
    ),
    "calibrate": CommandSpec(
        _predict, "calibrate([readings])", "The x that gives new readings", _LINE + "x0 = calibrate([7.1, 7.3])"
    ),
    "residuals": CommandSpec(
        _about_the_fit(Fit.rows, 0, "p"), "residuals [p = 0.95]", "The fit row by row", _LINE + "residuals"
    ),
    "diagnostics": CommandSpec(
        _about_the_fit(Fit.diagnostics, 0), "diagnostics", "Check the fit's assumptions", _LINE + "diagnostics"
    ),
    "profile": CommandSpec(
        _about_the_fit(Fit.profile, 1000, "p"),
        "profile [a, b] [, p = 0.95]",
        "Profile intervals of a nonlinear fit",
        _DECAY + "\nprofile tau",
    ),
    "compare": CommandSpec(
        _compare, "compare", "The F test of the last two fits", _LINE + "fit y = a + b*x + c*x**2\ncompare"
    ),
    "fieller": CommandSpec(
        _of_quantities(fieller, 1, "p"),
        "fieller ratio [, p = 0.95]",
        "Fieller's interval of a ratio",
        _LINE + "fieller a/b",
    ),
    "pearson": CommandSpec(
        _of_quantities(pearson, 2, "rho"),
        "pearson x, y [, rho = 0]",
        "The correlation of two columns",
        _DATA + "pearson x, y",
    ),
}
