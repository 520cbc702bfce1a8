"""The commands that derive, plot, export and set the style."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from symerr.algebra.ordering import dependency_order
from symerr.document.model import Paragraph, Style, style_of
from symerr.document.result import Document, Result
from symerr.errors import SymerrError
from symerr.export.code import ExportedCode, export
from symerr.propagation.formula import Formula
from symerr.reports.derive import derive, derive_unspecified
from symerr.session.context import CommandSpec, Context
from symerr.session.workspace import Undefined
from symerr.syntax.tree import Command, Definition, FunctionDefinition, Node

_FLAGS = [each.name for each in fields(Style) if each.default is False]


class Written(Document):
    """Says where a result went. A report shows the result instead."""

    def __init__(self, kind: str, content: Result, path: Path) -> None:
        super().__init__(Paragraph(f"The {kind} is in {path}"))
        self.content = content


def _words(context: Context, nodes: Any, known: Any) -> tuple[list[str], list[Node]]:
    """Bare words from `known` that the user has not defined as names, and the other nodes."""
    words = [
        node
        for node in nodes
        if node.kind == "name" and node.data in known and node.data not in context.workspace.cells
    ]
    return [word.data for word in words], [node for node in nodes if node not in words]


def _as_formula(context: Context, node: Node) -> Formula:
    """The definitions behind an expression. Measurements and data stay out, and so become its inputs."""
    cells = context.workspace.cells

    def needs(key: str) -> list[str]:
        statement = cells[key].statement if key in cells else None
        is_formula = (
            isinstance(statement, Definition) and len(statement.names) == 1 and not _is_measured(statement.body)
        )
        return list(cells[key].needs) if is_formula or isinstance(statement, FunctionDefinition) else []

    order = dependency_order(context.cell(node).needs, needs, lambda key: None)
    statements: list[Any] = [cells[key].statement for key in order if needs(key) or _is_constant(cells.get(key))]
    is_last = node.kind == "name" and statements and getattr(statements[-1], "names", ()) == (node.data,)
    lines = [statement.span.source for statement in statements] + ([] if is_last else [node.span.source])
    return Formula("\n".join(lines), context.workspace.host_functions)


def _is_measured(body: Node) -> bool:
    return any(node.kind in ("measure", "column", "text") for node in body.walk()) or (
        any(node.kind == "call" and node.data in Context().procedures() for node in body.walk())
    )


def _is_constant(cell: Any) -> bool:
    statement = cell and cell.statement
    is_plain = isinstance(statement, Definition) and not any(node.kind == "bare_unit" for node in statement.body.walk())
    return isinstance(statement, FunctionDefinition) or (is_plain and not _is_measured(statement.body))


def _subject(context: Context, node: Node) -> Any:
    """With values if there are any, else as a formula."""
    try:
        return context.real_or_complex(node)
    except Undefined:
        if node.kind == "name" and node.data not in context.workspace.cells:
            raise
        return _as_formula(context, node)


def _target(context: Context, command: Command) -> Path | None:
    target, *more = command.clauses.get("to", (None,))
    if more:
        raise SymerrError("to takes one file", command.span, "options come before it")
    return context.path(target) if target else None


def _derive(context: Context, command: Command) -> Result:
    words, operands = _words(context, context.arguments(command, 0, 2)[0], ("short", "full", "fit"))
    if len(operands) > 1:
        raise SymerrError("derive takes one result", command.span, "see help derive")
    functions = [
        *context.procedures(),
        *context.workspace.host_functions,
        *(key[:-2] for key in context.workspace.cells if key.endswith("()")),
    ]
    derivation = derive_unspecified(operands[0], functions) if operands else None
    if derivation is None:
        derivation = derive(_subject(context, operands[0]) if operands else context.fit(), short="short" in words)
    if not (path := _target(context, command)):
        return derivation
    derivation.save(path, **asdict(context.style))
    return Written("derivation", derivation, path)


def _export(context: Context, command: Command) -> Result:
    words, operands = _words(context, context.arguments(command, 1, 2)[0], ("covariances",))
    language = command.clauses["to"][0].span.excerpt.strip('"').lower() if "to" in command.clauses else "python"
    if len(operands) != 1:
        raise SymerrError("export takes one result", command.span, "see help export")
    return ExportedCode(language, export(_subject(context, operands[0]), language, covariances=bool(words)))


def _style(context: Context, command: Command) -> None:
    operands, options = context.arguments(command, 0, len(_FLAGS), ("digits", "k"))
    flags = {operand.span.excerpt: True for operand in operands if operand.span.excerpt != "plain"}
    if isinstance(digits := options.get("digits"), float) and digits.is_integer():
        options["digits"] = int(digits)
    if flags.pop("pdg", False):
        options["digits"] = "pdg"
    context.style = style_of({**flags, **options, "symbols": context.style.symbols})


def _symbol(context: Context, command: Command) -> None:
    symbols = dict(context.style.symbols)
    for item in command.items or (Node("none", command.span),):
        if [child.kind for child in item.children] != ["name", "text"] or item.kind != "equation":
            raise SymerrError("symbol takes a name and its LaTeX", item.span, r'write symbol Tabs = "T_\mathrm{abs}"')
        symbols[item.children[0].data] = item.children[1].data
    context.style = style_of({**asdict(context.style), "symbols": symbols})


_PENDULUM = "L = 0.995 ± 0.002; T = 2.001 ± 0.004; g = 4*pi**2*L/T**2\n"

COMMANDS = {
    "derive": CommandSpec(
        _derive,
        'derive y [, short] [to "y.pdf"]\nderive fit',
        "The propagation formula, step by step",
        "z = x/y\nderive z\n" + _PENDULUM + "derive g, short",
        clauses=("to",),
    ),
    "export": CommandSpec(
        _export,
        "export y [, covariances] [to python | c | matlab | excel]",
        "Stand-alone code for a value and its uncertainty",
        _PENDULUM + "export g to c",
        clauses=("to",),
    ),
    "style": CommandSpec(
        _style,
        "style [digits = 1 | pdg] [, concise | scientific | engineering | relative]"
        " [, expanded | k = 2] [, decimal_comma]",
        "How results are rounded and written; alone, it restores the default",
        _PENDULUM + "style concise, digits = 1\ng",
    ),
    "symbol": CommandSpec(
        _symbol, 'symbol name = "LaTeX"', "How a name is typeset", r'symbol Tamb = "T_\mathrm{ambient}"'
    ),
}
