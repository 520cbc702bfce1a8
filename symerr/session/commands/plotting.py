"""The command that plots."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from symerr.document.figures import image_bytes
from symerr.document.files import replacing
from symerr.document.formats import IMAGE_ENDINGS
from symerr.document.result import Document, Result
from symerr.errors import SymerrError, did_you_mean, listed
from symerr.inputs.given import plain_number
from symerr.inputs.text import TextResult, is_text
from symerr.quantities.arguments import as_probability
from symerr.quantities.quantity import Quantity
from symerr.reports.plots.options import FLAGS, KINDS, OPTIONS, WORDED, Options, as_list
from symerr.session.commands.operands import Written, bare_words, target_of
from symerr.session.commands.spec import CommandSpec
from symerr.session.context import Context, single
from symerr.syntax.tree import Command, Node


class Plot(Document):
    pass


def _operands_and_options(command: Command) -> tuple[list[Node], dict[str, list[Node]]]:
    """An option's list is taken apart, and one that is repeated adds to it."""
    operands, options = [], dict[str, list[Node]]()
    for item in (*command.items, *command.clauses.get("with", ())):
        if item.kind != "equation" or item.children[0].kind != "name":
            operands.append(item)
            continue
        name, given = item.children
        if name.data not in OPTIONS:
            hint = did_you_mean(name.data, OPTIONS) or f"its options are {listed(OPTIONS, 20)}"
            raise SymerrError(f"plot has no option {name.data}", name.span, hint)
        options.setdefault(name.data, []).extend(given.children if given.kind == "column" else [given])
    return operands, options


def _texts(context: Context, option: str, nodes: Sequence[Node]) -> list[str]:
    texts: list[str] = []
    for node in nodes:
        if not is_text(found := context.evaluate(node)):
            raise SymerrError(f"{option} is text in quotes", node.span)
        texts += as_list(found)
    return texts


def _is_true(option: str, nodes: Sequence[Node]) -> bool:
    if (word := nodes[-1].span.source.lower()) not in ("true", "false"):
        raise SymerrError(f"{option} is true or false", nodes[-1].span, f"write just {option}")
    return word == "true"


def _subject(context: Context, node: Node) -> Result:
    if (fit := context.fit_named(node)) is not None:
        return fit
    if node.kind == "name" and node.data not in context.workspace.cells and "." not in node.data:
        known = [*context.workspace.names, *context.workspace.holders, *FLAGS, *KINDS]
        if (hint := did_you_mean(node.data, known)) and node.data not in known:
            raise SymerrError(f"{node.data} is not defined", node.span, hint)
    if isinstance(found := context.result(node), TextResult) and isinstance(found.value, str):
        raise SymerrError("plot takes fits and quantities", node.span, 'for a file, write: plot ... to "a.png"')
    return found


def _ellipse(context: Context, operands: list[Node]) -> list[Result | str] | None:
    """A fit and the names of its parameters, or None if the operands are other results."""
    named = context.fit_named(operands[0]) if operands else None
    if named is None and operands and not context.fits:
        return None
    fit = single(context.last_fit() if named is None else named)
    names = [node.span.excerpt.removeprefix(f"{fit.name}.") for node in operands[named is not None :]]
    return [fit, *names] if named is not None or {name.partition("[")[0] for name in names} <= set(fit.params) else None


def _subjects(context: Context, operands: list[Node], kind: str | None) -> list[Result | str]:
    """With none named, or a kind that needs one, the last fit."""
    if kind == "ellipse" and (found := _ellipse(context, operands)):
        return found
    subjects: list[Result | str] = [_subject(context, node) for node in operands]
    has_fit = any(context.fit_named(node) is not None for node in operands)
    return subjects if has_fit or (subjects and kind not in ("fit", "qq")) else [context.last_fit(), *subjects]


def _curve(context: Context, node: Node, first: Any) -> Quantity:
    """A function's bare name stands for its call on x."""
    from symerr.reports.plots.fit_parts import is_fit, variable_of
    from symerr.reports.plots.series import quietly

    if node.kind == "name" and node.data not in context.workspace.cells and f"{node.data}()" in context.workspace.cells:
        x = variable_of(first) if is_fit(first) else first
        if x is not None and x.name in context.workspace.cells:
            node = Node("call", node.span, (Node("name", node.span, data=x.name),), node.data)
    with quietly():
        return context.quantity(node)


def _plot(context: Context, command: Command) -> Result:
    from symerr.reports.plots.choosing import figure

    operands, given = _operands_and_options(command)
    words, operands = bare_words(context, operands, {*FLAGS, *KINDS} - set(context.workspace.holders))
    flags = {*words, *(name for name in FLAGS if name in given and _is_true(name, given[name]))} & set(FLAGS)
    kinds = [word for word in dict.fromkeys(words) if word not in FLAGS]
    if len(kinds) > 1:
        raise SymerrError(f"a plot is of one kind, not {listed(kinds)}", command.span, "make a plot of each")
    if "residuals" in words and not (operands or kinds or "curve" in given or flags - {"residuals", "log_x"}):
        kinds = ["residuals"]  # nothing asks for the fit above them
    kind = kinds[0] if kinds else None
    subjects = _subjects(context, operands, kind)
    chosen: dict[str, Any] = {name: _texts(context, name, given.get(name, ())) for name in WORDED}
    if "p" in given:
        chosen["p"] = as_probability(plain_number(context.quantity(given["p"][-1])))
    curves = [_curve(context, node, subjects[0]) for node in given.get("curve", ())]
    options = Options(context.style, curves, **chosen, **dict.fromkeys(flags, True))  # type: ignore[arg-type]
    caption = " ".join(_texts(context, "caption", given.get("caption", ())))
    drawn = figure(subjects, kind, options, context.max_trials, lambda: context.style)
    drawn = replace(drawn, caption=caption or drawn.caption)
    if not (path := target_of(context, command)):
        return Plot(drawn)
    if path.suffix.lower() not in IMAGE_ENDINGS:
        raise SymerrError(f"a plot is saved as one of {' '.join(IMAGE_ENDINGS)}", command.span)
    with replacing(path) as draft:
        draft.write_bytes(image_bytes(drawn, path.suffix.lower()[1:]))
    return Written("plot", Plot(drawn), path)


COMMANDS = {
    "plot": CommandSpec(
        _plot,
        summary="Plot the fit, columns, or a result's distribution or budget",
        about="Draws fits with their bands, columns against the first of them, the distribution of one result, or "
        "the region of two. Alone, it draws the last fit. Error bars are one standard uncertainty.",
        usage="plot [m1, m2] [, residuals] [, straight | original]\n"
        "plot x, y1, y2 [, curve = a*x]\n"
        'plot ... [, log_x, log_y] [, labels = ["A", "B"], x_label = "...", y_label = "..."]\n'
        '         [, caption = "..."] [to "fit.png"]\n'
        "plot residuals | qq | ellipse, a, b\n"
        "plot y [, budget]\n"
        "plot a, b [, p = 0.95]",
        options={
            "residuals": "add a panel of residuals, or draw them alone",
            "straight": "take the axes on which the model is a straight line",
            "original": "undo a transformation of the left side, as of 1/v",
            "curve": "draw this formula too",
            "log_x, log_y": "logarithmic axes",
            "labels": "the entries of the legend",
            "x_label, y_label": "the whole label of an axis, with its unit",
            "caption": "the figure's caption in a report",
            "qq": "the residuals against the normal distribution",
            "ellipse": "the joint confidence region of two parameters",
            "budget": "the inputs' shares of the variance",
            "p": "what the bands or the region hold; 0.95 unless given",
            "to": "write it to a .png, .svg or .pdf file",
        },
        example='x = [1, 2, 3, 4]; y = [2.1, 3.9, 6.2, 7.8]; m = fit y = a + b*x\nplot m, residuals to "fit.png"',
        clauses=("to",),
    ),
}
