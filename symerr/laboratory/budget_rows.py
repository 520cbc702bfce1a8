"""The rows of a budget: what each input, or each intermediate result, adds to the variance."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations
from operator import attrgetter, mul
from typing import NamedTuple

import numpy as np

from symerr.errors import SymerrError
from symerr.first_order.blocks import Block
from symerr.first_order.chain_rule import first_order, jacobian
from symerr.first_order.dof import effective_dof
from symerr.first_order.jacobian import Jacobian
from symerr.first_order.moments import norm, row_covariance
from symerr.graph.maps import Selection, Sums
from symerr.graph.node import unit_of
from symerr.graph.sources import Source, new_source
from symerr.graph.walk import ancestry, named_inputs, rebuilt, sources_of
from symerr.laboratory.naming import names_of
from symerr.primitives.linear import Gather
from symerr.propagation.arguments import with_parameters_as_inputs
from symerr.quantities.quantity import Quantity
from symerr.sampling.shapes import form_of
from symerr.units.names import tidy_ratio
from symerr.units.tidying import tidied
from symerr.units.unit import PLAIN, Unit

_MOST_PAIRED = 12  # the covariances of a larger group make one row
_COUNTED = ("counts", "proportion", "inverse_chi")


@dataclass(unsafe_hash=True, slots=True)  # a frozen one is slower to make
class BudgetRow:
    """An input, an intermediate result, or a covariance. Several rows of a column make one line, with no value."""

    name: str
    share: float  # of the variance; a covariance's can be negative
    kind: str  # "shared", "per row", "intermediate" or "covariance"
    value: float | None = None
    u: float | None = None
    unit: str = ""
    distribution: str = ""
    dof: float = math.inf
    sensitivity: float | None = None
    sensitivity_unit: str = ""
    contribution: float | None = None  # |sensitivity| × u, in the result's unit
    correlation: float | None = None
    type: str = ""  # of evaluation: "A", "B", or for an intermediate result "A+B"
    description: str = ""
    half_width: float | None = None  # or a certificate's U; for a plain ±, u itself
    divisor: float | None = None  # the half-width over u
    index: int | None = None  # which row of a column, if only one counts


class Part(NamedTuple):
    row: BudgetRow
    jacobian: Jacobian  # how the result moves through it


def rows_by_source(model: Quantity, whole: Jacobian, u: float) -> list[BudgetRow]:
    return _rows(model, whole, [], u)


def rows_by_intermediate(result: Quantity, intermediates: Sequence[Quantity], u: float) -> list[BudgetRow]:
    """Sources that reach the result by no intermediate result keep rows of their own."""
    stand_ins = {each: _stand_in(each) for each in {_place(each): each for each in intermediates}.values()}
    by_place = {_place(each): stand_in for each, stand_in in stand_ins.items()}
    (model,) = rebuilt([result], lambda node: by_place.get(_place(node)))
    beneath = {source.owner for source in sources_of(ancestry(intermediates))}
    if beneath.isdisjoint([source.owner for source in sources_of(ancestry([model]))]):
        model = with_parameters_as_inputs(model)
    whole, reached, through = jacobian(model), set(ancestry([model])), []
    keywords = {node: name for name, node in named_inputs(result)}
    for count, (each, stand_in) in enumerate(stand_ins.items(), 1):
        name = each.name or keywords.get(each) or f"result {count}"
        if stand_in not in reached:
            hint = "give the very quantities that it was computed from, and none that enters only through another"
            raise SymerrError(f"{result.name or 'the result'} is not computed from {name}", hint=hint)
        through.append(_intermediate(name, each, whole.only(sources_of([stand_in])), model, u))
    return _rows(model, whole.without(sources_of(stand_ins.values())), through, u)


def _rows(model: Quantity, direct: Jacobian, through: list[Part], u: float) -> list[BudgetRow]:
    direct = _with_copies_joined(direct)
    reached = [*direct.shared, *(source for source, block in direct.per_row.items() if block.sizes().any())]
    names = names_of(model, reached)
    parts = {source: _input(name, source, direct.only([source]), model, u) for source, name in names.items()}
    rows = [part.row for part in (*through, *parts.values())]
    if u and any([source.group for source in parts]):
        rows += _within_groups(parts, u)
    if u and through:
        rows += _with_intermediates(through, list(parts.values()), u)
    return rows


def _with_copies_joined(whole: Jacobian) -> Jacobian:
    """A table's result rests on bare copies of its inputs, which must not get rows beside those inputs' own."""
    if not any([source.is_bare for source in whole.sources()]):
        return whole
    first: dict[object, Source] = {}
    parts = []
    for source in sorted(whole.sources(), key=attrgetter("is_bare")):
        kept = first.setdefault((source.owner, source.name, source.dof, *source.loadings.tolist()), source)
        own = ({kept: whole.shared[source]}, None) if source in whole.shared else (None, {kept: whole.per_row[source]})
        parts.append((_times(1), Jacobian(1, *own)))
    return Jacobian.total(1, parts)


def _place(node: Quantity) -> tuple[int, int | None]:
    """Each y[1] is a new quantity, but they are all the same row."""
    if isinstance(node.origin, Gather) and not node.shape:
        return id(node.arguments[0]), int(node.origin.rows)
    return id(node), None


def _stand_in(intermediate: Quantity) -> Quantity:
    """With a u of one, its weights are sensitivities."""
    return Quantity.of(new_source(intermediate.value, 1.0, unit=unit_of(intermediate), name="stand-in"))


def only_entry(block: Block) -> tuple[int, float] | None:
    """The one row of a column that reaches the result, with its weight."""
    if type(block) is not Block:  # its rows are not in memory
        return None
    if isinstance(matrix := block.plain, Selection) and matrix.picks is not None:
        return int(matrix.picks[0]), float(np.ravel(matrix.weights)[0])
    (weights,) = block.written()
    return (int(rows[0]), float(weights[rows[0]])) if (rows := np.flatnonzero(weights)).size == 1 else None


def _input(name: str, source: Source, part: Jacobian, model: Quantity, total: float) -> Part:
    entry = (None, float(part.shared[source])) if part.shared else only_entry(part.per_row[source])
    index, weight = entry or (None, None)
    u = source.u if isinstance(source.u, float) else None if index is None else source.u.item(index)
    u = None if source.is_bare else u
    value, slope, per = None, None, ""
    if weight is not None and u is not None:
        value = source.value if isinstance(source.value, float) else source.value.item(index or 0)
        slope, per = _natural(weight / u, model, source.unit)
    contribution, divisor = norm(part), _divisor(source, index)
    row = BudgetRow(
        name,
        share=(contribution / total) ** 2 if total else 0.0,
        kind="shared" if part.shared else "per row",
        value=value,
        u=u,
        unit=str(source.unit),
        distribution=source.distribution,
        dof=source.dof if part.shared else _dof(part, contribution),
        sensitivity=slope,
        sensitivity_unit=per,
        contribution=contribution,
        type=_evaluation(source),
        description=source.description,
        half_width=u and divisor and u * divisor,
        divisor=divisor,
        index=index,
    )
    return Part(row, part)


def _dof(part: Jacobian, contribution: float) -> float:
    return float(np.ravel(effective_dof(part, contribution))[0])


def _evaluation(source: Source) -> str:
    is_from_data = source.distribution == "normal" and source.dof < math.inf and not source.divisor
    return source.evaluation or ("A" if is_from_data or source.distribution in _COUNTED else "B")


def _divisor(source: Source, index: int | None) -> float | None:
    if source.distribution == "normal":
        return source.divisor or 1.0
    form = form_of(source, None if index is None else np.array([index]))
    if not form.shape.half_width:
        return None
    divisors = np.unique(form.shape.half_width(*form.parameters))
    return divisors.item() if divisors.size == 1 else None


def _intermediate(name: str, quantity: Quantity, slopes: Jacobian, model: Quantity, total: float) -> Part:
    weights = [*slopes.shared.values(), *(block.written()[0] for block in slopes.per_row.values())]
    sensitivities, found = np.ravel(weights[0]) if weights else np.zeros(quantity.size), first_order(quantity)
    step = Sums((1, quantity.size), sensitivities) if quantity.shape else _times(sensitivities[0])
    part, description = found.jacobian.mapped(step), quantity.notes and quantity.notes.description
    if isinstance(quantity.origin, Source) and part:
        return _input(name, quantity.origin, part, model, total)
    row = BudgetRow(
        name,
        share=(norm(part) / total) ** 2 if total else 0.0,
        kind="intermediate",
        unit=quantity.unit,
        dof=_dof(part, norm(part)),
        contribution=norm(part),
        type="+".join(sorted(set(map(_evaluation, part.sources())))),
        description=description or "",
    )
    if quantity.shape and np.count_nonzero(sensitivities) != 1:
        return Part(row, part)
    index = int(np.argmax(sensitivities != 0))
    slope, per = _natural(sensitivities.item(index), model, unit_of(quantity))
    value, u = (np.broadcast_to(np.ravel(each), quantity.size).item(index) for each in (quantity.value, found.u))
    row = replace(row, value=value, u=u, sensitivity=slope, sensitivity_unit=per)
    return Part(replace(row, index=index) if quantity.shape else row, part)


def _times(factor: float) -> Selection:
    return Selection((1, 1), float(factor))


def _natural(slope: float, model: Quantity, of_input: Unit) -> tuple[float, str]:
    """A slope in the result's unit over the input's, without ratios such as µV/V.

    If its size is then awkward, another unit of the model may stand for the result's: -10 V, rather than -1e7 µV.
    """
    own = unit_of(model)
    scale, per = _per(own, of_input, own)
    if slope and not 1e-3 <= abs(slope * scale) < 1e4 and own:
        units = dict.fromkeys([own, *map(unit_of, ancestry([model]))])
        alike = [unit for unit in units if (unit.dimension, unit.angle) == (own.dimension, own.angle)]
        choices = [_per(own, of_input, unit) for unit in alike]
        scale, per = min(choices, key=lambda choice: abs(math.log(abs(slope * choice[0]) or 1)))
    return slope * scale, per


@lru_cache(maxsize=256)
def _per(of_result: Unit, of_input: Unit, numerator: Unit) -> tuple[float, str]:
    """The numerator over the input's unit, with the factor that converts a slope to that."""
    stated, per = (each.as_difference() / of_input.as_difference() for each in (of_result, numerator))
    if not (per.dimension or per.angle):
        per = PLAIN
    elif _holds_a_ratio(per) and not per.angle:
        per = tidied(per)
    return tidy_ratio(stated.scale / per.scale), str(per)


def _holds_a_ratio(unit: Unit) -> bool:
    """Such as mV/V. One such as g/(cm³·mm) stays as it is, so that a budget's columns multiply out."""
    above, below = ({base.dimension for base, power in unit.factors if power * sign > 0} for sign in (1, -1))
    return not above.isdisjoint(below)


def _within_groups(parts: Mapping[Source, Part], u: float) -> Iterator[BudgetRow]:
    groups: dict[int, list[Source]] = {}
    for source in parts:
        groups.setdefault(source.owner, []).append(source)
    for members in filter(lambda members: len(members) > 1, groups.values()):
        members.sort(key=lambda source: source.member)
        names = {source: parts[source].row.name for source in members}
        scaled = {source: parts[source].jacobian.divided(u) for source in members}
        if len(members) > _MOST_PAIRED:
            together = Jacobian.total(1, [(_times(1), part) for part in scaled.values()])
            share = norm(together) ** 2 - sum(norm(part) ** 2 for part in scaled.values())
            yield BudgetRow(f"cov({names[members[0]]},...,{names[members[-1]]})", share, "covariance")
            continue
        for a, b in combinations(members, 2):
            if abs(r := sum(map(mul, a.loadings.tolist(), b.loadings.tolist()))) > 1e-13:
                yield BudgetRow(
                    f"cov({names[a]},{names[b]})", _share(scaled[a], scaled[b]), "covariance", correlation=r
                )


def _share(a: Jacobian, b: Jacobian) -> float:
    return 2 * float(np.sum(row_covariance(a, b)))


def _with_intermediates(through: list[Part], direct: list[Part], u: float) -> Iterator[BudgetRow]:
    for count, (row, part) in enumerate(through, 1):
        owners, scaled = {source.owner for source in part.sources()}, part.divided(u)
        found = []
        for other, moves in (*through[count:], *direct):
            if owners.isdisjoint([source.owner for source in moves.sources()]):
                continue
            if abs(share := _share(scaled, moves.divided(u))) > 1e-13:
                sizes = norm(scaled) * norm(moves) / u
                signs = np.sign(row.sensitivity or 0) * np.sign(other.sensitivity or 0)
                r = float(signs * share / 2 / sizes) if signs else None
                found.append(BudgetRow(f"cov({row.name},{other.name})", share, "covariance", correlation=r))
        lumped = BudgetRow(f"cov({row.name},...)", sum(each.share for each in found), "covariance")
        yield from found if len(found) <= _MOST_PAIRED else [lumped]
