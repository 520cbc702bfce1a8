"""Correlations that arrive one pair at a time, joined into a matrix when they are used."""

from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from symerr.errors import SymerrError, located
from symerr.first_order.chain_rule import jacobian
from symerr.first_order.matrices import same
from symerr.graph.node import unit_of
from symerr.graph.sources import Source, key_for
from symerr.graph.walk import ancestry, named_inputs, rebuilt, sources_of
from symerr.inputs.complex_values import parts_of
from symerr.inputs.groups import correlated
from symerr.inputs.notation import is_exact, width_in
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.labels import labels_of, with_labels
from symerr.quantities.quantity import Quantity
from symerr.syntax.tree import Correlation


def require_measured(name: str, quantity: object) -> None:
    """A computed quantity already has the correlations that its inputs give it."""
    if not isinstance(quantity, Quantity):
        hint = (
            "give each part a name, correlate those, and join them as in a + 1j*b" if parts_of(quantity)[1:] else None
        )
        raise SymerrError(f"{name} is not a real quantity", hint=hint)
    inputs = [
        each for each, node in named_inputs(quantity) if each.isidentifier() and each != name and np.any(node.known_u)
    ]
    if inputs or any(source.group for source in jacobian(quantity).sources()):
        cause = f"is computed from {inputs[0]}" if inputs else "was made with its correlations"
        hint = f"state correlations between measured inputs; delete corr({name}, ...) withdraws one"
        raise SymerrError(f"{name} {cause}, so no correlation can be stated for it", hint=hint)


def coefficient(statement: Correlation, given: object, a: Quantity, b: Quantity) -> float:
    """The correlation that one statement gives, whether as corr or as cov."""
    label = f"{statement.kind}({statement.pair[0].data}, {statement.pair[1].data})"
    with located(statement.body.span):
        if not isinstance(given, Quantity) or given.shape or not is_exact(given):
            raise SymerrError(f"{label} must be one exact number")
        if statement.kind == "corr":
            if abs(r := float(given.to("").value)) > 1:
                raise SymerrError(f"a correlation lies from -1 to 1, but {label} is {r:.6g}")
            return r
        product = np.unique(a.u * b.u)
        if product.size > 1:
            raise SymerrError(
                "one covariance cannot hold for rows whose uncertainties differ", hint="state corr instead"
            )
        covariance = width_in(given, unit_of(a).as_difference() * unit_of(b).as_difference())
        if abs(covariance) > product[0] * (1 + 1e-12):
            raise SymerrError(f"{label} is {covariance:.6g}, but these uncertainties allow at most ±{product[0]:.6g}")
        return float(np.clip(covariance / product[0], -1, 1)) if covariance else 0.0


def correlate(stated: Mapping[str, Quantity], pairs: Sequence[tuple[Correlation, object]]) -> dict[str, Quantity]:
    """The stated quantities made anew with the correlations of these (statement, value) pairs."""
    stated = {node.data: stated[node.data] for statement, _ in pairs for node in statement.pair}  # in the order typed
    at = {name: position for position, name in enumerate(stated)}
    matrix = np.eye(len(stated))
    for name, quantity in stated.items():
        require_measured(name, quantity)
    for statement, given in pairs:
        a, b = (node.data for node in statement.pair)
        matrix[at[a], at[b]] = matrix[at[b], at[a]] = coefficient(statement, given, stated[a], stated[b])
    made = correlated(list(stated.values()), corr=matrix)
    return {name: _with_key(new, key_of(old)) for (name, old), new in zip(stated.items(), made)}


def key_of(stated: Quantity) -> int:
    """The key that an input has whatever its correlations, so that results made before they were stated can find it."""
    origin = stated.origin
    return origin if isinstance(origin, Source) else key_for(*map(int, sources_of(ancestry([stated]))))


def _with_key(quantity: Quantity, key: int) -> Quantity:
    assert isinstance(quantity.origin, Source)
    return with_labels(Quantity.of(quantity.origin.replaced(key)), labels_of(quantity))


def brought_up_to_date(
    result: Quantity, stated: Mapping[str, Quantity], current: Callable[[str], Quantity]
) -> Quantity:
    """A result that is not computed again, such as a fit's parameter, with its inputs as they are now correlated."""
    names = {key_of(quantity): name for name, quantity in stated.items()}

    def replacement(node: Quantity) -> Quantity | None:
        name = names.get(key_of(node)) if isinstance(node.origin, Source) or node.origin.name in stated else None
        return None if name is None or (found := current(name)) is node else found

    return rebuilt([result], replacement)[0]


def with_sources_kept(
    result: Quantity | ComplexQuantity, inputs: Collection[object], earlier: list[Source]
) -> Quantity | ComplexQuantity:
    """A result that was computed again, in which each ± that has not changed is the source that it was.

    `earlier` holds the statement's own sources, and is brought up to date.
    """
    given, parts = {id(part) for each in inputs for part in parts_of(each)}, parts_of(result)
    own = sources_of(node for node in ancestry(parts, lambda node: id(node) not in given) if id(node) not in given)
    kept = {
        new: old
        for new, old in zip(own, earlier)
        if new != old and not new.group and same((new.value, new.u, new.dof), (old.value, old.u, old.dof))
    }
    earlier[:] = [kept.get(source, source) for source in own]
    if not kept:
        return result
    remade = rebuilt(parts, lambda node: Quantity.of(kept[node.origin]) if node.origin in kept else None)
    remade = list(map(with_labels, remade, map(labels_of, parts)))
    return type(result)(remade[0], remade[1], result.name) if isinstance(result, ComplexQuantity) else remade[0]
