"""A script and its results as a document: comments become headings and prose."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from symerr.document.math import Math, applied
from symerr.document.model import Block, Code, Heading, Number, Paragraph, Symbol, Table, Text
from symerr.document.widths import broken, equation
from symerr.quantities.display import shown
from symerr.quantities.graph import Operation
from symerr.quantities.quantity import Quantity
from symerr.reports.as_typed import AsTyped, is_printable, named
from symerr.reports.numbers import digits_for
from symerr.reports.outline import Outline

_MOST_ROWS, _MOST_COLUMNS = 30, 6


def prose(comments: Sequence[tuple[int, str]]) -> Iterator[Block]:
    """From (line, text) pairs. `# # Title` and `## Section` are headings; an empty comment or line parts paragraphs."""
    lines: list[str] = []
    for position, (line, text) in enumerate(comments):
        heading = re.fullmatch(r"( ?)(#{1,3})\s+(.*)", text)
        if lines and (heading or not text.strip() or line > comments[position - 1][0] + 1):
            yield Paragraph(" ".join(lines))
            lines = []
        if heading:
            yield Heading(heading[3], min(3, len(heading[2]) + (not heading[1])))
        elif re.search(r"\w", text) and not text.startswith("!"):
            lines.append(text.strip())
    if lines:
        yield Paragraph(" ".join(lines))


def is_input(quantity: Quantity) -> bool:
    return type(quantity.origin) is not Operation or quantity.origin.stated


def _typed(value: float, u: float, unit: str = "") -> list[Text]:
    """An input as it was given, or rounded if it was worked out."""
    whole = digits_for(value, 6) is None
    return [
        Number(value, None if whole or u else 6, unit, None if whole else u),
        Number(u, digits_for(u, 2), unit) if u else "exact",
    ]


def inputs(quantities: Sequence[Quantity]) -> Iterator[Block]:
    """Single inputs make one table, and columns of one length another."""
    for shape, group in groupby(quantities, lambda each: each.shape):
        members = list(group)
        if not shape:
            rows = [[Symbol(q.name or ""), *_typed(q.value, q.u, q.unit)] for q in members]
            yield Table(["quantity", "value", "standard uncertainty"], rows)
            continue
        for start in range(0, len(members), _MOST_COLUMNS):
            yield _columns(members[start : start + _MOST_COLUMNS])


def _columns(columns: Sequence[Quantity]) -> Table:
    count = columns[0].value.size
    chosen: list[Any] = list(range(count)) if count <= _MOST_ROWS else [*range(8), None, count - 2, count - 1]
    header: list[Text] = [[Symbol(q.name or ""), f" ({q.unit})" if q.unit else ""] for q in columns]

    def cell(column: Quantity, row: int) -> Text:
        value, u = column.value.item(row), column.u.item(row)
        return "" if value != value else shown(value, u) if u else Number(value, digits_for(value, 6))

    rows = [["…" if row is None else cell(q, row) for q in columns] for row in chosen]
    return Table(header, rows, f"{count:,} rows" * (count > _MOST_ROWS), align="r")


def formula_block(outline: Outline, source: str, parameters: Sequence[str] | None = None) -> Block:
    if not is_printable(outline.program):
        return Code(source)
    known = {at: named(name) for at, name in (*enumerate(outline.names), *outline.program.labels.items())}
    typed, lines = AsTyped(outline.program, known), []
    for index in outline.definitions:
        left, right = typed.definition(index)
        own: Math = known[index].math
        lines.append(broken(left or (own if parameters is None else applied(own, *map(Symbol, parameters))), right))
    return equation(*lines)
