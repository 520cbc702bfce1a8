"""The commands that fit data, and use the fit."""

from symerr.algebra.translate import names_used
from symerr.document.result import Result
from symerr.errors import SymerrError, did_you_mean, listed
from symerr.quantities.quantity import Quantity
from symerr.regression.fitting import fit_in_memory
from symerr.regression.model.request import Request, requested
from symerr.session.commands.spec import CommandSpec
from symerr.session.context import FITS, Context
from symerr.session.freezing import hold, supersede
from symerr.session.frozen_functions import EARLIER
from symerr.session.workspace import Workspace
from symerr.syntax.tree import Command, Node

_BY_A_FIT = "a fit"
_CLAUSES = {"by": "by day", "where": "where x > 0", "weights": "with weights = 1/x**2", "robust": "with robust"}
_WORDS = ("rescale", "robust", "full")


def _named(items: tuple[Node, ...], clause: str) -> dict[str, Node]:
    for item in items:
        if item.kind != "equation" or item.children[0].kind not in ("name", "index"):
            raise SymerrError(f"{clause} takes items of the form name = value", item.span, "see help fit")
    return {item.children[0].span.source: item.children[1] for item in items}


def _ends(context: Context, node: Node) -> list[Quantity | None]:
    if node.kind != "column":
        raise SymerrError("bounds are a pair in brackets", node.span, "write bounds K = [0, inf]")
    return [None if end.span.source.lstrip("+-−") == "inf" else context.quantity(end) for end in node.children]


def _only(command: Command, clause: str, kinds: tuple[str, ...], what: str) -> Node | None:
    first, *rest = command.clauses.get(clause, (None,))
    if first and (rest or (kinds and first.kind not in kinds)):
        raise SymerrError(f"{clause} takes {what}", (rest or [first])[0].span, "see help fit")
    return first


def _options(command: Command) -> tuple[set[str], Node | None]:
    """The words after `with`, and the weights."""
    words, weights = set(), None
    for option in command.clauses.get("with", ()):
        if option.kind == "equation" and option.children[0].data == "weights":
            weights = option.children[1]
        elif option.kind == "name" and option.data in _WORDS:
            words.add(option.data)
        else:
            hint = did_you_mean(option.span.excerpt, _WORDS) or "write, for example: with weights = 1/x**2"
            raise SymerrError(f"the options of fit are {listed([*_WORDS, 'weights'])}", option.span, hint)
    return words, weights


def _data_for(workspace: Workspace, request: Request) -> dict[str, object]:
    """What an earlier fit made is fitted again, wherever a parameter can stand."""
    equation = request.equation
    needed = {*request.needs, *equation.needs_data} - equation.subscripted.keys()
    names = [name for name in workspace.names if workspace.cells[name].made_by != _BY_A_FIT or name in needed]
    names += [name for name in request.reads if "." in name or EARLIER in name]
    reads = request.reads
    return {name: workspace.value(name) if name in reads else None for name in names if name not in request.parameters}


def _fit(context: Context, command: Command) -> Result:
    workspace, clauses = context.workspace, command.clauses
    if not command.items:
        return context.last_fit()
    for item in command.items[1:]:
        if item.kind == "equation" and (word := item.children[0].data) in _CLAUSES and not workspace.has(word):
            raise SymerrError(f"{word} is not an equation of the fit", item.span, f"write: {_CLAUSES[word]}")
    words, weights = _options(command)
    where, by = _only(command, "where", (), "one condition"), _only(command, "by", ("name",), "the name of one column")
    used = [name for item in (*command.items, where, weights) if item for name in names_used(item)]
    request = requested(command.items, where, weights, workspace.functions_for(used))._replace(
        by=by.data if by else None,
        robust="robust" in words,
        rescale="rescale" in words,
        start={name: context.quantity(node) for name, node in _named(clauses.get("start", ()), "start").items()},
        bounds={name: _ends(context, node) for name, node in _named(clauses.get("bounds", ()), "bounds").items()},
        parameters=[item.data if item.kind == "name" else item.span.excerpt for item in clauses.get("for", ())],
    )
    data = _data_for(workspace, request)
    result = fit_in_memory(request, data)
    result.name, result.full = context.name_given(command), "full" in words
    for name in () if result.name else result.params:
        if name in data:  # only a basis list takes a name without being told to
            raise SymerrError(
                f"this fit would replace {name}", request.equation.span, f"to allow that, add: for {name}"
            )
    if result.name:
        result.remarks = hold(workspace, result.name, result, _BY_A_FIT)
    else:
        result.remarks = supersede(workspace, result.params, _BY_A_FIT, model=used)
    workspace.bind(FITS, (*context.fits[-1:], result), _BY_A_FIT)
    return result


def _predict(context: Context, command: Command) -> Result:
    context.last_fit()
    return context.quantity(Node("call", command.span, command.items, command.name))


DATA = "x = [1, 2, 3, 4, 5, 6]; y = [2.1, 3.9, 6.2, 7.8, 10.1, 12.2]\n"
LINE = DATA + "fit y = a + b*x\n"
DECAY = "t = [0, 1, 2, 3, 4, 5]; N = [100, 62, 36, 23, 13, 9]\nfit N = N0*exp(-t/tau)"

COMMANDS = {
    "fit": CommandSpec(
        _fit,
        summary="Fit a model; names with no value are its parameters",
        about="Fits an equation to columns of data. The names in it that have no value become its parameters, and "
        "can then be computed with. A fit with a name, such as m, holds them as m.a and m.b. Alone, fit shows the "
        "last fit again.",
        usage="[name =] fit equation [, equation] [where condition] [by column] [for a, b] [start a = 1]\n"
        "    [bounds a = [0, inf]] [with rescale, robust, full, weights = 1/fitted**2]\n"
        "fit y ~ 1, x, x**2\nfit y = a[group] + b*x\nfit counts(N) = A*exp(-t/tau)",
        options={
            "where": "use only the rows that meet this condition",
            "by": "fit each group of rows on its own",
            "for": "fit these names, though they have values",
            "start": "first guesses, which are seldom needed",
            "bounds": "keep a parameter between two limits",
            "as": "another way to give the fit a name",
            "rescale": "scale the rows' uncertainties to match their scatter",
            "robust": "let outliers pull less (Huber's loss)",
            "full": "put the whole summary in a report",
            "weights": "relative weights, from columns or the fitted value",
        },
        example=LINE + "x0 = -a/b\nlate = fit y = a + b*x where x > 2\nlate.b - b\n" + DECAY + " start tau = 2",
        clauses=("where", "by", "for", "start", "bounds", "as"),
    ),
    "predict": CommandSpec(
        _predict,
        summary="The fit's mean response",
        about="Gives the fitted curve at these values, with the uncertainty of the curve. It is a function, so it "
        "can stand in a formula. For a fit with a name, write m.predict(...).",
        usage="predict(x = 4)",
        example=LINE + "y4 = predict(x = 4)",
    ),
    "predict_new": CommandSpec(
        _predict,
        summary="One new observation",
        about="Gives what one more reading at these values would be. Its uncertainty holds that of the curve and the "
        "scatter of a reading.",
        usage="predict_new(x = 4 [, u_new = 0.1])",
        options={"u_new": "the standard uncertainty of the new reading"},
        example=LINE + "interval predict_new(x = 4)",
    ),
    "calibrate": CommandSpec(
        _predict,
        summary="The x that gives new readings",
        about="Reads the fitted curve backwards, from the readings of one unknown sample to its x. The uncertainty "
        "holds that of the curve and that of the readings.",
        usage="calibrate([readings])",
        example=LINE + "x0 = calibrate([7.1, 7.3])",
    ),
}
