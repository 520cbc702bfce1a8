"""The command that plots."""

from typing import Any

from symerr.document.figures import image_bytes
from symerr.document.files import replacing
from symerr.document.formats import IMAGE_ENDINGS
from symerr.document.result import Document, Result
from symerr.errors import SymerrError
from symerr.reports.plot import KINDS, OF_A_FIT, figure
from symerr.session.context import CommandSpec, Context
from symerr.session.reporting import Written, _target, _words
from symerr.syntax.tree import Command


class Plot(Document):
    pass


def _plot(context: Context, command: Command) -> Result:
    operands, options = context.arguments(command, 0, 5, ("caption",))
    logs, operands = _words(context, operands, ("log_x", "log_y"))
    kinds, operands = _words(context, operands, KINDS)
    kind = kinds[0] if kinds else None
    if kind in OF_A_FIT or not operands:
        subjects: tuple[Any, ...] = (context.fit(), *(operand.span.excerpt for operand in operands))
    else:
        subjects = tuple(map(context.quantity, operands))
    drawn = figure(
        subjects, kind, context.style, context.max_trials, [word[-1] for word in logs], options.get("caption")
    )
    if not (path := _target(context, command)):
        return Plot(drawn)
    if path.suffix.lower() not in IMAGE_ENDINGS:
        raise SymerrError(f"a plot is saved as one of {' '.join(IMAGE_ENDINGS)}", command.span)
    with replacing(path) as draft:
        draft.write_bytes(image_bytes(drawn, path.suffix.lower()[1:]))
    return Written("plot", Plot(drawn), path)


COMMANDS = {
    "plot": CommandSpec(
        _plot,
        'plot [residuals | qq | ellipse, a, b] [, log_x, log_y] [, caption = "..."] [to "fit.png"]'
        "\nplot x, y\nplot y [, budget]",
        "Plot the fit, columns, or a result's distribution or budget",
        'x = [1, 2, 3, 4]; y = [2.1, 3.9, 6.2, 7.8]; fit y = a + b*x\nplot residuals to "residuals.png"',
        clauses=("to",),
    ),
}
