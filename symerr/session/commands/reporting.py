"""The commands that derive, show and export."""

from dataclasses import asdict, replace
from typing import Any

from symerr.algebra.ordering import dependency_order
from symerr.codegen.code import ExportedCode, export
from symerr.document.formulas import with_mathematics
from symerr.document.model import Style
from symerr.document.result import Result
from symerr.errors import SymerrError, located
from symerr.inputs.text import TextResult
from symerr.propagation.formula import Formula
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.quantity import Quantity
from symerr.reports.derive import derive, derive_unspecified
from symerr.reports.show import Shown, parts, require_like
from symerr.reports.tables import Named
from symerr.session.cell import Cell
from symerr.session.commands.operands import Written, bare_words, target_of
from symerr.session.commands.spec import CommandSpec
from symerr.session.context import Context, single
from symerr.session.members import member, members_of
from symerr.session.workspace import Undefined
from symerr.syntax.tree import Command, Definition, FunctionDefinition, Node

_MOST_SHOWN = 1000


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


def _is_constant(cell: Cell | None) -> bool:
    statement = cell.statement if cell else None
    if not isinstance(statement, Definition):
        return isinstance(statement, FunctionDefinition)
    return not any(node.kind == "bare_unit" for node in statement.body.walk()) and not _is_measured(statement.body)


def _subject(context: Context, node: Node) -> Quantity | ComplexQuantity | Formula:
    """With values if there are any, else as a formula."""
    try:
        return context.real_or_complex(node)
    except Undefined:
        if node.kind == "name" and node.data not in context.workspace.cells:
            raise
        return _as_formula(context, node)


def _derive(context: Context, command: Command) -> Result:
    words, operands = bare_words(context, context.arguments(command, 0, 2)[0], ("short", "full", "fit"))
    if len(operands) > 1:
        raise SymerrError("derive takes one result", command.span, "see help derive")
    functions = [
        *context.procedures(),
        *context.workspace.host_functions,
        *(key[:-2] for key in context.workspace.cells if key.endswith("()")),
    ]
    derivation = derive_unspecified(operands[0], functions) if operands else None
    if derivation is None:
        fit = context.fit_named(operands[0]) if operands else context.last_fit()
        subject = _subject(context, operands[0]) if fit is None else single(fit)
        derivation = derive(subject, short="short" in words)
    if not (path := target_of(context, command)):
        return derivation
    derivation.save(path, **asdict(context.style))
    return Written("derivation", derivation, path)


def _export(context: Context, command: Command) -> Result:
    words, operands = bare_words(context, context.arguments(command, 1, 2)[0], ("covariances",))
    language = command.clauses["to"][0].span.excerpt.strip('"').lower() if "to" in command.clauses else "python"
    if len(operands) != 1:
        raise SymerrError("export takes one result", command.span, "see help export")
    return ExportedCode(language, export(_subject(context, operands[0]), language, covariances=bool(words)))


def _show(context: Context, command: Command) -> Result:
    operands, options = context.arguments(command, 1, _MOST_SHOWN, ("caption", "k"))
    words, operands = bare_words(context, operands, ("expanded",))
    if not operands or not isinstance(caption := options.get("caption", ""), str):
        raise SymerrError("show takes results, and a caption in quotes", command.span, "see help show")
    named: list[Named] = []
    for operand in operands:
        with located(operand.span):
            for part in _to_show(context, operand):
                named.append(part)
                require_like(named[0], part)
    shown = Shown(named, caption, Style(k=options.get("k")).k, bool(words))
    if not (path := target_of(context, command)):
        return shown
    style = {name: value for name, value in asdict(context.style).items() if name not in ("author", "date", "footer")}
    replace(shown, caption=with_mathematics(caption)).save(path, fragment=path.suffix.lower() == ".tex", **style)
    return Written("table", shown, path)


def _to_show(context: Context, operand: Node) -> list[Named]:
    """A named table or fit stands for all that it holds."""
    if operand.kind == "name" and (holder := context.workspace.holder(operand.data)) is not None:
        return [part for name in members_of(holder) for part in parts(name, member(holder, f"{operand.data}.{name}"))]
    found = context.result(operand)
    if isinstance(found, TextResult) and isinstance(found.value, str):
        raise SymerrError("this is text, where a result is needed", hint='for a caption, write caption = "..."')
    name = (operand.children[0] if operand.kind == "convert" else operand).span.source
    return parts(name, found.value if isinstance(found, TextResult) else found)


PENDULUM = "L = 0.995 ± 0.002; T = 2.001 ± 0.004; g = 4*pi**2*L/T**2\n"

COMMANDS = {
    "derive": CommandSpec(
        _derive,
        summary="The propagation formula, step by step",
        about="Sets out how a result's uncertainty follows from its inputs: the derivatives, the formula, and the "
        "numbers put in. A formula with no values yet gets the steps in symbols, and a fit gets its own.",
        usage='derive y [, short] [to "y.pdf"]\nderive fit',
        options={"short": "leave out the derivatives and the general law", "to": "write it to a document"},
        example="z = x/y\nderive z\n" + PENDULUM + "derive g, short",
        clauses=("to",),
    ),
    "show": CommandSpec(
        _show,
        summary="A table of columns, or of single results",
        about="Puts single results, or columns of one length, in a table with their uncertainties and units.",
        usage='show a, b, c [, caption = "..."] [, expanded | k = 2] [to "table.xlsx"]',
        options={
            "caption": "the text above the table",
            "expanded": "give the expanded uncertainty U, for 95%",
            "k": "give U for this coverage factor",
            "to": "write it to a spreadsheet, with every digit, or to a document",
        },
        example=PENDULUM + "show L, T, g, k = 2\nx = [1, 2, 3] ± 0.1; y = x**2\nshow x, y",
        clauses=("to",),
    ),
    "export": CommandSpec(
        _export,
        summary="Stand-alone code for a value and its uncertainty",
        about="Prints code that computes a result and its first-order uncertainty without symerr.",
        usage="export y [, covariances] [to python | c | matlab | excel]",
        options={"covariances": "take the covariance of each pair of inputs too", "to": "Python, unless given"},
        example=PENDULUM + "export g to c",
        clauses=("to",),
    ),
}
