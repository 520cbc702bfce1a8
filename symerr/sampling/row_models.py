"""Some rows of a result, each to be sampled for its own sake, with no regard to how they are correlated."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, cast, final

import numpy as np

from symerr.algebra.derivatives import is_linear
from symerr.algebra.program import Program
from symerr.arrays import Array, Index
from symerr.errors import SymerrError
from symerr.first_order.chain_rule import jacobian
from symerr.first_order.matrices import factor_of
from symerr.first_order.moments import are_independent, norms, row_correlations
from symerr.graph.node import Node
from symerr.graph.sources import Source
from symerr.graph.walk import Degree, degrees, sources_of
from symerr.kernels.careful import careful_components, careful_value, rounding_error
from symerr.kernels.curvature import curvature_along
from symerr.kernels.staircase import as_staircase, staircase_spread
from symerr.kernels.threads import share_out
from symerr.primitives.elementwise import Operation
from symerr.primitives.unrolling import Rows, Unlike, unrolled
from symerr.sampling.draws import AS_STATED, Manner, even_normals
from symerr.sampling.replay import Replay
from symerr.sampling.shapes import NORMAL, Form, form_of
from symerr.sampling.smooth import with_choices_fixed

MAX_WORK = 2**33  # trials times the rows that each goes through
MOST_LEAVES = 64  # for a formula to be written out
PROBES = 32
_USUAL_WORK, _DEAR = 2**27, 2**18
NEAR, _NEAREST = 2.0**-8, 2.0**-16  # scales at which a model is its own series


def affordable(cost: int, least: int, most: int, work: int = _USUAL_WORK, limit: int = MAX_WORK) -> int:
    """How many trials to run. A job is never made cheaper by simplifying its model."""
    if cost * least > limit:
        message = f"sampling this needs {least:,} trials of {cost:,} numbers each, and the limit is {limit:,} in all"
        raise SymerrError(message, hint="take fewer rows, or fewer trials")
    return most if cost * most <= work else max(least, 2 ** int(math.log2(max(1, work // cost))))


def largest(changes: Array) -> Array:
    return cast(Array, np.fmax.reduce(np.abs(changes), axis=1, initial=0.0))


def deviations(changes: Array) -> Array:
    """Each row's standard deviation over its finite draws, with no overflow in the squares."""
    count, squares = changes.shape[1], np.einsum("ij,ij->i", changes, changes)
    variances = squares / count - np.square(changes.sum(axis=1) / count)
    is_sound = (variances > 1e-250 + 1e-6 * squares / count) & (squares < 1e300)
    found, rows = np.sqrt(variances), np.flatnonzero(~is_sound)
    if (rows := rows[changes[rows].any(axis=1)]).size:
        inside = np.isfinite(changes[rows])
        counts, kept = np.count_nonzero(inside, axis=1), np.where(inside, changes[rows], 0.0)
        scale = np.maximum(largest(kept), np.finfo(float).tiny)
        kept /= scale[:, None]
        kept -= (kept.sum(axis=1) / counts)[:, None]
        kept *= inside
        found[rows] = scale * np.sqrt(np.einsum("ij,ij->i", kept, kept) / counts)
    return cast(Array, found)


class RowModel(ABC):
    values: Array
    least_trials: int
    _cells_at_a_time: int

    @property
    @abstractmethod
    def cost(self) -> int:
        """Of one trial of every row."""

    @abstractmethod
    def rounding(self) -> Array:
        """For each row, about the size of its rounding errors."""

    @abstractmethod
    def subset(self, rows: Index) -> Self: ...

    @abstractmethod
    def changes(self, trials: int, manner: Manner) -> Array:
        """(rows, trials). As many trials in another manner rest on the same draws."""

    @abstractmethod
    def quadratic(self, trials: int) -> Array:
        """The standard deviation of the second-order term."""

    @property
    def smooth(self) -> "RowModel":
        """The model whose series counts."""
        return self

    def beside_smooth(self, trials: int, manner: Manner) -> Sequence[Array]:
        """Its changes and those of its `smooth` form, on the same draws."""
        return [self.changes(trials, manner)] * 2

    def parts(self, trials: int, scale: float) -> tuple[Array, Array]:
        """The odd and the even part of the changes, with finite dof left out."""
        up, down = (self.changes(trials, Manner(each, with_dof=False)) for each in (scale, -scale))
        return (up - down) / 2, (up + down) / 2

    @property
    def probes(self) -> int:
        """How many draws a first look takes."""
        return PROBES

    def counted_spread(self, trials: int) -> Array:
        """Each row's standard deviation where it is known without drawing, and else NaN."""
        return np.full(self.values.size, np.nan)

    def distinct(self) -> tuple["RowModel", Index]:
        """Without the rows that repeat others, and for each row the one that stands for it."""
        return self, np.arange(self.values.size)

    def summarised(self, trials: int, summary: Callable[[Self], Sequence[Array]]) -> list[Array]:
        """Figures for each row, from a function of so many trials of some rows at a time."""
        size, count = max(1, self._cells_at_a_time // trials), self.values.size
        found: list[Sequence[Array]] = [()] * -(-count // size)

        def work(batches: Iterator[int]) -> None:
            for at in batches:
                found[at] = summary(self.subset(np.arange(at * size, min((at + 1) * size, count))))

        share_out(len(found), work)
        return [np.concatenate(figures) for figures in zip(*found)]


@final
class WholeModel(RowModel):
    """By replay of the graph."""

    least_trials, _cells_at_a_time = 256, 2**23

    def __init__(self, root: Node, rows: Index) -> None:
        self._root, self._rows, self.values = root, rows, np.ravel(root.value)[rows]
        self._rounding: Array | None = None
        self._last: tuple[int, Array] | None = None

    @cached_property
    def replay(self) -> Replay:
        return Replay([self._root], [self._rows if self._root.shape else None])

    @property
    def cost(self) -> int:
        return self.replay.cost

    @property
    def probes(self) -> int:
        return PROBES if self.cost < _DEAR else PROBES // 4

    def rounding(self) -> Array:
        """So near, an even change is only rounding; unless it is large, and shows a step just here."""
        if self._rounding is None:
            even = largest(self.parts(4, _NEAREST)[1])
            self._rounding = np.fmin(even, 1e-11 * self.replay.magnitude) + np.spacing(abs(self.values))
        return self._rounding

    @cached_property
    def _smooth_root(self) -> Node:
        return with_choices_fixed(self._root)

    @property
    def smooth(self) -> "WholeModel":
        return self if self._smooth_root is self._root else WholeModel(self._smooth_root, self._rows)

    def beside_smooth(self, trials: int, manner: Manner) -> Sequence[Array]:
        if self._smooth_root is self._root:
            return super().beside_smooth(trials, manner)
        both = Replay([self._root, self._smooth_root], [self._rows if self._root.shape else None] * 2)
        return np.split(both.outcomes(trials, manner) - both.values[:, None], 2)

    def quadratic(self, trials: int) -> Array:
        """From the even part of small changes.

        A sharp bend nearby can inflate it at one scale, and rounding at a smaller one, so the lesser of two counts.
        """
        smooth = self.smooth
        near, nearest = (deviations(smooth.parts(trials, scale)[1]) for scale in (NEAR, _NEAREST))
        return np.where(near > 100 * smooth.rounding(), np.fmin(near / NEAR**2, nearest / _NEAREST**2), 0.0)

    def subset(self, rows: Index) -> "WholeModel":
        return self if rows.size == self._rows.size else WholeModel(self._root, self._rows[rows])

    def changes(self, trials: int, manner: Manner) -> Array:
        """A scalar keeps its last trials as stated, which are judged first and then quoted."""
        if manner == AS_STATED and self._last and self._last[0] == trials:
            return self._last[1]
        changes = self.replay.outcomes(trials, manner)
        changes -= self.values[:, None]
        if manner == AS_STATED and self.values.size == 1:
            self._last = trials, changes
        return changes


@final
@dataclass
class FormulaModel(RowModel):
    """One program of a few inputs, which are independent or jointly normal. All rows share one set of even draws."""

    least_trials, _cells_at_a_time = 1024, 2**16

    operation: Operation
    values: Array
    centres: Array  # (inputs, rows); the uncertain inputs come first
    us: Array  # (uncertain inputs, rows)
    forms: Sequence[Form]
    factor: Array | None = None  # (rows, inputs, inputs), of each row's correlation matrix
    names: Sequence[str | None] = ()

    @property
    def program(self) -> Program:
        return self.operation.program

    @property
    def is_normal(self) -> bool:
        return all([form.name == "normal" for form in self.forms])

    @property
    def cost(self) -> int:
        return self.operation.cost(self.values.size) + self.values.size * (len(self.program.steps) - 1)

    def rounding(self) -> Array:
        moved = self.centres.copy()
        moved[: len(self.us)] += 2 * self.us
        return np.maximum(rounding_error(self.program, self.centres), rounding_error(self.program, moved))

    def subset(self, rows: Index) -> "FormulaModel":
        factor = None if self.factor is None else self.factor[rows]
        numbers = self.values[rows], self.centres[:, rows], self.us[:, rows]
        return FormulaModel(self.operation, *numbers, [form.subset(rows) for form in self.forms], factor, self.names)

    def distinct(self) -> tuple[RowModel, Index]:
        model, count = self, len(self.us)
        if is_linear(self.program, range(count)):  # only the us and the shapes matter
            centres = np.vstack([0 * self.us, self.centres[count:]])
            at_zero = list(centres[:, :, None])
            model = replace(self, centres=centres, values=self.operation.replay(at_zero, at_zero)[:, 0])
        settings: list[Array] = [np.ravel(each) for form in self.forms for each in form.parameters if np.ndim(each)]
        settings += [] if self.factor is None else [self.factor.reshape(len(self.factor), -1).T]
        cells = np.ascontiguousarray(np.vstack([model.centres, model.us, *settings]).T)
        _, firsts, repeats = np.unique(cells.view(f"V{cells[0].nbytes}"), return_index=True, return_inverse=True)
        return model.subset(firsts), repeats.ravel()

    def inputs(self, trials: int, manner: Manner) -> list[Array]:
        draws = even_normals(len(self.us), trials)
        mixed = draws[:, None] if self.factor is None else (self.factor @ draws).transpose(1, 0, 2)
        forms = self.forms if manner.with_shapes else [NORMAL] * len(self.forms)
        columns = zip(self.centres[:, :, None], self.us[:, :, None], forms, mixed)
        moved = [manner.scale * u * form.from_normal(each) + value for value, u, form, each in columns]
        return [*moved, *self.centres[len(moved) :, :, None]]

    def changes(self, trials: int, manner: Manner) -> Array:
        return self.operation.replay(self.inputs(trials, manner), list(self.centres[:, :, None])) - self.values[:, None]

    def directions(self) -> Array:
        """For each row, L with L·Lᵀ the covariance of all the inputs."""
        uncertain = self.us.T[:, :, None] * (np.eye(len(self.us)) if self.factor is None else self.factor)
        return np.pad(uncertain, ((0, 0), (0, len(self.centres) - len(self.us)), (0, 0)))

    def counted_spread(self, trials: int) -> Array:
        parts = self.is_normal and as_staircase(self.program, tuple(np.flatnonzero(self.us.any(axis=1)).tolist()))
        if not parts:
            return super().counted_spread(trials)
        inner, outer, op = parts

        def spread(part: FormulaModel) -> list[Array]:
            slopes = careful_components(inner, part.centres, np.ones(part.centres.shape))
            us = np.hypot.reduce(np.einsum("ir,riz->rz", slopes, part.directions()), axis=1, initial=0.0)
            return [staircase_spread(outer, op, part.centres, careful_value(inner, part.centres), us, trials)]

        return self.summarised(4, spread)[0]

    def quadratic(self, trials: int) -> Array:
        hessian = curvature_along(self.program, self.centres, self.directions(), third=False).hessian
        return cast(Array, np.hypot.reduce(hessian.reshape(self.values.size, -1), axis=1, initial=0.0) / math.sqrt(2))


def formula_model(program: Program, values: Array, leaves: Sequence[Rows], exact: Sequence[Array]) -> FormulaModel:
    """A leaf that is no source is taken as normal."""
    jacobians = [jacobian(node).take(rows) for node, rows in leaves]
    us, factor = np.array(list(map(norms, jacobians))), None
    if not are_independent(jacobians):
        correlations = np.nan_to_num(row_correlations([each.divided(u) for each, u in zip(jacobians, us)]))
        factor = factor_of(correlations) if np.count_nonzero(correlations) > us.size else None
    centres = np.array([*(leaf.values for leaf in leaves), *exact])
    origins = [leaf.node.origin for leaf in leaves]
    forms = [form_of(node.origin, rows) if isinstance(node.origin, Source) else NORMAL for node, rows in leaves]
    return FormulaModel(Operation.of(program), values, centres, us, forms, factor, [o.name for o in origins])


def row_models(root: Node, rows: Index, with_dof: bool) -> Iterator[tuple[Index, RowModel]]:
    """Models for these rows, each with the positions of its own among them. Both kinds give the same figures."""
    degree = degrees([root])
    sources = sources_of(degree)
    are_normal = all([source.distribution == "normal" for source in sources])
    has_dof = with_dof and any([source.dof < math.inf for source in sources])
    pending, left = ([] if has_dof else [np.arange(rows.size)]), [np.arange(rows.size * has_dof)]

    def descend(node: Node) -> bool:
        return degree[node] is Degree.CURVED or not are_normal

    while pending:
        own = pending.pop()
        try:
            program, leaves, exact = unrolled(root, rows[own], degree, descend, MOST_LEAVES)
        except Unlike as unlike:
            pending += [own[unlike.labels == label] for label in np.unique(unlike.labels)]
            continue
        if 0 < len(leaves) <= MOST_LEAVES and all([not leaf.node.args or not descend(leaf.node) for leaf in leaves]):
            model = formula_model(program, np.ravel(root.value)[rows[own]], leaves, exact)
            if are_normal or (model.factor is None and not any([form.shape.radius for form in model.forms])):
                yield own, model
                continue
        left.append(own)
    if (rest := np.sort(np.concatenate(left))).size:
        yield rest, WholeModel(root, rows[rest])
