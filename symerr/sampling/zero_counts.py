"""A count of zero adds no variance to a sum of rows, but taken alone it could well have been one."""

import numpy as np

from symerr.arrays import Array
from symerr.errors import SymerrError
from symerr.first_order.chain_rule import first_order, jacobian
from symerr.first_order.moments import norms
from symerr.graph.maps import Selection
from symerr.graph.node import LINEAR, N
from symerr.graph.sources import Source, new_key
from symerr.graph.walk import ancestry, rebuilt, sources_of
from symerr.sampling.shapes import proportion_deviation


def where_exact(node: N) -> N:
    """The model that gives the u and the distribution of the rows that first order calls exact, if it has any."""
    is_settled = isinstance(node.known_u, float) and node.known_u and (not node.notes or node.notes.method == LINEAR)
    return node if is_settled or np.all(first_order(node).u) else with_zeros_alone([node])[0]


def with_zeros_alone(results: list[N]) -> list[N]:
    """The same models, for a decision on each row of the first. A zero there gets the u that it would have alone.

    Where rows are summed with others that have a u, they stay as they are.
    """
    for source in sources_of(ancestry(results[:1])):
        if source.distribution not in ("counts", "proportion") or not np.ndim(source.value):
            continue
        if not (is_zero := _spreads_of(source) == 0).any():
            continue
        is_exact_row = norms(jacobian(results[0]).only([source])) == 0
        if isinstance(source.u, float):  # from a table, which holds no slope for a row with no u
            if np.any(is_exact_row):
                hint = "load the numbers that were counted, and compute the result from those"
                raise SymerrError("a zero among these counts has no uncertainty in its table", hint=hint)
            continue
        alone = _with_unseen(source, 1.0 * is_zero)
        changed = rebuilt(results, {node: node.of(alone) for node in ancestry(results) if node.origin is source}.get)
        part = jacobian(changed[0]).only([alone])
        is_row_by_row = all([isinstance(block.plain, Selection) for block in part.per_row.values()])
        if is_row_by_row or np.any(is_exact_row & (norms(part) > 0)):
            results = changed
    return results


def _spreads_of(source: Source) -> Array:
    events, trials = np.asarray(source.form[0]), source.form[1]
    return events if source.distribution == "counts" else events * (trials - events)


def _with_unseen(source: Source, unseen: Array) -> Source:
    form = *source.form[:-1], unseen
    u = np.sqrt(form[0] + unseen) if source.distribution == "counts" else proportion_deviation(*form)
    return source.replaced(new_key(), u=u, form=form)
