"""The errors of the solvers beneath a result, carried up to it by the sizes of the slopes."""

import numpy as np

from symerr.algebra.constructs import effort
from symerr.algebra.solver_errors import error_program
from symerr.arrays import Array, Numbers
from symerr.graph.node import Node
from symerr.graph.sources import Source
from symerr.graph.walk import ancestry
from symerr.kernels.operations import stacked
from symerr.primitives.elementwise import Operation


def solver_errors(root: Node) -> Array | None:
    """For each row; None if it rests on no solver."""
    errors: dict[Node, Array] = {}
    for node in ancestry([root]):
        origin, args = node.origin, node.arguments
        is_solved = isinstance(origin, Operation) and effort(origin.program)
        if isinstance(origin, Source) or not (is_solved or any([arg in errors for arg in args])):
            continue
        values, total = [arg.value for arg in args], np.zeros(node.size)
        if isinstance(origin, Operation) and is_solved:
            total += stacked(error_program(origin.program), values, node.shape or (1,)).ravel()
        if any([arg in errors for arg in args]):
            radii = [_shaped(errors[arg], arg) if arg in errors else None for arg in args]
            for slope, arg in zip(origin.expansion(node.value, values, radii).slopes, args):
                if slope and arg in errors:
                    total += slope.with_entries(np.abs).dot(errors[arg][:, None])[:, 0]
        errors[node] = np.nan_to_num(total, posinf=0)
    return errors.get(root)


def _shaped(rows: Array, like: Node) -> Numbers:
    return rows.reshape(like.shape) if like.shape else rows.item()
