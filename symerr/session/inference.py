"""The commands that ask about a fit."""

from collections.abc import Callable

from symerr.document.result import Result
from symerr.errors import SymerrError, located
from symerr.regression.fieller import fieller
from symerr.regression.fit import Fit, compare
from symerr.regression.significance import pearson
from symerr.session.context import CommandSpec, Context, Handler
from symerr.session.fits import DATA, DECAY, LINE
from symerr.syntax.tree import Command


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


def _of_quantities(function: Callable[..., Result], least: int, *options: str) -> Handler:
    def run(context: Context, command: Command) -> Result:
        operands, chosen = context.arguments(command, least, 2, options)
        return function(*map(context.quantity, operands), **chosen)

    return run


COMMANDS = {
    "test": CommandSpec(_test, "test b = value", "Test a parameter against a value", LINE + "test b = 2"),
    "residuals": CommandSpec(
        _about_the_fit(Fit.rows, 0, "p"), "residuals [p = 0.95]", "The fit row by row", LINE + "residuals"
    ),
    "diagnostics": CommandSpec(
        _about_the_fit(Fit.diagnostics, 0), "diagnostics", "Check the fit's assumptions", LINE + "diagnostics"
    ),
    "profile": CommandSpec(
        _about_the_fit(Fit.profile, 1000, "p"),
        "profile [a, b] [, p = 0.95]",
        "Profile intervals of a nonlinear fit",
        DECAY + "\nprofile tau",
    ),
    "compare": CommandSpec(
        _compare, "compare", "The F test of the last two fits", LINE + "fit y = a + b*x + c*x**2\ncompare"
    ),
    "fieller": CommandSpec(
        _of_quantities(fieller, 1, "p"),
        "fieller ratio [, p = 0.95]",
        "Fieller's interval of a ratio",
        LINE + "fieller a/b",
    ),
    "pearson": CommandSpec(
        _of_quantities(pearson, 2, "rho"),
        "pearson x, y [, rho = 0]",
        "The correlation of two columns",
        DATA + "pearson x, y",
    ),
}
