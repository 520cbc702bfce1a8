"""Sobol indices: each input's share of the variance, by sampling the whole model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from symerr.arrays import Array
from symerr.document.model import Block, Paragraph, Symbol, Table, Text, Words, percent
from symerr.errors import SymerrError
from symerr.first_order.chain_rule import jacobian
from symerr.first_order.moments import norm
from symerr.graph.sources import Group, Source, new_key
from symerr.graph.walk import ancestry, degrees, rebuilt, sources_of
from symerr.inputs.given import plain_number
from symerr.laboratory.naming import names_of
from symerr.laboratory.tabular import Tabular, shown_rows
from symerr.primitives.elementwise import Operation
from symerr.primitives.unrolling import unrolled
from symerr.propagation.arguments import as_scalar, title
from symerr.quantities.arguments import as_count
from symerr.quantities.quantity import Quantity
from symerr.sampling.draws import Manner
from symerr.sampling.replay import Replay
from symerr.sampling.row_models import MOST_LEAVES, affordable
from symerr.sampling.shapes import form_of

MAX_INPUTS = 200
_EVEN_TRIALS, _RANDOM_TRIALS, _LEAST_TRIALS = 2**14, 2**18, 2**12
_MOST_CELLS = 2**25
_MOST_OUTSIDE = 0.05


@dataclass(frozen=True, repr=False)
class Sobol(Tabular):
    """By the name of each input, largest total first. Correlated inputs count as one, and so does a column."""

    name: str | None
    first: dict[str, float]  #: the share of the variance that would go if this input alone were known
    total: dict[str, float]  #: the share that would stay if all the others were known
    trials: int

    def columns(self) -> Mapping[str, object]:
        return {"name": list(self.first), "first": list(self.first.values()), "total": list(self.total.values())}

    def blocks(self) -> list[Block]:
        names = list(self.first)

        def cells(row: int) -> list[Text]:
            return [Symbol(names[row]), percent(self.first[names[row]]), percent(self.total[names[row]])]

        header = [Words("input", Symbol("X_i")), Words("alone", Symbol("S_i")), Words("in all", Symbol("S_T"))]
        caption = [Words("Sobol indices of "), title(self.name), Words(f" ({self.trials:,} trials)")]
        blocks: list[Block] = [Table(header, shown_rows(len(names), cells), caption)]
        if (rest := 1 - sum(self.first.values())) > 0.02 and len(names) > 1:
            blocks.append(Paragraph(Words(["The other ", percent(rest), " comes from inputs that act together."])))
        return blocks


def sobol(quantity: object, trials: int | None = None, seed: int = 0) -> Sobol:
    """Sobol's indices: each input's share of the variance, alone and in all, by sampling the whole model.

    They hold where first order does not. `trials` is chosen by the cost of the model unless it is given, and `seed`
    fixes the draws, which take each u as known whatever its dof.

    >>> a, b = se.measured(0, 1, name="a"), se.rectangular(1, 2, name="b")
    >>> {name: round(share, 2) for name, share in se.sobol(a**2 + a*b).first.items()}
    {'a': 0.69, 'b': 0.0}
    """
    result = as_scalar(quantity, "sobol")
    seed = as_count(plain_number(seed), "the seed", 0, 2**128)
    trials = None if trials is None else as_count(plain_number(trials), "trials", 100, 2**24)
    inputs: dict[int, list[Source]] = {}
    for source in sources_of(ancestry([result])):
        inputs.setdefault(source.owner, []).append(source)
    if not norm(jacobian(result)) > 0 and not result.u:  # a slope spares the draws that u may need
        raise SymerrError(f"{result.name or 'this result'} does not vary, so there is no variance to share out")
    if len(inputs) > MAX_INPUTS:
        raise SymerrError(f"sobol takes at most {MAX_INPUTS} inputs, not {len(inputs):,}", hint="join them in columns")
    with np.errstate(all="ignore"):
        outcomes = _on_even_draws(result, list(inputs), trials, seed)
        outcomes = _by_replay(result, list(inputs), trials, seed) if outcomes is None else outcomes
    first, total = _indices(outcomes)
    known = names_of(result, [source for members in inputs.values() for source in members])
    names = _distinct([", ".join(dict.fromkeys(map(known.__getitem__, sorted(each)))) for each in inputs.values()])
    order = np.argsort(-total, kind="stable").tolist()
    alone, in_all = ({names[at]: each.item(at) for at in order} for each in (first, total))
    return Sobol(result.name, alone, in_all, outcomes.shape[1])


def _distinct(names: list[str]) -> list[str]:
    return [
        f"{name} ({names[: at + 1].count(name)})" if names.count(name) > 1 else name for at, name in enumerate(names)
    ]


def _indices(outcomes: Array) -> tuple[Array, Array]:
    """Its rows are the model on draws A, on draws B, and then on A with each input in turn taken from B."""
    if not (inside := np.isfinite(outcomes).all(axis=0)).all():
        if np.isfinite(outcomes[0]).mean() < 1 - _MOST_OUTSIDE:
            raise SymerrError(f"over {_MOST_OUTSIDE:.0%} of the draws lie outside the model's domain")
        outcomes = outcomes[:, inside]
    outcomes -= outcomes[:2].mean()
    outcomes /= np.abs(outcomes[:2]).max() or 1.0
    squares, changes = np.square(outcomes[:2]), outcomes[2:] - outcomes[0]
    if not squares.max() < max(0.05, 50 / squares.size) * squares.sum():
        hint = "the result may have no finite variance; quote its interval"
        raise SymerrError("a few far draws rule the variance, so it has no settled shares", hint=hint)
    scale = squares.sum() / 2
    total = np.minimum(np.einsum("ij,ij->i", changes, changes) / 2 / scale, 1)
    return np.clip(np.einsum("ij,j->i", changes, outcomes[1]) / scale, 0, total), total


@lru_cache(maxsize=2)
def _even_normals(count: int, trials: int, seed: int) -> Array:
    from scipy.special import ndtri
    from scipy.stats import qmc

    points = qmc.Sobol(2 * count, rng=seed).random_base2(math.ceil(math.log2(trials)))
    return np.ascontiguousarray(ndtri(points + 2.0**-31).T).reshape(2, count, -1)


def _on_even_draws(result: Quantity, owners: Sequence[int], trials: int | None, seed: int) -> Array | None:
    """For one formula of a few independent numbers. Sobol's sequence needs far fewer trials than chance does."""
    program, leaves, exact = unrolled(result, np.zeros(1, np.intp), degrees([result]), lambda node: True, MOST_LEAVES)
    sources = [leaf.node.origin for leaf in leaves]
    if not 0 < len(leaves) <= MOST_LEAVES or not all([isinstance(each, Source) and not each.group for each in sources]):
        return None
    operation, cost = Operation.of(program), len(program.steps) * (len(owners) + 2)
    trials = trials or affordable(cost, _LEAST_TRIALS, _EVEN_TRIALS)
    if trials * (len(owners) + 2 * len(leaves)) > _MOST_CELLS:
        return None
    draws, places = [], []
    for (_, rows), source, normals in zip(leaves, sources, _even_normals(len(leaves), trials, seed).swapaxes(0, 1)):
        assert isinstance(source, Source)
        value, u = (np.ravel(each)[rows if np.ndim(each) else 0] for each in (source.value, source.u))
        draws.append(value + u * form_of(source, rows).from_normal(normals))
        places.append(source.owner)
    fixed = [each[:, None] for each in exact]
    centres = [*(leaf.values[:, None] for leaf in leaves), *fixed]
    outcomes = np.empty((len(owners) + 2, draws[0].shape[1]))
    for row, swapped in zip(outcomes, [(), owners, *([owner] for owner in owners)]):
        args = [each[None, int(owner in swapped)] for each, owner in zip(draws, places)]
        row[:] = operation.replay([*args, *fixed], centres)
    return outcomes


def _by_replay(result: Quantity, owners: Sequence[int], trials: int | None, seed: int) -> Array:
    """Copies of the model, in which some inputs are others like them, all run on the same trials."""
    nodes = ancestry([result])
    if any([not isinstance(node.origin, Source) and node.origin.draws_rows for node in nodes]):
        raise SymerrError("sobol needs its rows in memory, and these are in Dask")
    keys = {owner: new_key() for owner in owners}
    others = {source: Quantity.of(_another(source, keys)) for source in sources_of(nodes)}

    def swapped(chosen: Sequence[int]) -> Quantity:
        def replacement(node: Quantity) -> Quantity | None:
            return others.get(source) if isinstance(source := node.origin, Source) and source.owner in chosen else None

        return rebuilt([result], replacement)[0]

    replay = Replay([result, swapped(owners), *(swapped([owner]) for owner in owners)], seed=seed)
    most = min(trials or _RANDOM_TRIALS, _MOST_CELLS // (len(owners) + 2))
    return replay.outcomes(affordable(replay.cost, min(most, trials or _LEAST_TRIALS), most), Manner(with_dof=False))


def _another(source: Source, keys: Mapping[int, int]) -> Source:
    """An independent source of the same distribution, correlated within its own copy of the group."""
    group = source.group and Group(source.group.factor, keys[source.owner])
    return source.replaced(new_key() if group else keys[source], group=group, observed=None, extract=None)
