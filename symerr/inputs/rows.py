"""Rows of a column or a matrix, chosen by position, by condition or by label."""

from typing import Any

import numpy as np

from symerr.algebra.functions import CONDITIONS
from symerr.arrays import Numbers
from symerr.errors import SymerrError, counted, did_you_mean, listed
from symerr.graph.node import Node, unit_of
from symerr.graph.walk import ancestry
from symerr.inputs.text import is_text
from symerr.primitives.elementwise import Operation
from symerr.primitives.linear import Concatenate, Gather
from symerr.quantities.arguments import as_count
from symerr.quantities.labels import aligned_labels, group_labels
from symerr.quantities.operations import IndexingError
from symerr.quantities.quantity import Quantity


def is_condition(quantity: Quantity) -> bool:
    """Whether its numbers stand for true and false, however they have since been renamed or rearranged."""

    def only_moves(node: Node) -> bool:
        origin = node.origin
        is_name = isinstance(origin, Operation) and len(origin.written.steps) == 1 and bool(node.args)
        return is_name or isinstance(origin, Gather | Concatenate)

    origins = [node.origin for node in ancestry([quantity], only_moves) if not only_moves(node)]
    return all(isinstance(each, Operation) and each.written.steps[-1].op in CONDITIONS for each in origins)


def position_of(given: object) -> int:
    return as_count(_exact(given), "a row's index", -(2**53), 2**53)


def _exact(given: object) -> Numbers:
    if not isinstance(given, Quantity) or unit_of(given):
        raise SymerrError("a row's index is a plain whole number")
    if np.any(given.u > 0):
        raise SymerrError("a row's index must be exact")
    return given.value


def _labelled_row(column: object, label: str) -> int:
    if not (labels := group_labels(column)):
        raise SymerrError("these rows have no labels", hint=f'choose them by a condition, as in x[kind == "{label}"]')
    if label not in labels:
        hint = did_you_mean(label, labels) or f"the groups are {listed(labels)}"
        raise SymerrError(f'there is no group "{label}"', hint=hint)
    return labels.index(label)


def _subscript(column: object, rows: int, given: Any) -> Any:
    """What NumPy takes for one axis, which has so many rows."""
    if isinstance(given, slice):
        return given
    if is_text(given):
        return _labelled_row(column, given) if isinstance(given, str) else [_labelled_row(column, g) for g in given]
    if isinstance(given, Quantity) and is_condition(given):
        if given.shape[:1] != (rows,):
            found = counted(len(given), "row") if given.shape else "a single value"
            raise SymerrError(f"the condition has {found}, but the column has {counted(rows, 'row')}")
        aligned_labels([column, given])
        return given.value == 1
    if not getattr(given, "shape", ()):
        return position_of(given)
    positions = np.asarray(_exact(given))
    if not np.all((positions == np.rint(positions)) & (abs(positions) < 2**53)):
        raise SymerrError("a row's index must be a whole number")
    if positions.size == rows > 2 and np.isin(positions, (0, 1)).all():
        hint = "for the rows that are marked 1, write a condition, as in x[flag == 1]"
        raise SymerrError("these zeros and ones could be positions or marks", hint=hint)
    return positions.astype(np.intp)


def chosen_rows(column: Any, *subscripts: object) -> Any:
    """Rows are chosen once, by value: Monte Carlo keeps the same ones in every trial."""
    shape = getattr(column, "shape", ())
    if len(subscripts) > len(shape):
        kind = ("a single value, and has no rows", "a column, and takes one index", "a matrix, and takes two indexes")
        raise SymerrError(f"{getattr(column, 'name', None) or 'this'} is {kind[min(len(shape), 2)]}")
    index = tuple(_subscript(column, rows, given) for rows, given in zip(shape, subscripts))
    try:
        return column[index if len(index) > 1 else index[0]]
    except IndexingError:
        raise
    except IndexError as error:
        raise IndexingError(f"cannot take these rows: {error}") from None
