"""A coverage region of several results (JCGM 102, 6.5 and 7.7)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from symerr.arrays import Array, Mask, Numbers
from symerr.document.model import Block, Inline, Number, Paragraph, Symbol, Table, Text, Words, symbols
from symerr.document.result import Result
from symerr.errors import SymerrError, counted, listed
from symerr.first_order.chain_rule import jacobian
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.moments import channels_of, covariance_matrix
from symerr.graph.maps import Dense
from symerr.graph.node import LINEAR, Node
from symerr.graph.sources import Source
from symerr.inputs.complex_values import parts_of
from symerr.inputs.given import as_quantity, plain_number
from symerr.kernels.rows import common_shape
from symerr.laboratory.limits import in_unit_of_result
from symerr.laboratory.probability import is_normal
from symerr.propagation.arguments import as_scalar
from symerr.propagation.covariance import correlation
from symerr.quantities.arguments import as_count, as_probability, is_complex
from symerr.quantities.complex import as_complex
from symerr.quantities.quantity import Quantity
from symerr.sampling.coverage import tangent
from symerr.sampling.draws import Manner
from symerr.sampling.replay import Replay
from symerr.sampling.row_models import affordable
from symerr.sampling.smooth import with_choices_fixed

_MOST_RESULTS = 100
_MOST_TRIALS = 2**17


@dataclass(frozen=True, repr=False)
class Region(Result):
    """The ellipsoid dᵀ·C⁻¹·d ≤ k², with d the distance from the results' values and C their covariance."""

    results: tuple[Quantity, ...]
    names: tuple[str, ...]
    p: float
    k: float
    correlation: Array

    @property
    def centre(self) -> Array:
        return np.array([each.value for each in self.results])

    @property
    def us(self) -> Array:
        return np.array([each.u for each in self.results])

    @property
    def units(self) -> tuple[str, ...]:
        return tuple([each.unit for each in self.results])

    @property
    def extents(self) -> dict[str, tuple[float, float]]:
        """The region's shadow on each axis."""
        reach = self.k * self.us
        return dict(zip(self.names, zip((self.centre - reach).tolist(), (self.centre + reach).tolist())))

    def contains(self, /, *values: object, **named: object) -> bool | Mask:
        """A value for each result, in order or by name. Arrays give an answer for each point."""
        given = [part for each in values for part in _real_parts(each)]
        given += [named.pop(name) for name in self.names[len(given) :] if name in named]
        if named or len(given) != len(self.names):
            raise SymerrError(f"give a value for each of {listed(self.names)}")
        points = [in_unit_of_result(each, own, "a value").value for each, own in zip(given, self.results)]
        common_shape(list(map(np.shape, points)), self.names)
        changes = (np.stack(np.broadcast_arrays(*points), -1) - self.centre) / self.us
        inside = np.square(changes @ _whitening(self.correlation).T).sum(axis=-1) <= self.k**2
        return inside if inside.ndim else bool(inside)

    def outline(self, points: int = 200) -> Array:
        """For two results, the ellipse as a row of each."""
        if len(self.names) != 2:
            raise SymerrError(f"an outline needs 2 results, not {len(self.names)}")
        angles = np.linspace(0, 2 * np.pi, as_count(points, "the number of points", 3, 10**6))
        circle = self.k * np.array([np.cos(angles), np.sin(angles)])
        return np.asarray(self.centre[:, None] + self.us[:, None] * (np.linalg.cholesky(self.correlation) @ circle))

    def data(self) -> Mapping[str, object]:
        return {**super().data(), "extents": self.extents}

    def blocks(self) -> list[Block]:
        rows: list[list[Text]] = []
        for name, result in zip(self.names, self.results):
            ends = float(result.value), *self.extents[name]
            rows.append([Symbol(name), *(Number(end, None, result.unit, float(result.u)) for end in ends)])
        level, is_flat = f"{100 * self.p:g}%", len(rows) == 2
        caption = [Words(f"{level} coverage region of ", f"{level}: "), *symbols(self.names)]
        opening = Words(f"It is the {'ellipse' if is_flat else 'ellipsoid'} with ")
        figures: list[Inline] = [opening, Symbol("k"), " = ", Number(self.k, 3)]
        if is_flat:
            figures += [Words(" and ", ", "), Symbol("r"), " = ", Number(self.correlation[0, 1], decimals=3)]
        header: list[Text] = ["", Words("centre"), Words("from", "min"), Words("to", "max")]
        return [Table(header, rows, caption), Paragraph([*figures, Words(".")])]


def _real_parts(given: object) -> Sequence[object]:
    return parts_of(as_complex(given)) if is_complex(given) else [given]


def _listed(given: object) -> list[object]:
    if isinstance(given, Mapping):
        return [(each if is_complex(each) else as_quantity(each)).named(str(name)) for name, each in given.items()]
    return given if isinstance(given, list) else [given]


def region(*results: object, p: float = 0.95) -> Region:
    """The ellipse or ellipsoid that holds the results together with probability p.

    A complex result counts as its two parts, and a column as its rows. A mapping, such as a fit's params, names them.

    >>> a, b = se.correlated(["5 ± 1", "2 ± 1"], corr=0.9)
    >>> found = se.region(a, b)
    >>> found.contains(7, 4), found.contains(6, 1)
    (True, False)
    """
    listed_apart = [item for each in results for item in _listed(each)]
    given = [as_quantity(part) for each in listed_apart for part in _real_parts(each)]
    if not 2 <= (count := sum([each.size for each in given])) <= _MOST_RESULTS:
        hint = "for one result, take its interval" if count == 1 else None
        raise SymerrError(f"a region needs from 2 to {_MOST_RESULTS} results, not {count:,}", hint=hint)
    scalars = [as_scalar(row, "a region") for each in given for row in (each.ravel() if each.shape else [each])]
    names = [each.name or f"y{at}" for at, each in enumerate(scalars, 1)]
    names = names if len(set(names)) == count else [f"y{at}" for at in range(1, count + 1)]
    for name, each in zip(names, scalars):
        if not each.u > 0:
            raise SymerrError(f"{name} is exact, so the region would have no width")
    p, matrix = as_probability(plain_number(p)), correlation(*scalars)
    variances, axes = np.linalg.eigh(matrix)
    if variances[0] < 1e-13 * count:
        involved = listed(name for name, part in zip(names, axes[:, 0]) if abs(part) > 1e-6)
        raise SymerrError(f"{involved} are fully correlated, so the region would have no width", hint="leave one out")
    whitening = _whitening(matrix) / np.array([each.u for each in scalars])
    if any([each.method != LINEAR for each in scalars]):
        k = _sampled_factor(scalars, whitening, p, as_assumed=False)
    else:
        k = _factor(Jacobian.stacked(list(map(jacobian, scalars))).mapped(Dense(whitening)), p)
        if not all(map(is_normal, scalars)):  # as for an interval, finite dof alone are left to the formula
            true, assumed = (_sampled_factor(scalars, whitening, p, as_assumed) for as_assumed in (False, True))
            k *= true / assumed
    return Region(tuple(scalars), tuple(names), p, k, matrix)


def _whitening(correlations: Array) -> Array:
    return np.linalg.inv(np.linalg.cholesky(correlations))


def _sampled_factor(results: Sequence[Node], whitening: Array, p: float, as_assumed: bool) -> float:
    """`as_assumed` makes the models linear and their inputs normal."""
    replay = Replay(list(map(with_choices_fixed, results)) if as_assumed else results)
    least = max(1024, math.ceil(50 / (1 - p)))
    trials = affordable(replay.cost, least, max(least, _MOST_TRIALS))

    def drawn(manner: Manner) -> Array:
        return np.asarray(replay.outcomes(trials, manner) - replay.values[:, None])

    changes = tangent(drawn, with_shapes=False) if as_assumed else drawn(Manner())
    return float(np.quantile(np.hypot.reduce(whitening @ changes[:, np.isfinite(changes).all(axis=0)]), p))


def _estimates(whitened: Jacobian) -> Iterator[tuple[Array, Numbers, bool]]:
    """The part of the covariance that rests on each estimate of scatter, as stacks of matrices with their dof.

    The last says whether only the size of that part was estimated, and not its correlations too.
    """
    pools: dict[int, list[Source]] = {}
    for source in whitened.sources():
        if source.dof < math.inf:
            pools.setdefault(source.estimate, []).append(source)
    for first, *others in pools.values():
        part = whitened.only([first, *others])
        is_a_scale = all([each.loadings.size == 1 for each in part.sources()])
        if first.pool or not part.per_row:
            yield covariance_matrix(part)[None], first.dof, is_a_scale
            continue
        weights = np.stack([block.written() for block in channels_of(part).per_row.values()], axis=-1)
        rows = np.flatnonzero(weights.any(axis=(0, 2)))
        labels, dof = first.batches or (np.arange(first.size), np.full(first.size, first.dof))
        reached, members = np.unique(labels[rows], return_inverse=True)
        shares = np.zeros((reached.size, part.rows, part.rows))
        np.add.at(shares, members, np.einsum("irc,jrc->rij", weights[:, rows], weights[:, rows]))
        yield shares, dof[reached], is_a_scale


def _factor(whitened: Jacobian, p: float) -> float:
    """For normal results, whose Jacobian has been turned and scaled to give them a unit covariance.

    If one estimate of scatter scales the whole covariance, as in a fit, k² is m·F. If the covariance's form is
    estimated too, k² is Hotelling's T², at the effective dof of Nel and van der Merwe. That has m - 1 dof fewer than
    F. In between, more of those are lost the more the form is in doubt.
    """
    from scipy.special import chdtri, fdtri

    count, spread, of_the_form = whitened.rows, 0.0, 0.0
    for shares, dof, is_a_scale in _estimates(whitened):
        squares, traces = np.square(shares).sum(axis=(1, 2)), np.trace(shares, axis1=1, axis2=2) ** 2
        spread += float(np.sum((squares + traces) / dof))
        # The variance of the estimate's entries, less that of their common size.
        entries, size = (squares + squares, traces) if is_a_scale else (squares + traces, squares)
        of_the_form += float(np.sum((entries - 2 * size / count) / dof))
    if spread < 1e-12:
        return math.sqrt(chdtri(count, 1 - p))
    dof = count * (count + 1) / spread
    lost = min(count - 1, count * of_the_form / spread)  # all of them, if each result has an estimate of its own
    if dof < lost + 1e-6:
        message = f"a region of {counted(count, 'result')} needs more than {lost:.3g} dof, but these have {dof:.3g}"
        raise SymerrError(message, hint="take more readings")
    return math.sqrt(dof * count / (dof - lost) * fdtri(count, dof - lost, p))
