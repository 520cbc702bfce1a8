"""Narrow features that the states of a differential equation pass through, such as a thin barrier in x."""

from functools import lru_cache

import numpy as np

from symerr.algebra.constructs import depending_on
from symerr.algebra.program import Program
from symerr.arrays import Array
from symerr.kernels.solvers.cells import Cells, Watch, is_broken, watch
from symerr.kernels.solvers.survey import FIRST_CELLS, Spans

_PARTS = 4  # of each cell, at whose ends the path is known
PATH_SHARES = np.linspace(0, 1, _PARTS * FIRST_CELLS + 1)
_NARROWEST = 1e-11  # of the time; breaks that are closer together are one
_NEGLIGIBLE = 1e-12  # of the greatest size of a state


def _watch(rates: Program) -> Watch:
    return watch(rates, frozenset(range(len(rates.outputs) + 1)), frozenset())


@lru_cache(maxsize=256)
def _steps_of_states(rates: Program) -> frozenset[int]:
    """Those that can hide something, and that a survey in time alone leaves out."""
    watched = _watch(rates)
    of_states = depending_on(watched.program, set(range(1, len(rates.outputs) + 1)))
    steps = watched.program.steps
    holds_a_state = [at for at in of_states if steps[at].op != "div" or steps[at].args[1] in of_states]
    return frozenset([*watched.curved, *watched.breaking]).intersection(holds_a_state)


def can_hide_in_states(rates: Program) -> bool:
    return bool(_steps_of_states(rates))


def unseen(rates: Program, parameters: Array, times: Array, states: Array) -> Spans:
    """`times` is (shares, problems), and so is each of the `states`. Gives the cells to take alone."""
    points = np.concatenate([times[None], states, np.repeat(parameters[:, None], len(times), axis=1)])
    starts, ends = (each.reshape(len(points), -1) for each in (points[:, :-1], points[:, 1:]))
    cells = Cells(_watch(rates), starts, ends, is_scanned=True)
    watched, suspects, problems = _watch(rates), _steps_of_states(rates), times.shape[1]
    marked = {at: mask for at, mask in cells.steep().items() if at in suspects}
    # A solver notices a break that lasts. It can miss only one that is undone within a step.
    counts = {at: 1 * mask for at, mask in cells.kinks().items() if at in suspects}
    for at, side in cells.sides().items():
        if at in suspects:
            counts[at] = is_broken(side) * (1 + ((side.low[1] == side.low[2]) | (side.width[0] > 2)))
    breaks = np.zeros((len(times) + 3, problems))
    for count in counts.values():
        breaks[2:-2] += count.reshape(-1, problems)
    is_crowded = np.lib.stride_tricks.sliding_window_view(breaks, 5, axis=0).sum(axis=2).ravel() > 1
    marked |= {at: marked.get(at, False) | ((count > 0) & is_crowded) for at, count in counts.items()}

    widths, sizes = np.abs(np.diff(times, axis=0)), np.fmax.reduce(np.abs(states), axis=1)
    areas = (cells.heights().reshape(-1, *widths.shape) * widths).max(axis=1)
    for row, at in enumerate(watched.felt):
        if at in watched.program.outputs[: len(states)]:
            areas[row] = sizes[watched.program.outputs.index(at)]
    matters = (cells.effects(marked).reshape(-1, *widths.shape) * widths > _NEGLIGIBLE * areas[:, None]).any(axis=0)
    matters &= np.isfinite(states[:, 1:]).all(axis=0) & (widths > _NARROWEST * np.abs(times[1:]))
    cell, problem = np.argwhere(matters.reshape(FIRST_CELLS, _PARTS, problems).any(axis=1)).T
    return Spans(problem, *np.sort([times[cell * _PARTS, problem], times[(cell + 1) * _PARTS, problem]], axis=0))
