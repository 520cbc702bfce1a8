"""A script run into a document."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any, NamedTuple, Protocol

from symerr.algebra.translate import Translator, names_used
from symerr.document.model import Block, Code, Paragraph, Symbol
from symerr.document.result import Document, Result
from symerr.errors import SymerrWarning
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.display import shown
from symerr.quantities.quantity import Quantity
from symerr.regression.fit import Fit
from symerr.reports import script
from symerr.reports.as_typed import is_printable
from symerr.reports.derivation import model_equations
from symerr.reports.derive import Derivation
from symerr.reports.fits import typeset_summary
from symerr.reports.outline import outline
from symerr.session.context import Context
from symerr.session.presentation import presented
from symerr.session.reporting import Written
from symerr.syntax.parser import parse
from symerr.syntax.solving import solved_by
from symerr.syntax.tree import Command, Comment, Correlation, Definition, FunctionDefinition, Statement
from symerr.tables.load import Table

_FROM_THE_FIT = {
    "predict": "The fit's mean at",
    "predict_new": "One new observation at",
    "calibrate": "From the new readings",
}


class Entry(NamedTuple):
    kind: str  # "comment", "input" or "block"
    item: Any
    defines: Sequence[str] = ()


class Runner(Protocol):
    """What a report needs of a session."""

    context: Context

    def execute(self, written: Statement, show: bool = False) -> list[Result]: ...


def document_of(text: str, session: Runner) -> Document:
    statements = parse(text)
    last = next((each for each in reversed(statements) if not isinstance(each, Comment)), None)
    entries: list[Entry] = []
    for statement in statements:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", SymerrWarning)
            results = session.execute(statement, show=True)
        results = [result.content if isinstance(result, Written) else result for result in results]
        for result in results:
            if isinstance(result, Derivation):
                _drop_restated(entries, result.restates)
        entries += _set_out(session, statement, results, statement is last)
        for message in dict.fromkeys(str(warning.message) for warning in caught if warning.category is SymerrWarning):
            entries.append(Entry("block", Paragraph(f"{message[0].upper()}{message[1:]}.", caution=True)))
    blocks: list[Block] = []
    for kind, group in groupby(entries, lambda entry: entry.kind):
        items = [entry.item for entry in group]
        blocks += script.prose(items) if kind == "comment" else script.inputs(items) if kind == "input" else items
    return Document(*blocks, **asdict(session.context.style))


def _drop_restated(entries: list[Entry], names: Collection[str]) -> None:
    """A derivation sets out its model and inputs, so the definitions just before it need not."""
    start = len(entries)
    while start and entries[start - 1].defines:
        start -= 1
    entries[start:] = [entry for entry in entries[start:] if not all(name in names for name in entry.defines)]


def _set_out(session: Runner, statement: Statement, results: list[Any], is_last: bool) -> Iterator[Entry]:
    match statement:
        case Comment():
            yield Entry("comment", (statement.span.line, statement.text))
        case Correlation(kind, pair, body):
            a, b, given = Symbol(pair[0].data), Symbol(pair[1].data), session.context.quantity(body)
            start = "The correlation of " if kind == "corr" else "The covariance of "
            stated = Paragraph([start, a, " and ", b, " is ", shown(float(given.value), 0, given.unit), "."])
            yield Entry("block", stated, (a.name, b.name))
        case FunctionDefinition():
            yield Entry("block", _typeset(session, statement, statement.name))
        case Definition():
            yield from _definition(session, statement, results, is_last)
        case Command() if definitions := solved_by(statement):
            yield Entry("block", _typeset(session, definitions[0], None))
            for result in results if is_last else ():
                yield from _result(result)
        case _:
            for result in results:
                yield from _result(result)


def _definition(session: Runner, statement: Definition, results: list[Any], is_last: bool) -> Iterator[Entry]:
    body, has_values = statement.body, all(isinstance(each, Quantity) for each in results)
    if body.kind == "call" and body.data in _FROM_THE_FIT and has_values:
        given = ", ".join(argument.span.excerpt for argument in body.children)
        yield Entry("block", Paragraph(f"{_FROM_THE_FIT[body.data]} {given}:"))
        yield from _result(results[0])
    elif has_values and all(map(script.is_input, results)):
        yield from (Entry("input", each, [name]) for each, name in zip(results, statement.names))
    else:
        yield Entry("block", _typeset(session, statement, statement.names[0]), statement.names)
        if is_last and (has_values or isinstance(results[0], ComplexQuantity)):
            yield from _result(results[0])


def _typeset(session: Runner, statement: Definition | FunctionDefinition, name: str | None) -> Block:
    """With no name, just the equations that it solves."""
    context, parameters = session.context, getattr(statement, "parameters", None)
    translator = Translator(context.workspace.functions_for(names_used(statement.body)), context.procedures())
    output, builder = translator.translate(statement.body, name), translator.builder
    known = {index: name for name, index in translator.inputs.items()}
    for index, step in enumerate(builder.steps):
        if step.op == "call":
            text = builder.spans[index].excerpt
            known[index] = f"({text})" if step.data.name == "<measure>" and index != output else text
    leaves = [index for index in builder.reached([output], known) if index in known]
    model = outline(builder.finish(leaves, [output]), [known[leaf] for leaf in leaves], [], name)
    if not is_printable(model.program):
        return Code(statement.span.source)
    return model_equations(model, parameters, with_result=name is not None)


def _result(result: Result) -> Iterator[Entry]:
    if isinstance(result, Table):
        yield from (Entry("input", each.named(name)) for name, each in result.items() if isinstance(each, Quantity))
        return
    if isinstance(result, Quantity) and result.shape:
        yield Entry("input", result)
        return
    blocks = typeset_summary(result) if isinstance(result, Fit) else presented(result).blocks()
    yield from (
        Entry("block", block, [result.model.equation.text] if isinstance(result, Fit) else ()) for block in blocks
    )
