"""A script and its results as a document: comments become headings and prose."""

import math
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import groupby

import numpy as np

from symerr.document.model import Block, Heading, Number, Paragraph, Symbol, Table, Text, as_given
from symerr.document.rounding import TYPED_DIGITS, is_typed
from symerr.graph.sources import Source
from symerr.primitives.elementwise import Operation
from symerr.primitives.linear import Concatenate
from symerr.quantities.display import shown
from symerr.quantities.quantity import Quantity
from symerr.reports.derivation import input_table

_LEAST_ROWS, _MOST_ROWS, _MOST_COLUMNS, _MOST_DECIMALS = 5, 25, 6, 7
_BETWEEN = "\u00a0"


def prose(comments: Sequence[tuple[int, str]]) -> Iterator[Block]:
    """From (line, text) pairs. `# # Title` and `## Section` are headings; an empty comment or line parts paragraphs."""
    lines: list[str] = []
    for position, (line, text) in enumerate(comments):
        heading = re.fullmatch(r"( ?)(#{1,3})\s+(.*)", text)
        is_item = re.match(r"\s*([-*•]|\d+\.)\s", text)
        if lines and (heading or is_item or not text.strip() or line > comments[position - 1][0] + 1):
            yield Paragraph(" ".join(lines))
            lines = []
        if heading:
            yield Heading(heading[3], min(3, len(heading[2]) + (not heading[1])))
        elif re.search(r"\w", text) and not text.startswith("!"):
            lines.append(re.sub(r"^[-*]\s", "• ", text.strip()))
    if lines:
        yield Paragraph(" ".join(lines))


def is_input(quantity: Quantity) -> bool:
    origin = quantity.origin
    return type(origin) in (Source, Concatenate) or (type(origin) is Operation and origin.stated)


def inputs(quantities: Sequence[Quantity]) -> Iterator[Block]:
    """Single inputs make one table, and columns of one length another."""
    for shape, group in groupby(quantities, lambda each: each.shape):
        members = list(group)
        if not shape:
            yield input_table([each.name or "" for each in members], members)
            continue
        for start in range(0, len(members), _MOST_COLUMNS):
            yield _columns(members[start : start + _MOST_COLUMNS])


def _cells(column: Quantity, rows: Sequence[int]) -> list[Text]:
    """Typed numbers get the same count of decimals throughout."""
    values, us = (np.take(numbers, rows).tolist() for numbers in (column.value, column.u))
    places = [
        Decimal(f"{value:.{TYPED_DIGITS}g}").normalize().as_tuple().exponent for value in values if value == value
    ]
    last = min([0, *map(int, places)])
    is_even = all(map(is_typed, filter(math.isfinite, values))) and last > -_MOST_DECIMALS
    return [
        ""
        if value != value
        else shown(value, u)
        if u
        else Number(value, decimals=-last)
        if is_even
        else as_given(value, 6)
        for value, u in zip(values, us)
    ]


def _columns(columns: Sequence[Quantity]) -> Table:
    """A long, narrow table is folded to stand side by side."""
    count = columns[0].size
    header: list[Text] = [[Symbol(q.name or ""), f" ({q.unit})" * bool(q.unit)] for q in columns]
    folds = max(1, min(_MOST_COLUMNS // len(columns) - any(np.any(q.u) for q in columns), count // _LEAST_ROWS))
    is_cut = count > _MOST_ROWS * folds
    chosen = [*range(_LEAST_ROWS), count - 1] if is_cut else range(count)
    rows = list(map(list, zip(*(_cells(column, chosen) for column in columns))))
    if is_cut:
        return Table(header, [*rows[:-1], ["…"] * len(columns), rows[-1]], f"{count:,} rows", align="r")
    height = -(-count // folds)
    rows += [[""] * len(columns)] * (height * folds - count)
    folded = [[cell for part in rows[row::height] for cell in (_BETWEEN, *part)][1:] for row in range(height)]
    return Table(([_BETWEEN, *header] * folds)[1:], folded, align="r")
