"""The table of commands. Each module holds some, with their help."""

from symerr.document.result import Result
from symerr.session.commands import (
    analyses,
    data,
    fits,
    housekeeping,
    inference,
    laboratory,
    plotting,
    reporting,
    styling,
)
from symerr.session.commands.help import explained, overview
from symerr.session.commands.spec import CommandSpec
from symerr.session.context import Context
from symerr.syntax.tree import Command


def _help(context: Context, command: Command) -> Result:
    operands, _ = context.arguments(command, 0, 1)
    return explained(operands[0].span, COMMANDS, context.procedures()) if operands else overview(_GROUPS)


_HELP = CommandSpec(
    _help,
    summary="Examples of a command or a topic",
    about="Explains a command, a function or a part of the language. Alone, it lists them.",
    usage="help [topic]",
    example="help units",
    recorded=False,
)
_GROUPS = {
    "Results": analyses.COMMANDS,
    "The laboratory": laboratory.COMMANDS,
    "Fits": fits.COMMANDS | inference.COMMANDS,
    "Presentation": reporting.COMMANDS | styling.COMMANDS | plotting.COMMANDS,
    "Files and names": data.COMMANDS | housekeeping.COMMANDS | {"help": _HELP},
}
COMMANDS: dict[str, CommandSpec] = {name: spec for group in _GROUPS.values() for name, spec in group.items()}
