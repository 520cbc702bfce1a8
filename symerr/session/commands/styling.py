"""The commands that say how results are written."""

from dataclasses import asdict, fields, replace

from symerr.document.model import WORDED_OPTIONS, Style, style_of
from symerr.errors import SymerrError
from symerr.session.commands.reporting import PENDULUM
from symerr.session.commands.spec import CommandSpec
from symerr.session.context import Context
from symerr.syntax.tree import Command, Node

_FLAGS = [each.name for each in fields(Style) if each.default is False]
_LASTING = ("round", "words", "paper", *WORDED_OPTIONS)


def _style(context: Context, command: Command) -> None:
    """A way of writing numbers replaces the last one whole. The other options last until `style` stands alone."""
    words = {item: word for item in command.items if (word := _word_chosen(item))}
    others = replace(command, items=tuple(item for item in command.items if item not in words))
    operands, options = context.arguments(others, 0, len(_FLAGS), ("digits", "k", *_LASTING))
    options |= {item.children[0].data: {"true": True, "false": False}.get(word, word) for item, word in words.items()}
    options |= {operand.span.excerpt: True for operand in operands}
    if isinstance(digits := options.get("digits"), float) and digits.is_integer():
        options["digits"] = int(digits)
    if options.pop("pdg", False):
        options["digits"] = "pdg"
    current = asdict(context.style)
    kept = ["symbols", *(() if not options else current if options.keys() <= set(_LASTING) else _LASTING)]
    options.pop("plain", None)
    context.style = style_of({name: current[name] for name in kept} | options)


def _word_chosen(item: Node) -> str | None:
    """As in `round = up`, which needs no quotes."""
    if item.kind != "equation" or item.children[0].data not in ("round", "words", "paper"):
        return None
    return item.children[1].data.lower() if item.children[1].kind in ("name", "text") else None


def _symbol(context: Context, command: Command) -> None:
    symbols = dict(context.style.symbols)
    for item in command.items or (Node("none", command.span),):
        if [child.kind for child in item.children] != ["name", "text"] or item.kind != "equation":
            raise SymerrError("symbol takes a name and its LaTeX", item.span, r'write symbol Tabs = "T_\mathrm{abs}"')
        symbols[item.children[0].data] = item.children[1].data
    context.style = style_of({**asdict(context.style), "symbols": symbols})


COMMANDS = {
    "style": CommandSpec(
        _style,
        summary="How results and reports are written; alone, it restores the default",
        about="Sets how numbers and pages are written from now on. A way of writing numbers replaces the last one, "
        "while the other options last until style stands alone.",
        usage="style [digits = 1 | pdg] [, concise | scientific | engineering | relative]"
        " [, expanded | k = 2] [, decimal_comma]\nstyle round = up\n"
        'style author = "...", date = "...", footer = "...", paper = a4 | a5 | letter | legal\n'
        'style words = false [, table = "Tabelle", figure = "Abbildung"]',
        options={
            "digits": "how many digits an uncertainty has; 2 unless given",
            "pdg": "one or two, by the Particle Data Group's rule",
            "concise": "9.810(53)",
            "scientific, engineering": "always a power of ten, or one in steps of three",
            "relative": "the uncertainty in percent",
            "expanded, k": "the expanded uncertainty, for 95% or for this k",
            "decimal_comma": "9,81",
            "round": "with up, an uncertainty is never rounded down",
            "author, date, footer, paper": "for the pages of a report",
            "words": "with false, a report has no words but yours",
            "table, figure": "what stands before their numbers",
        },
        example=PENDULUM + "style concise, digits = 1\ng",
    ),
    "symbol": CommandSpec(
        _symbol,
        summary="How a name is typeset",
        about="Gives a name its symbol in documents and plots. Names such as theta_0 and x_bar need none.",
        usage='symbol name = "LaTeX"',
        example=r'symbol Tamb = "T_\mathrm{ambient}"',
    ),
}
