"""What the analyses of a single result share."""

import math
from collections.abc import Collection
from functools import partial
from operator import is_not

import numpy as np

from symerr.document.model import Inline, Symbol, Words
from symerr.errors import SymerrError
from symerr.first_order.chain_rule import jacobian
from symerr.first_order.dof import effective_dof
from symerr.first_order.moments import covariance_factor, norms
from symerr.graph.sources import Source
from symerr.graph.walk import ancestry, named_inputs, rebuilt, sources_of
from symerr.inputs.given import as_quantity
from symerr.inputs.groups import from_factor
from symerr.primitives.elementwise import Operation
from symerr.primitives.implicit import LeastSquares
from symerr.primitives.linear import Gather
from symerr.quantities.operations import elementary
from symerr.quantities.quantity import Quantity
from symerr.quantities.shifting import shifted_by
from symerr.sampling.zero_counts import where_exact
from symerr.units.unit import PLAIN


def as_scalar(given: object, analysis: str) -> Quantity:
    quantity = as_quantity(given)
    if quantity.shape:
        name = quantity.name or "y"
        hint = f"take one row, as in {name}[0], or the mean"
        raise SymerrError(f"{analysis} needs a single number, but {quantity.name or 'this'} is a column", hint=hint)
    if math.isnan(quantity.value):
        raise SymerrError(f"{analysis} needs a value, but {quantity.name or 'this'} is missing")
    quantity = where_exact(quantity)
    if quantity.known_u is not None and not math.isnan(quantity.known_u):
        return quantity
    if any([np.isnan(source.u).any() for source in sources_of(ancestry([quantity]))]) and math.isnan(quantity.u):
        raise SymerrError(f"{analysis} needs an uncertainty, but that of {quantity.name or 'this'} is unknown")
    return quantity


def source_names(*results: Quantity) -> dict[Source, str]:
    pairs = [pair for result in results for pair in named_inputs(result)]
    return {node.origin: name for name, node in reversed(pairs) if isinstance(node.origin, Source)}


def title(name: str | None) -> Inline:
    return Symbol(name) if name else Words("the result", Symbol("y"))


def _row_taken(node: Quantity, fit: Quantity) -> int | None:
    """Which parameter a single number is. One for a level is a row of a column of them."""
    if node.shape or not isinstance(node.origin, Gather):
        return None
    row, whole = int(node.origin.rows), node.arguments[0]
    while whole.shape and (isinstance(step := whole.origin, Gather) or _only_renames(whole)):
        row = int(np.ravel(step.rows)[row]) if isinstance(step, Gather) else row
        whole = whole.arguments[0]
    return row if whole is fit else None


def _only_renames(node: Quantity) -> bool:
    return isinstance(node.origin, Operation) and node.origin.program == elementary("same", (PLAIN,)).program


def _is_outside(nodes: Collection[Quantity], node: Quantity) -> bool:
    return node not in nodes


def with_parameters_as_inputs(result: Quantity) -> Quantity:
    """The same result to first order, with a fit's parameters in place of rows that reach it only so."""
    nodes = ancestry([result], lambda node: not isinstance(node.origin, LeastSquares))
    inputs: dict[Quantity, Quantity] = {}
    for fit in [node for node in nodes if isinstance(node.origin, LeastSquares)]:
        elsewhere = {source.owner for source in sources_of(ancestry([result], partial(is_not, fit)))}
        whole = jacobian(fit)
        own = whole.only([source for source in whole.per_row if source.owner not in elsewhere])
        picks = {node: row for node in nodes if (row := _row_taken(node, fit)) is not None}
        if not own or any([node is fit for node in ancestry([result], partial(_is_outside, picks))]):
            continue
        rest, used = whole.without(own.sources()), {row: node for node, row in picks.items()}
        own = own.take(np.array(sorted(used)))
        parameters = [used[row] for row in sorted(used)]
        pools = {source.pool for source in own.sources()}
        made = from_factor(
            [float(each.value) for each in parameters],
            covariance_factor(own),
            [f"{each.name} (rows)" if rest else each.name for each in parameters],
            [each.origin.unit for each in parameters],
            float(np.fmin.reduce(np.ravel(effective_dof(own, norms(own))), initial=math.inf)),
            pools.pop() if len(pools) == 1 else None,
        )
        by_row = {
            row: shifted_by(each, rest.take(row), used[row].name) if rest else each
            for row, each in zip(sorted(used), made)
        }
        inputs |= {node: by_row[row] for node, row in picks.items()}
    return rebuilt([result], inputs.get)[0] if inputs else result
