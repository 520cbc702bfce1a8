"""Where to cut the range of a variable, so that no piece holds a break or a feature that is narrow beside it.

A cell that may hide either is split, again and again, until it does not or until nothing in it can matter.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from symerr.algebra.program import Program
from symerr.arrays import Array, Index, Mask
from symerr.kernels.solvers.cells import Cells, is_broken, watch
from symerr.kernels.solvers.rough import ROUGH
from symerr.kernels.solvers.work import spend

MOST_CELLS = 50_000  # that are split, in one row
FIRST_CELLS = 16
NEGLIGIBLE = 1e-14  # of the area under a step
_NEGLIGIBLE_BESIDE_A_SOLVER = 1e-10
FARTHEST = 1e300
_MOST_CELLS_ROUGHLY = 200
_OF_A_SCAN = 5  # a cell that is scanned counts as so many
_SPLIT = 8
_CLOSE = 1e-3
_CELLS_AT_ONCE = 8192
_WIDE = 16  # a cell whose ends differ by this factor is split at equal ratios


class Spans(NamedTuple):
    owner: Index  # the row or the piece that each belongs to
    low: Array
    high: Array

    def taken(self, which: Mask | Index | slice) -> "Spans":
        return Spans(self.owner[which], self.low[which], self.high[which])

    @staticmethod
    def joined(parts: list["Spans"]) -> "Spans":
        nothing = Spans(np.empty(0, dtype=np.intp), np.empty(0), np.empty(0))
        return Spans(*map(np.concatenate, zip(nothing, *parts)))

    def cut(self, owner: Index, places: Array) -> "Spans":
        """The pieces between these places and its own ends, in order. Its spans must fill one range in each row."""
        owner, places = np.r_[self.owner, self.owner, owner], np.r_[self.low, self.high, places]
        order = np.lexsort([places, owner])
        pieces = Spans(owner[order][1:], places[order][:-1], places[order][1:])
        return pieces.taken((pieces.owner == owner[order][:-1]) & (pieces.high > pieces.low))

    def cut_at(self, spans: "Spans") -> "Spans":
        return self.cut(np.tile(spans.owner, 2), np.r_[spans.low, spans.high])

    def split(self, count: int) -> "Spans":
        """None of them has zero inside it."""
        shares, sign = np.linspace(0, 1, count + 1)[:, None], np.where(self.high > 0, 1, -1)
        near, far = np.sort(np.abs([self.low, self.high]), axis=0)
        start = np.where((near == 0) & (far == np.inf), 1e-20, near)
        far = np.where(far == np.inf, np.maximum(near, FARTHEST), far)
        by_ratios = np.exp(np.log(start) + shares * (np.log(far) - np.log(start)))
        edges = np.where((start > 0) & (far > _WIDE * start), by_ratios, near + shares * (far - near))
        edges[0], edges[-1] = near, far
        edges = np.where(sign > 0, edges, -edges[::-1])
        parts = Spans(np.tile(self.owner, count), edges[:-1].ravel(), edges[1:].ravel())
        return parts.taken(parts.high > parts.low)

    @property
    def is_indivisible(self) -> Mask:
        return self.high - self.low <= np.maximum(np.spacing(np.minimum(abs(self.low), abs(self.high))), 1 / FARTHEST)


class Survey:
    """Of a program's first input, between limits in each row. The `parameters` are its last inputs.

    Steps that hold any input between those, as a differential equation's states are, are not looked at.
    """

    def __init__(self, program: Program, low: Array, high: Array, parameters: Array) -> None:
        unknown = range(1, program.arity - len(parameters))
        self.watch = watch(program, frozenset([0]), frozenset(unknown))
        self._others = np.vstack([np.zeros((len(unknown), low.size)), parameters])
        self._spent = np.zeros(low.size, dtype=np.intp)
        self.areas = np.zeros((len(self.watch.felt), low.size))  # under each felt step, in the cell that has most
        rows = Spans(np.arange(low.size), low, high)
        whole = rows.cut(rows.owner, np.clip(0, low, high))
        gaps = self._gaps(whole)
        steep = self._steep(_without(whole, gaps))
        inner = gaps.taken((gaps.low > whole.low[gaps.owner]) & (gaps.high < whole.high[gaps.owner]))
        pieces = whole.cut(whole.owner[inner.owner], (inner.low + inner.high) / 2).cut_at(steep)
        self.is_unsettled = self._is_overspent
        self.pieces = pieces.taken(~self.is_unsettled[pieces.owner])

    @property
    def _is_overspent(self) -> Mask:
        return self._spent > (_MOST_CELLS_ROUGHLY if ROUGH.get() else MOST_CELLS)

    def _narrowed(self, pieces: Spans, suspects: Callable[[Cells, Spans], dict[int, Mask]], to_the_end: bool) -> Spans:
        """Every cell of these pieces in which the suspect steps matter, at every depth.

        With `to_the_end`, what still matters in a narrow cell is followed to the last digit.
        """
        pending, found = [pieces._replace(owner=np.arange(pieces.owner.size)).split(FIRST_CELLS)], []
        negligible = _NEGLIGIBLE_BESIDE_A_SOLVER if self.watch.sampled else NEGLIGIBLE
        while pending:
            spans = pending.pop()
            if spans.owner.size > _CELLS_AT_ONCE:
                pending += [spans.taken(slice(_CELLS_AT_ONCE, None)), spans.taken(slice(_CELLS_AT_ONCE))]
            elif (spans := spans.taken(~self._is_overspent[pieces.owner[spans.owner]])).owner.size:
                rows, width = pieces.owner[spans.owner], spans.high - spans.low
                spend(rows.size)
                starts, ends = (np.vstack([end, self._others[:, rows]]) for end in spans[1:])
                is_scanned = bool(self.watch.scanned) and not to_the_end and not ROUGH.get()
                cells = Cells(self.watch, starts, ends, is_scanned=is_scanned)
                cells.raise_areas(self.areas, rows, width)
                marked, is_close = suspects(cells, spans), to_the_end & (width < _CLOSE * np.abs(spans.low))
                effects = cells.effects({at: mask & ~is_close for at, mask in marked.items()})
                matters = (effects * width > negligible * self.areas[:, rows]).any(axis=0)
                found.append(spans.taken(matters | (is_close & np.any(list(marked.values()), axis=0))))
                np.add.at(self._spent, pieces.owner[found[-1].owner], _OF_A_SCAN if is_scanned else 1)
                pending.append(found[-1].taken(~found[-1].is_indivisible).split(_SPLIT))
        return Spans.joined(found)

    def _gaps(self, pieces: Spans) -> Spans:
        """The narrowest spans of each piece that hold its jumps, kinks and poles."""
        if not (steps := set(self.watch.breaking) - self.watch.noisy):
            return Spans.joined([])
        found = self._narrowed(pieces, partial(_broken, pieces, steps), to_the_end=True)
        return merged(found.taken(found.is_indivisible))

    def _steep(self, pieces: Spans) -> Spans:
        """The edges of the cells in which a function turns sharply, as spans of no width.

        A break that a solver's result sets off has no exact place, so it counts as a sharp turn.
        """
        if not self.watch.curved:
            return Spans.joined([])

        def suspects(cells: Cells, spans: Spans) -> dict[int, Mask]:
            steep = cells.steep()
            broken = _broken(pieces, self.watch.noisy, cells, spans) if self.watch.noisy else {}
            return steep | {at: mask | steep.get(at, False) for at, mask in broken.items()}

        found = self._narrowed(pieces, suspects, to_the_end=False)
        # What is steep all the way to an end is a pole there, which the rules of integration take better in one piece.
        owner, is_close = np.tile(found.owner, 2), found.high - found.low < 1e-12 * np.abs(found.low)
        is_pole = np.zeros(found.owner.size, dtype=bool)
        for at_the_end in (found.low == pieces.low[found.owner], found.high == pieces.high[found.owner]):
            is_pole |= at_the_end & np.isin(found.owner, found.owner[at_the_end & is_close])
        edges = np.r_[found.low, found.high]
        kept = (edges > pieces.low[owner]) & (edges < pieces.high[owner]) & ~np.tile(is_pole, 2)
        return Spans(pieces.owner[owner], edges, edges).taken(kept)


def _broken(pieces: Spans, steps: set[int], cells: Cells, spans: Spans) -> dict[int, Mask]:
    """For these steps, the cells that hold a break, other than one at the very end of a piece."""
    at_an_end = np.array([spans.low == pieces.low[spans.owner], spans.high == pieces.high[spans.owner]])
    found = {}
    for at, side in cells.sides().items():
        if at in steps:
            touches = (at_an_end & (side.low[1:] == 0) & (side.high[1:] == 0)).any(axis=0) & (side.width[0] == 1)
            found[at] = is_broken(side) & ~(touches & (side.low[1:] != 0).any(axis=0))
    return found


def merged(spans: Spans) -> Spans:
    """In order, with those that touch as one."""
    owner, low, high = spans.taken(np.lexsort([spans.low, spans.owner]))
    is_first = np.r_[True, (owner[1:] != owner[:-1]) | (low[1:] > high[:-1])][: owner.size]
    return Spans(owner[is_first], low[is_first], high[np.roll(is_first, -1)])


def _without(pieces: Spans, gaps: Spans) -> Spans:
    """What is left of the pieces."""
    owner = np.r_[np.arange(pieces.owner.size), gaps.owner]
    low, high = np.r_[pieces.low, gaps.high], np.r_[pieces.high, gaps.low]
    left = Spans(pieces.owner[np.sort(owner)], low[np.lexsort([low, owner])], high[np.lexsort([high, owner])])
    return left.taken(left.high > left.low)
