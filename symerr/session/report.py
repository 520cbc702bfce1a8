"""A script run into a document."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any, Protocol

from symerr.algebra.translate import Translator
from symerr.document.model import Block, Code, Paragraph, Symbol
from symerr.document.result import Document, Result
from symerr.errors import SymerrError, SymerrWarning
from symerr.quantities.display import shown
from symerr.quantities.quantity import Quantity
from symerr.regression.fit import Fit
from symerr.reports import script
from symerr.reports.fits import typeset_summary
from symerr.reports.outline import outline
from symerr.session.context import Context
from symerr.session.presentation import presented
from symerr.syntax.parser import parse
from symerr.syntax.tree import Command, Comment, Correlation, Definition, FunctionDefinition, Statement
from symerr.tables.load import Table

Entry = tuple[str, Any]  # a "comment", an "input" or a "block"


class Runner(Protocol):
    """What a report needs of a session."""

    context: Context

    def execute(self, written: Statement, show: bool = False) -> list[Result]: ...


def document_of(text: str, session: Runner) -> Document:
    statements = parse(text)
    entries = [entry for at in range(len(statements)) for entry in _entries(session, statements, at)]
    blocks: list[Block] = []
    for kind, group in groupby(entries, lambda entry: entry[0]):
        items = [item for _, item in group]
        blocks += script.prose(items) if kind == "comment" else script.inputs(items) if kind == "input" else items
    return Document(*blocks, **asdict(session.context.style))


def _is_derived_next(statements: Sequence[Statement], at: int) -> bool:
    """A derivation starts with the model, so the model is not set twice."""
    statement = statements[at]
    following = next((each for each in statements[at + 1 : at + 20] if not isinstance(each, Comment)), None)
    if not isinstance(following, Command) or following.name != "derive" or following.clauses.get("to"):
        return False
    return following.items[0].data in (
        statement.names if isinstance(statement, Definition) else [getattr(statement, "name", "")]
    )


def _entries(session: Runner, statements: Sequence[Statement], at: int) -> Iterator[Entry]:
    statement = statements[at]
    if isinstance(statement, Comment):
        yield "comment", (statement.span.line, statement.text)
        return
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SymerrWarning)
        results = session.execute(statement, show=isinstance(statement, Definition))
    if not _is_derived_next(statements, at):
        yield from _set_out(
            session, statement, results, is_last=all(isinstance(s, Comment) for s in statements[at + 1 : at + 50])
        )
    for message in dict.fromkeys(str(warning.message) for warning in caught if warning.category is SymerrWarning):
        yield "block", Paragraph(f"{message[0].upper()}{message[1:]}.", caution=True)


def _set_out(session: Runner, statement: Statement, results: list[Result], is_last: bool) -> Iterator[Entry]:
    if isinstance(statement, Correlation):
        kind = "correlation" if statement.kind == "corr" else "covariance"
        a, b = (Symbol(node.data) for node in statement.pair)
        given = session.context.quantity(statement.body)
        yield "block", Paragraph([f"The {kind} of ", a, " and ", b, " is ", shown(given.value, 0, given.unit), "."])
    elif isinstance(statement, Definition | FunctionDefinition):
        yield from _definition(session, statement, results, is_last)
    else:
        for result in results:
            yield from _result(result)


def _definition(
    session: Runner, statement: Definition | FunctionDefinition, results: list[Any], is_last: bool
) -> Iterator[Entry]:
    is_value = [isinstance(each, Quantity) for each in results]
    calls = {node.data for node in statement.body.walk() if node.kind == "call"}
    if (
        results
        and all(is_value)
        and all(map(script.is_input, results))
        and not calls & {"mean", "sum", "weighted_mean"}
    ):
        yield from (("input", each) for each in results)
        return
    yield "block", _typeset(session, statement)
    if results and all(is_value) and (is_last or calls & {"predict", "predict_new", "calibrate"}):
        for result in results:
            yield from _result(result)


def _typeset(session: Runner, statement: Definition | FunctionDefinition) -> Block:
    context, source = session.context, statement.span.source
    name = statement.name if isinstance(statement, FunctionDefinition) else statement.names[0]
    needs = context.workspace.cells[f"{name}()" if isinstance(statement, FunctionDefinition) else name].needs
    translator = Translator(context.workspace.functions_for(needs), context.procedures())
    try:
        output, builder = translator.translate(statement.body, name), translator.builder
    except SymerrError:
        return Code(source)
    known = {index: name for name, index in translator.inputs.items()}
    known |= {index: builder.spans[index].excerpt for index, step in enumerate(builder.steps) if step.op == "call"}
    leaves = [index for index in builder.reached([output], known) if index in known]
    model = outline(builder.finish(leaves, [output]), [known[leaf] for leaf in leaves], [], name)
    return script.formula_block(model, source, getattr(statement, "parameters", None))


def _result(result: Result) -> Iterator[Entry]:
    if isinstance(result, Table):
        yield from (("input", each.named(name)) for name, each in result.items() if isinstance(each, Quantity))
        return
    if isinstance(result, Quantity) and result.shape:
        yield "input", result
        return
    blocks = typeset_summary(result) if isinstance(result, Fit) else presented(result).blocks()
    yield from (("block", block) for block in blocks)
