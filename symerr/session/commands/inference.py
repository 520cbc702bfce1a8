"""The commands that ask about a fit."""

from collections.abc import Callable
from dataclasses import replace

from symerr.algebra.translate import names_used
from symerr.document.result import Result
from symerr.errors import SymerrError, located
from symerr.graph.walk import ancestry
from symerr.inputs.notation import is_exact
from symerr.quantities.quantity import Quantity
from symerr.regression.comparison import compare
from symerr.regression.fit import Fit
from symerr.regression.grouped import Fits
from symerr.regression.inference.fieller import fieller
from symerr.regression.inference.hypotheses import test
from symerr.regression.inference.pearson import pearson
from symerr.regression.inference.profile import Profile
from symerr.session.commands.fits import DATA, DECAY, LINE
from symerr.session.commands.spec import CommandSpec, Handler
from symerr.session.context import Context, single
from symerr.syntax.tree import Command, Node

_ALTERNATIVES = {"eq": "two-sided", "ne": "two-sided", "gt": "greater", "ge": "greater", "lt": "less", "le": "less"}
_MIRRORED = {"greater": "less", "less": "greater"}
_MOST_OPERANDS = 1000


def _named_fit(context: Context, node: Node) -> Fit:
    if (found := context.fit_named(node)) is None:
        raise SymerrError(f"{node.span.excerpt} is not a fit", node.span, "name a fit, as in: line = fit y = a + b*x")
    return single(found)


def _meant_fit(context: Context, command: Command) -> Fit:
    """The one that the command names first, or else the latest."""
    if command.items and command.items[0].kind != "equation":
        return _named_fit(context, command.items[0])
    return single(context.last_fit())


def _tested(context: Context, node: Node) -> Quantity:
    """A name with no other meaning is a parameter of the latest fit, also if that fit has a name."""
    params = context.fits[-1].params if context.fits else {}
    if node.kind == "name" and node.data not in context.workspace.cells and node.data in params:
        return params[node.data]
    return context.quantity(node)


def _test(context: Context, command: Command) -> Result:
    if not command.items:
        raise SymerrError("test is missing something", command.span, "write test b = 0, or test b > 0")
    claim, *rest = command.items
    _, options = context.arguments(replace(command, items=tuple(rest)), 0, 0, ("alpha",))
    if claim.kind == "comparison" and len(claim.children) > 2:
        raise SymerrError("test takes one comparison at a time", claim.span)
    alternative = _ALTERNATIVES[claim.data[0]] if claim.kind == "comparison" else "two-sided"
    sides = [
        _tested(context, node) for node in (claim.children if claim.kind in ("equation", "comparison") else [claim])
    ]
    with located(claim.span):
        if len(sides) == 2 and is_exact(sides[0]) and not is_exact(sides[1]):
            sides, alternative = sides[::-1], _MIRRORED.get(alternative, alternative)
        return test(sides[0], sides[1] if sides[1:] else 0, alternative, **options)


def _at_a_level(ask: Callable[..., Result]) -> Handler:
    def run(context: Context, command: Command) -> Result:
        return ask(_meant_fit(context, command), **context.arguments(command, 0, 1, ("alpha",))[1])

    return run


def _residuals(context: Context, command: Command) -> list[Result]:
    fit, options = _meant_fit(context, command), context.arguments(command, 0, 1, ("p",))[1]
    return [part.rows(**options) for part in fit.equations or [fit]]


def _limits(context: Context, command: Command) -> Result:
    fit = _meant_fit(context, command)
    models = [part.model for part in fit.equations or [fit]]
    variables = [name.rpartition(".")[2] for model in models for name in (*model.predictors, *model.levels.values())]
    options = ("alpha", "beta", "k", "readings", "u_new", *variables, *["of"] * bool(fit.equations))
    return fit.limits(**context.arguments(command, 0, 1, options)[1])


def _owner(context: Context, operands: list[Node]) -> Fit:
    """The fit that they name, as m1.A/m1.k does, or that they were computed from, or else the latest."""
    stems = [Node("name", node.span, data=name.partition(".")[0]) for node in operands for name in names_used(node)]
    if named := next(filter(None, map(context.fit_named, stems)), None):
        return single(named)
    known = [context.workspace.value(stem.data) for stem in stems if stem.data in context.workspace.cells]
    beneath = set(ancestry([each for each in known if isinstance(each, Quantity)]))
    fits = [*context.fits[::-1], *context.workspace.holders.values()] if beneath else []
    return next((fit for fit in fits if isinstance(fit, Fit) and fit.node() in beneath), None) or single(
        context.last_fit()
    )


def _profile(context: Context, command: Command) -> Result:
    operands, options = context.arguments(command, 0, _MOST_OPERANDS, ("p",))
    fit, chosen = _owner(context, operands), dict[str, Quantity]()
    for node in [node for node in operands if not context.fit_named(node)]:
        name = node.span.excerpt
        if (parameter := name.removeprefix(f"{fit.name}.")) in fit.params:
            chosen |= {each: found for each, found in fit.estimates.items() if each.partition("[")[0] == parameter}
        else:
            chosen[name] = context.quantity(node)
    if not chosen:
        return fit.profile(**options)
    return Profile(
        options.get("p", 0.95), {name: fit.profile(each, **options) for name, each in chosen.items()}, chosen
    )


def _compare(context: Context, command: Command) -> Result:
    operands, options = context.arguments(command, 0, _MOST_OPERANDS, ("alpha",))
    fits = [_named_fit(context, node) for node in operands] or list[Fit | Fits](context.fits)
    if len(fits) < 2:
        raise SymerrError("compare needs two fits", hint="name them, as in: compare m1, m2; or compare the last two")
    return compare(*fits, **options)


def _of_quantities(function: Callable[..., Result], least: int, *options: str) -> Handler:
    def run(context: Context, command: Command) -> Result:
        operands, chosen = context.arguments(command, least, 2, options)
        return function(*map(context.quantity, operands), **chosen)

    return run


_REPLICATES = "x = [1, 1, 2, 2, 3, 3, 4, 4]; y = [2.1, 1.9, 4.3, 4.0, 5.8, 6.1, 7.4, 7.6]\nfit y = a + b*x\n"

_LEVEL = {"alpha": "the level of significance; 0.05 unless given"}
_PROBABILITY = {"p": "the probability that an interval holds; 0.95 unless given"}

COMMANDS = {
    "test": CommandSpec(
        _test,
        summary="Test any quantity against a value",
        about="Gives the p-value of the claim that two sides are equal. With > or <, write what you hope to show, "
        "and a small p supports it.",
        usage="test q = value [, alpha = 0.05]\ntest q > value",
        options=_LEVEL,
        example=LINE + "test a + b = 2\ntest b > 1.9, alpha = 0.01",
    ),
    "residuals": CommandSpec(
        _residuals,
        summary="The fit row by row",
        about="Lists each row of the last fit, or of the one that you name, with its fitted value, its residual and "
        "its pull on the fit.",
        usage="residuals [fit] [, p = 0.95]",
        options=_PROBABILITY,
        example=LINE + "residuals",
    ),
    "diagnostics": CommandSpec(
        _at_a_level(Fit.diagnostics),
        summary="Check the fit's assumptions",
        about="Tests whether the residuals are normal, independent and evenly scattered, whether the model misses a "
        "curve, and whether one row rules the fit.",
        usage="diagnostics [fit] [, alpha = 0.01]",
        options={"alpha": "the level of each test; 0.01 unless given"},
        example=LINE + "diagnostics",
    ),
    "lack_of_fit": CommandSpec(
        _at_a_level(Fit.lack_of_fit),
        summary="Test the model against the scatter of replicates",
        about="Tests whether the model misses the data by more than readings at the same x differ from each other.",
        usage="lack_of_fit [fit] [, alpha = 0.05]",
        options=_LEVEL,
        example=_REPLICATES + "lack_of_fit",
    ),
    "limits": CommandSpec(
        _limits,
        summary="A calibration's limits of decision, detection and quantification",
        about="Gives the least amounts that a calibration can tell from a blank, can be trusted to find, and can "
        "measure. If the model has other variables, give each a value, as in limits T = 20.",
        usage="limits [fit] [, alpha = 0.05] [, beta = 0.05] [, k = 3] [, readings = 1] [, u_new = 0.1]",
        options={
            "alpha": "the chance that a blank is taken for a sample",
            "beta": "the chance of missing a sample at the detection limit",
            "k": "a result counts as measured if it is known to 1/k of itself",
            "readings": "how many readings of a sample are averaged",
            "u_new": "the standard uncertainty of a reading near the blank",
        },
        example=_REPLICATES + "limits alpha = 0.01",
    ),
    "profile": CommandSpec(
        _profile,
        summary="Profile intervals of parameters, or of any function of them",
        about="Finds intervals by following the fit away from its minimum, so that they hold where a model bends. "
        "Alone, it gives those of all the parameters.",
        usage="profile [fit] [, a, a/b] [, p = 0.95]",
        options=_PROBABILITY,
        example=DECAY + "\nprofile tau, N0*tau",
    ),
    "compare": CommandSpec(
        _compare,
        summary="Compare fits, or the last two, by AIC and by tests",
        about="Ranks fits of the same rows, where a lower AIC is better, and tests each against a simpler one that "
        "it contains.",
        usage="compare [m1, m2, m3] [, alpha = 0.05]",
        options=_LEVEL,
        example=DATA + "line = fit y = a + b*x\ncurve = fit y = a + b*x + c*x**2\ncompare line, curve",
    ),
    "fieller": CommandSpec(
        _of_quantities(fieller, 1, "p"),
        summary="Fieller's interval of a ratio",
        about="Gives the exact interval of a ratio, which differs from the usual one if the denominator is poorly "
        "known.",
        usage="fieller ratio [, p = 0.95]",
        options=_PROBABILITY,
        example=LINE + "fieller a/b",
    ),
    "pearson": CommandSpec(
        _of_quantities(pearson, 2, "rho"),
        summary="The correlation of two columns",
        about="Gives Pearson's r of two columns of data, with its interval, and tests whether they are related.",
        usage="pearson x, y [, rho = 0]",
        options={"rho": "the correlation to test against; 0 unless given"},
        example=DATA + "pearson x, y",
    ),
}
