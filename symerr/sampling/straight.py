"""Trials of the linear part of a model, without drawing each row beneath it.

A linear function of normal rows is itself exactly normal, so the mean of a million of them takes one draw.
"""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from symerr.arrays import Array, Index
from symerr.first_order.chain_rule import jacobian
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.moments import are_independent, covariance_factor
from symerr.graph.node import Node
from symerr.graph.sources import Group, Source, new_source

MOST_ROWS = 256  # with more, or with rows that are not normal, the linear steps are run like any others


class StraightPart(NamedTuple):
    places: dict[Node, slice]
    values: Array
    sources: list[Source]  # all scalar
    weights: Array  # (rows, sources)

    def trials(self, draws: Array) -> Iterator[tuple[Node, Array]]:
        # einsum, unlike BLAS, adds in the same order on any number of threads.
        moved = np.einsum("ij,jk->ik", self.weights, draws)
        moved += self.values[:, None]
        return ((node, moved[place]) for node, place in self.places.items())


def straight_part(frontier: Mapping[Node, Index | None]) -> StraightPart | None:
    """For these rows of the highest linear nodes, if it serves."""
    counts = [node.size if rows is None else rows.size for node, rows in frontier.items()]
    if not 0 < sum(counts) <= MOST_ROWS or all([isinstance(node.origin, Source) for node in frontier]):
        return None
    parts = [jacobian(node) if rows is None else jacobian(node).take(rows) for node, rows in frontier.items()]
    whole = Jacobian.stacked(parts)
    if not all([s.distribution == "normal" and (s.dof == math.inf or s.pool) for s in whole.per_row]):
        return None
    sums, weights = _normal_sums(Jacobian(whole.rows, None, whole.per_row))
    if not np.isfinite(weights := np.hstack([whole.shared_matrix(), weights])).all():
        return None
    starts = np.cumsum([0, *counts]).tolist()
    values = [np.ravel(node.value)[slice(None) if rows is None else rows] for node, rows in frontier.items()]
    places = dict(zip(frontier, map(slice, starts, starts[1:])))
    return StraightPart(places, np.concatenate(values), [*whole.shared, *sums], weights)


def _normal_sums(by_rows: Jacobian) -> tuple[list[Source], Array]:
    """Scalar sources and their weights, with the joint distribution of these sums. Each pool keeps its own."""
    pools: dict[tuple[int | None, float], list[Source]] = {}
    for source in by_rows.per_row:
        pools.setdefault((source.pool, source.dof) if source.dof < math.inf else (None, math.inf), []).append(source)
    if not pools:
        return [], np.empty((by_rows.rows, 0))
    parts = [by_rows.only(members) for members in pools.values()]
    factor = covariance_factor(Jacobian.stacked(parts))
    group, sums = None if are_independent(parts) else Group(np.eye(factor.shape[1])), []
    for pool, dof in pools:
        sums += [new_source(0.0, 1.0, dof=dof, pool=pool, group=group, member=at) for at in range(factor.shape[1])]
    return sums, np.hstack(np.split(factor, len(pools)))
