"""Starting values. The linear parameters are projected out, and the others are sought over every scale in the data."""

import numpy as np

from symerr.arrays import Array
from symerr.kernels.solvers.rough import roughly
from symerr.regression.solvers.descent import Bounds
from symerr.regression.solvers.guesses import Guesses
from symerr.regression.solvers.problem import Problem
from symerr.regression.solvers.projection import Projection, some_rows

_ROWS, _ROWS_FOR_MANY, _ROWS_TO_CHOOSE = 160, 320, 1600
_CANDIDATES, _PARENTS = 600, 30
_FAR_WORSE = 2
_DESCENTS_EACH, _MOST_DESCENTS, _STEPS = 8, 48, 30  # for each nonlinear parameter, and in all
_FINALISTS = 4
_PATTERN = 1.5  # standard deviations
_MOST_ROUNDS, _PATIENCE = 12, 4


def _valleys(candidates: Array, scores: Array) -> tuple[Array, Array]:
    """Of one parameter's values, those that beat their neighbours and are not far worse than the best."""
    order = np.unique(candidates, return_index=True)[1]
    ordered = np.pad(scores[order], 1, constant_values=np.inf)
    kept = order[ordered[1:-1] <= np.minimum(np.minimum(ordered[:-2], ordered[2:]), _FAR_WORSE * scores.min())]
    return candidates[kept], scores[kept]


def _best(candidates: Array, scores: Array, count: int, apart: float = 1e-3) -> tuple[Array, Array]:
    """In order. Candidates on one plateau score alike, and would crowd out the rest."""
    order = np.argsort(scores, kind="stable")
    order = order[np.concatenate([[True], np.diff(scores[order]) > apart * scores[order][:-1]])][:count]
    return candidates[order], scores[order]


def _bred(guesses: Guesses, parents: Array, terms: list[list[int]]) -> Array:
    """Each child has some values nudged or drawn again, or a whole term drawn again or split from another."""
    generator, count = guesses.generator, parents.shape[1]
    children, fresh = parents[generator.integers(len(parents), size=_CANDIDATES)], guesses.drawn(_CANDIDATES)
    nudges = generator.standard_normal(children.shape) * generator.choice([0.02, 0.1, 0.4], (_CANDIDATES, 1))
    is_drawn = generator.random(children.shape) < 1 / count
    for child, own in zip(children[::2], is_drawn[::2]) if len(terms) > 1 else ():
        term, other = (terms[at] for at in generator.choice(len(terms), 2, replace=False))
        own[:] = False
        if len(term) == len(other) and generator.random() < 0.3:
            child[term] = child[other]
        else:
            own[term] = True
    towards = children + nudges * np.minimum(abs(fresh - children), abs(children))
    return guesses.allowed(np.where(is_drawn, fresh, towards))


def _evolved(projection: Projection, guesses: Guesses, rounds: int) -> Array:
    """Each round keeps the best candidates, and breeds from them."""
    best = guesses.drawn(2 * _CANDIDATES, levels_alike=True)
    best, scores = _best(best, projection.misfits(best), _PARENTS)
    for _ in range(rounds):
        children = _bred(guesses, best, projection.problem.curve.terms)
        best, scores = _best(np.vstack([best, children]), np.append(scores, projection.misfits(children)), _PARENTS)
    return best


def _descended(projection: Projection, guesses: Guesses) -> Array:
    """The floors of many valleys, the lowest first. While the residuals show a pattern, there may be a lower one."""
    curve, count = projection.problem.curve, len(guesses.others)
    descents = min(_MOST_DESCENTS, _DESCENTS_EACH * count)
    candidates = guesses.drawn(2 * _CANDIDATES, levels_alike=True)
    candidates = np.vstack(
        [
            _evolved(projection, guesses, count - 2)[: descents // 2],
            _best(candidates, projection.misfits(candidates), descents // 2)[0],
        ]
    )
    best, misfits = _best(*projection.descend_together(candidates, _STEPS), _PARENTS, 1e-5)
    in_vain = 0
    for _ in range(_MOST_ROUNDS):
        if in_vain >= (_PATIENCE if not projection.pattern(best[0]) < _PATTERN else int(count > 2 or curve.has_kinks)):
            break
        children = _bred(guesses, best[[0, 0, min(1, len(best) - 1), min(2, len(best) - 1)]], curve.terms)
        ranked = children[np.argsort(projection.misfits(children))]
        chosen = ranked[np.linspace(0, 0.6 * _CANDIDATES, descents).astype(int)]  # the very best are the parent again
        found, scores = projection.descend_together(chosen, _STEPS)
        in_vain = 0 if scores.min() < 0.999 * misfits[0] else in_vain + 1
        best, misfits = _best(np.vstack([best, found]), np.append(misfits, scores), _PARENTS, 1e-5)
    return best


@roughly()
def starts(problem: Problem, bounds: Bounds, given: dict[int, float]) -> list[Array]:
    """Promising starts, the best first."""
    count = len(problem.curve.other_parameters)
    projection = Projection(some_rows(problem, _ROWS if count < 4 else _ROWS_FOR_MANY), bounds)
    if not count:
        return [np.clip(projection.completed(np.empty(0)), *bounds)]
    guesses = Guesses(projection.problem, bounds, given, problem.rows)
    if count == 1:
        candidates = guesses.drawn(guesses.everything.size)
        best = _best(*_valleys(candidates, projection.misfits(candidates)), _FINALISTS)[0]
    elif problem.curve.is_dear:
        best = _evolved(projection, guesses, 4 + count)[: _FINALISTS * count]
    else:
        best = _descended(projection, guesses)[:_FINALISTS]
    closer = Projection(some_rows(problem, _ROWS_TO_CHOOSE), bounds)
    finalists = [closer.descend(candidate, 60, 3e-4) for candidate in best]
    return [point.values for point in sorted(finalists, key=lambda point: point.misfit) if point.misfit < np.inf]
