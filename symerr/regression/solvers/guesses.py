"""Values that a nonlinear parameter might take, from the scales in the data and from its place in the model."""

import numpy as np

from symerr.algebra.constructs import depending_on
from symerr.arrays import Array
from symerr.regression.model.data import Snapshot
from symerr.regression.solvers.descent import Bounds
from symerr.regression.solvers.problem import Problem

_LADDER = np.geomspace(1e-3, 1e2, 41)
_SIGNED = np.concatenate([_LADDER, -_LADDER[::2]])
_SMALL_NUMBERS = np.array([0.25, 0.5, 1, 1.5, 2, 3, 4, 6, -0.5, -1, -2, -3])
_ROWS_TO_MEASURE = 10_000  # far more than a search sees
_BY_ITS_UNIT = 0.8  # the share of the draws that trust it; a number in the model may hide a unit


def any_value(problem: Problem, rows_in_all: int) -> list[Array]:
    """Kinds of value: a pure number, a place, a width, a rate, or anything at all."""
    target, anything = problem.points[-1], np.geomspace(1e-36, 1e36, 217)
    pools = [_SMALL_NUMBERS, _SIGNED, np.concatenate([anything, -anything])]
    height = np.abs(target).max() or 1.0
    pools.append(np.concatenate([_SIGNED[20:] * height, _SIGNED[20:] / height]))
    for column in map(problem.points.__getitem__, problem.curve.predictors):
        if span := np.ptp(column):
            beyond = np.concatenate([column.min() - span * _LADDER[12::3], column.max() + span * _LADDER[12::3]])
            places, widths = np.concatenate([_places(column, target), beyond]), _SIGNED * span
            pools += [places, places, -places, widths, widths, 1 / widths, _SIGNED / span**2]
            pools.append(_SIGNED * np.abs(column).max())
            if problem.curve.phases.outputs:
                cycles = np.arange(0.25, min(rows_in_all / 2, 150), 0.2) / span
                pools += [cycles, 2 * np.pi * cycles, 1 / cycles]
    return pools


def _places(column: Array, target: Array) -> Array:
    peaks = np.repeat(column[[target.argmax(), target.argmin()]], 8)
    return np.concatenate([peaks, np.quantile(column, np.linspace(0, 1, 40))])


def _lengths(column: Array) -> tuple[float, float]:
    """The finest and the broadest that a column can show."""
    if column.size > _ROWS_TO_MEASURE:
        column = np.append(np.random.default_rng(0).choice(column, _ROWS_TO_MEASURE), [column.min(), column.max()])
    gaps = np.diff(np.unique(column))
    if not gaps.size:
        return (abs(column.item(0)) or 1.0,) * 2
    return max(float(np.quantile(gaps, 0.1)), 1e-9 * gaps.sum()), float(gaps.sum())


def _offset_from(part: Snapshot, name: str) -> Array | None:
    """The predictor to which this parameter is added, as a peak's centre is."""
    model = part.model
    program, count = model.curve.program, len(model.parameters)
    own = depending_on(program, [model.parameters.index(name)])
    for position in model.curve.predictors:
        varying = depending_on(program, [count + position])
        for op, args, _ in program.steps:
            if op in ("add", "sub", "min", "max", "lt", "le", "gt", "ge") and count + position in args:
                (other,) = set(args) - {count + position} or args[:1]
                if other in own and other not in varying:
                    return part.points[position]
    return None


def _by_its_unit(part: Snapshot, name: str) -> list[Array]:
    powers = part.model.powers.get(name)
    if powers is None or part.curve.phases.outputs:
        return []
    ends = np.ones(2)
    for variable, power in powers.items():
        values = np.ravel(part.given[variable].value)
        finest, broadest = _lengths(values)
        if variable not in part.model.predictors:
            finest = broadest = float(np.abs(values).max()) or 1.0
        ends *= np.sort(np.array([finest, broadest]) ** power)
    if ends[0] == ends[1]:
        return [ends[0] * _SMALL_NUMBERS, ends[0] * np.geomspace(0.05, 10, 30)]
    sizes, wider = np.geomspace(ends[0], ends[1], 40), np.geomspace(ends[0] / 5, ends[1] * 20, 40)
    if (column := _offset_from(part, name)) is None:
        return [sizes, sizes, sizes, wider, -sizes]
    places = np.concatenate([_places(column, part.target), np.linspace(column.min(), column.max(), 40)])
    return [*[places] * 5, -places, np.concatenate([column.min() - wider, wider - column.min(), column.max() + wider])]


class Guesses:
    """Draws of the nonlinear parameters, as (candidates, parameters). Those in `given` keep their values."""

    def __init__(self, problem: Problem, bounds: Bounds, given: dict[int, float], rows_in_all: int) -> None:
        curve = problem.curve
        self.others, self._given = curve.other_parameters, given
        self.limits, self.generator = bounds.of(self.others), np.random.default_rng(0)
        general = any_value(problem, rows_in_all)
        self.everything = np.concatenate(general)
        self._pools = [self._pool(problem, position, general) for position in self.others]
        stems = [curve.stems[at] if curve.stems else at for at in self.others]
        self._first_level = [stems.index(stem) for stem in stems]

    def _pool(self, problem: Problem, position: int, general: list[Array]) -> tuple[Array, Array]:
        name = problem.curve.parameters[position].partition("[")[0]
        parts = [part for part, _ in problem.data.runs if name in part.model.on_the_right]
        own = _by_its_unit(parts[0], name) if len(self.others) > 1 else []
        shares = [(pool, (1 - _BY_ITS_UNIT) / len(general)) for pool in general]
        shares += [(pool, _BY_ITS_UNIT / len(own)) for pool in own]
        chances = np.cumsum(np.concatenate([np.full(pool.size, share / pool.size) for pool, share in shares]))
        return np.concatenate([pool for pool, _ in shares]), chances / chances[-1]

    def drawn(self, count: int, levels_alike: bool = False) -> Array:
        columns = [values[np.searchsorted(chances, self.generator.random(count))] for values, chances in self._pools]
        fresh = np.stack(columns, axis=1)
        if len(self.others) == 1:
            fresh[: self.everything.size, 0] = self.everything[:count]
        fresh *= 1 + 1e-9  # a line that broke just at a row would have no slope there
        within = self.limits.low + (self.limits.high - self.limits.low) * self.generator.random(fresh.shape)
        fresh = np.where((fresh == np.clip(fresh, *self.limits)) | ~np.isfinite(within), fresh, within)
        return self.allowed(fresh[:, self._first_level] if levels_alike else fresh)

    def allowed(self, candidates: Array) -> Array:
        for column, position in enumerate(self.others):
            if position in self._given:
                candidates[:, column] = self._given[position]
        return np.clip(candidates, *self.limits)
