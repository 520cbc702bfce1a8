"""Initial value problems by LSODA, which notices stiffness and holds every component to its own tolerance.

Rows that differ only in the time that they want are one problem. Many problems are stacked into one banded system,
with the time of each scaled to run from 0 to 1 between one cut and the next. A survey cuts at the narrow features
in time beforehand. Those that the states meet are sought along each path, which is then taken again in parts.
"""

import warnings
from collections.abc import Callable
from itertools import pairwise
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from symerr.algebra.constructs import switches
from symerr.algebra.host import noise_of
from symerr.algebra.program import Program
from symerr.arrays import Array, Index, Mask
from symerr.kernels.operations import stacked
from symerr.kernels.solvers.paths import PATH_SHARES, can_hide_in_states, unseen
from symerr.kernels.solvers.rough import ROUGH, rough_trajectories
from symerr.kernels.solvers.survey import FIRST_CELLS, Spans, Survey
from symerr.kernels.source import on_floats

MOST_STEPS = 200_000  # between one time that is wanted and the next
MOST_RETAKEN = 2000  # stretches
_TOLERANCE, _COARSE = 1e-11, 1e-9
# Two solutions may differ by a share of the state, by a shift of a share of the time, and by the coarser one's noise.
_OF_THE_STATE, _OF_THE_TIME, _OF_THE_LARGEST_STATE = 1e-3, 1e-4, 1e-7
# Of a state's scale, the sizes below which its relative error is let go: first, and if a result is as small as that.
_FLOORS = (1e-8, 1e-100)
_UNDRIVEN = 1e-10  # the scale of a state at zero that nothing drives, beside the largest
_WOKEN = 1e5  # a state that a jump wakes from zero needs a floor so much higher, or no step could pass the jump
_NOT_STIFF = 1  # LSODA's number for the Adams method
_FIRST_STEPS = 1000  # after which LSODA is started afresh
_EARLY = np.geomspace(1e-10, 1e-300, 30)
_PROBLEMS_AT_ONCE = 2048
_NUMBERS_AT_ONCE = 2_000_000

_Slopes = Callable[[Array, float], list[float] | Array]

_lock = Lock()  # neither the solver nor the filter of its warnings is safe in threads


def trajectories(rates: Program, own: Array, parameters: Array) -> Array:
    """`own` is the time that is wanted, the initial time and the initial states. Gives the states at that time.

    Errors grow in an equation that is unstable or chaotic, so a row must agree with a coarser solution.
    """
    fine, earlier = np.split(_solved(rates, own, parameters, _TOLERANCE), [len(rates.outputs)])
    if ROUGH.get():
        return fine
    span, gaps = own[0] - own[1], np.abs(_solved(rates, own, parameters, _COARSE)[:-1] - fine)
    driven = [span * stacked(rates, [own[1] + share * span, *own[2:], *parameters]) for share in (0, 0.37)]
    size = np.nan_to_num(np.abs(np.vstack([earlier, fine, *driven])), posinf=0).max(axis=0)
    change = np.nan_to_num(np.abs(span * stacked(rates, [own[0], *fine, *parameters])), posinf=0)
    allowed = _OF_THE_STATE * np.abs(fine) + _OF_THE_TIME * change + _OF_THE_LARGEST_STATE * size
    return np.where((gaps > allowed).any(axis=0) & (size > 0), np.nan, fine)


def trajectory_errors(rates: Program, own: Array, parameters: Array) -> Array:
    """How far the states may be off."""
    fine, coarse = (_solved(rates, own, parameters, tolerance)[:-1] for tolerance in (_TOLERANCE, _COARSE))
    return np.asarray(np.nan_to_num(np.abs(coarse - fine)) / 5 + 10 * _TOLERANCE * np.abs(fine) * (own[0] != own[1]))


def _solved(rates: Program, own: Array, parameters: Array, tolerance: float) -> Array:
    """The states, and then a row with the largest size of any at an earlier cut."""
    spans, found = own[0] - own[1], np.vstack([own[2:], 0 * own[0]])
    settings = np.vstack([own[1:], parameters])
    keys = np.vstack([settings, np.sign(spans)])
    order = np.lexsort([np.abs(spans), *keys[(keys != keys[:, :1]).any(axis=1)]])
    order = order[spans[order] != 0]
    keys = keys[:, order]
    problems = np.cumsum(np.r_[True, (keys[:, 1:] != keys[:, :-1]).any(axis=0)])[: order.size]
    if ROUGH.get() and order.size and problems[-1] > 2:
        return rough_trajectories(rates, own, parameters)
    pending = [np.arange(order.size)] if order.size else []
    failed = 0  # the problem that last failed, and so would at any later time
    while pending:
        places = pending.pop()
        found[:, order[places]] = np.nan
        if not (places := places[problems[places] != failed]).size:
            continue
        rows = order[places]
        solved = _together(rates, problems[places] - problems[places[0]], own[0, rows], settings[:, rows], tolerance)
        if solved is None:
            pending += np.array_split(places, 2)[::-1]
            continue
        found[:, rows] = solved
        failed = problems[places[-1]] if np.isnan(solved[0, -1]) else failed
    return found


def _together(rates: Program, problems: Index, times: Array, settings: Array, tolerance: float) -> Array | None:
    """The rows are in order of problem and then of time. None if they must be taken in smaller groups."""
    count, last = len(rates.outputs), np.flatnonzero(np.r_[np.diff(problems), 1])
    # Where the states set off a jump, each problem has its own, and would make all the others creep past it.
    if last.size > (1 if switches(rates) else _PROBLEMS_AT_ONCE):
        return None
    (start,), initial, parameters = np.split(settings[:, last], [1, count + 1])
    end, kept = times[last], None
    survey = Survey(rates, np.minimum(start, end), np.maximum(start, end), parameters)
    if survey.is_unsettled.any():
        return None if last.size > 1 else np.full((count + 1, times.size), np.nan)
    # A time that is early beside the last one would be lost in the rounding of its share.
    earliest = np.minimum.reduceat(np.abs(times - start[problems]), np.r_[0, last[:-1] + 1])
    decade, problem = np.argwhere(np.multiply.outer(_EARLY, np.abs(end - start)) > earliest).T
    pieces = survey.pieces.cut(problem, start[problem] + _EARLY[decade] * (end - start)[problem])
    is_plain = not (survey.watch.curved or survey.watch.breaking)
    for floor in _FLOORS:
        found, states, is_faint = np.full((count + 1, times.size), np.nan), initial, False
        pending, retaken, earlier = _stretches(pieces, start, end), 0, np.zeros(last.size)
        while pending and np.isfinite(states).all() and retaken <= MOST_RETAKEN:
            low, high = pending.pop()
            shares = (times - low[problems]) / (high - low)[problems]
            rows = np.flatnonzero((shares > 0) & (shares <= 1))
            stretch = _Stretch(rates, low, high - low, parameters, is_plain)
            grid = np.unique(np.r_[shares[rows], PATH_SHARES[1:] if stretch.is_watched else 1])
            if last.size > 1 and grid.size * states.size > _NUMBERS_AT_ONCE:
                return None
            scales, is_asleep = stretch.scales(states)
            floors = np.where(is_asleep & stretch.is_watched, scales / _UNDRIVEN, floor * scales)
            path = stretch.path(states, grid, floors, tolerance)
            if stretch.is_watched and (missed := stretch.missed(states, path, grid)).owner.size:
                whole = Spans(np.arange(last.size), np.minimum(low, high), np.maximum(low, high))
                pending += _stretches(whole.cut_at(missed), low, high)
                retaken += 1
                continue
            if stretch.is_watched and (reach := is_asleep * np.fmax.reduce(np.abs(path)).T).any():
                floors = np.where(reach > 0, floor * _WOKEN * reach * np.fmax(1, np.abs(low / (high - low))), floors)
                path = stretch.path(states, grid, floors, tolerance)
            earlier = np.maximum(earlier, np.abs(states).max(axis=0))
            found[-1, rows] = earlier[problems[rows]]
            found[:-1, rows], states = path[np.searchsorted(grid, shares[rows]), problems[rows]].T, path[-1].T
            sizes = np.abs(found[:-1, rows])
            is_lost = (sizes > 0) & (sizes < 1e-4 * floors[:, problems[rows]])
            is_faint |= bool(is_lost.any())
            if floor == _FLOORS[-1]:  # what is left is the solver's noise, so it underflows as a float would
                found[:-1, rows] *= ~is_lost
        if np.isnan(found).any():
            return kept if kept is not None or last.size > 1 else found
        kept = found
        if ROUGH.get() or not is_faint:
            break
    return kept


def _stretches(pieces: Spans, start: Array, end: Array) -> list[tuple[Array, Array]]:
    """When each problem enters and leaves its pieces, last first. One with fewer pieces waits at its end."""
    is_forward = (end > start)[pieces.owner]
    first, past = (np.searchsorted(pieces.owner, pieces.owner, side) for side in ("left", "right"))
    turn = np.where(is_forward, np.arange(first.size) - first, past - 1 - np.arange(first.size))
    cuts = np.tile(end, (turn.max(initial=0) + 2, 1))
    cuts[turn, pieces.owner] = np.where(is_forward, pieces.low, pieces.high)
    return list(pairwise(cuts))[::-1]


class _Stretch:
    """Of each problem, between two cuts. Its ends are never touched, since the rates may jump there."""

    def __init__(self, rates: Program, start: Array, span: Array, parameters: Array, is_plain: bool) -> None:
        self._rates, self._start, self._span, self._parameters = rates, start, span, parameters
        self._margin = np.fmin(1e-15 * (1 + np.abs(start / span)), 0.5)
        self.is_watched = not ROUGH.get() and can_hide_in_states(rates)
        self._longest_step = np.inf if is_plain and not self.is_watched else 0.5 / FIRST_CELLS

    def missed(self, initial: Array, path: Array, grid: Array) -> Spans:
        """The times in each problem at which its states may have passed something that the solver did not see."""
        states = np.concatenate([initial.T[None], path[np.searchsorted(grid, PATH_SHARES[1:])]])
        times = self._start + PATH_SHARES[:, None] * self._span
        return unseen(self._rates, self._parameters, times, np.moveaxis(states, 2, 0))

    def _slopes(self, states: Array, share: float) -> Array:
        time = self._start + np.clip(share, self._margin, 1 - self._margin) * self._span
        return self._span * stacked(self._rates, [time, *states, *self._parameters])

    def scales(self, states: Array) -> tuple[Array, Mask]:
        """Each state's size, or for one at zero how far the others would drive it; and whether nothing does."""
        for _ in states:
            if not states.all():
                driven = np.fmax.reduce([np.abs(self._slopes(states, share)) for share in (0, 0.01, 0.37, 1)])
                states = np.where((states == 0) & np.isfinite(driven), driven, states)
        largest = np.abs(states).max(axis=0)
        return np.where(states == 0, _UNDRIVEN * np.where(largest == 0, 1, largest), np.abs(states)), states == 0

    def _of_many(self, state: Array, share: float) -> Array:
        found = self._slopes(state.reshape(self._span.size, -1).T, share)
        if self._span.size > 1 and not np.isfinite(found).all():  # it would spoil the test of the others' errors
            raise FloatingPointError
        return found.T.ravel()

    def _of_one(self) -> _Slopes:
        function, given = on_floats(self._rates), self._parameters[:, 0].tolist()
        start, span, margin = self._start.item(), self._span.item(), self._margin.item()

        def slopes(state: Array, share: float) -> list[float] | Array:
            time = start + min(max(share, margin), 1 - margin) * span
            try:
                return [span * rate for rate in function(time, *state.tolist(), *given)]
            except (ArithmeticError, ValueError):
                return self._of_many(state, share)

        return slopes

    def _without_memory(self, initial: Array, grid: Array, tolerance: float, atol: Array, steps: int) -> Array:
        """Of one problem. After a jump, or a start beside a state's zero, LSODA can keep a tiny step for good."""
        from scipy.integrate import RK45

        function, path = self._of_one(), np.full((grid.size, 1, len(initial)), np.nan)
        solver = RK45(
            lambda share, state: function(state, share), 0, initial[:, 0], 1, self._longest_step, tolerance, atol
        )
        for _ in range(steps // 10):
            if solver.status != "running" or not np.isfinite(solver.f).all() or solver.step():
                break
            if (passed := (grid > solver.t_old) & (grid <= solver.t)).any():
                path[passed, 0] = solver.dense_output()(grid[passed]).T
        return path

    def path(self, initial: Array, grid: Array, floors: Array, tolerance: float) -> Array:
        """(grid, problems, states), with NaN from where it fails."""
        count, problems = initial.shape
        tolerance, steps = (1e-7, 2000) if ROUGH.get() else (max(tolerance, noise_of(self._rates)), MOST_STEPS)
        atol = np.maximum(tolerance * floors.T.ravel(), 1e-290)
        options = {"rtol": tolerance, "atol": atol, "mxstep": steps, "tcrit": [1.0], "full_output": True}
        options["hmax"] = min(self._longest_step, 1.0)
        band = {"ml": count - 1, "mu": count - 1} if problems > 1 else {}
        function = self._of_many if problems > 1 else self._of_one()
        if switches(self._rates):
            return self._without_memory(initial, grid, tolerance, atol, steps)
        solve = _lsoda if ROUGH.get() else _past_stalls
        times = np.r_[0, grid.clip(1e-100)]  # LSODA squares the first
        try:
            states, stall = solve(function, initial.T.ravel(), times, options | band)
        except FloatingPointError:
            return np.full((grid.size, problems, count), np.nan)
        if stall and stall.is_not_stiff and problems == 1 and not ROUGH.get():
            return self._without_memory(initial, grid, tolerance, atol, steps)
        return states.reshape(grid.size, problems, count)


class _Stall(NamedTuple):
    """Where LSODA ran out of steps, on its way to the time at `position`."""

    position: int
    time: float
    state: Array
    is_not_stiff: bool


def _lsoda(function: _Slopes, state: Array, times: Array, options: dict[str, Any]) -> tuple[Array, _Stall | None]:
    """The states after the first time, with NaN from where it fails."""
    from scipy.integrate import ODEintWarning, odeint

    with _lock, warnings.catch_warnings(action="ignore", category=ODEintWarning):
        states, report = odeint(function, state, times, **options)
    reached = (report["tcur"] >= times[1:] * (1 - 1e-13)) & np.isfinite(states[1:]).all(axis=1)
    reached = np.logical_and.accumulate(reached)  # what lies beyond a failure is not even initialised
    at = int(reached.argmin())
    stall = _Stall(at + 1, report["tcur"][at], states[at + 1], report["mused"][at] == _NOT_STIFF)
    return np.where(reached[:, None], states[1:], np.nan), stall if "Excess work" in report["message"] else None


def _past_stalls(function: _Slopes, state: Array, times: Array, options: dict[str, Any]) -> tuple[Array, _Stall | None]:
    """A fresh start makes LSODA forget a tiny step. Each is allowed twice as many steps as the one before."""
    parts, steps = list[Array](), _FIRST_STEPS
    while True:
        states, stall = _lsoda(function, state, times, options | {"mxstep": steps})
        if not stall or steps == options["mxstep"]:
            return np.vstack([*parts, states]), stall
        steps = min(2 * steps, options["mxstep"]) if stall.is_not_stiff else options["mxstep"]
        if stall.is_not_stiff:  # a stiff problem may not get going again from the middle
            parts.append(states[: stall.position - 1])
            state, times = stall.state, np.r_[stall.time, times[stall.position :]]
