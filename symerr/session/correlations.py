"""Correlations that arrive one pair at a time, joined into a matrix when they are used."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from symerr.errors import SymerrError, located
from symerr.first_order.chain_rule import jacobian
from symerr.graph.node import unit_of
from symerr.graph.walk import named_inputs
from symerr.inputs.groups import correlated
from symerr.inputs.notation import is_exact, width_in
from symerr.quantities.quantity import Quantity
from symerr.syntax.tree import Correlation


def pair_key(a: str, b: str) -> str:
    return f"corr({min(a, b)}, {max(a, b)})"


def linked_names(names: Iterable[str], partners: Mapping[str, frozenset[str]]) -> list[str]:
    """These names and all that pairs link to them, sorted."""
    found = set(names)
    pending = list(found)
    while pending:
        new = partners.get(pending.pop(), frozenset()) - found
        found |= new
        pending += new
    return sorted(found)


def require_measured(name: str, quantity: Any) -> None:
    """A computed quantity already has the correlations that its inputs give it."""
    if not isinstance(quantity, Quantity):
        raise SymerrError(f"{name} is not a quantity")
    inputs = [
        each for each, node in named_inputs(quantity) if each.isidentifier() and each != name and np.any(node.known_u)
    ]
    if inputs or any(source.group for source in jacobian(quantity).sources()):
        cause = f"is computed from {inputs[0]}" if inputs else "was made with its correlations"
        hint = f"state correlations between measured inputs; delete corr({name}, ...) withdraws one"
        raise SymerrError(f"{name} {cause}, so no correlation can be stated for it", hint=hint)


def coefficient(statement: Correlation, given: Any, a: Quantity, b: Quantity) -> float:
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


def correlate(stated: Mapping[str, Quantity], pairs: Sequence[tuple[Any, Any]]) -> dict[str, Quantity]:
    """The stated quantities made anew with the correlations of these (statement, value) pairs."""
    stated = {node.data: stated[node.data] for statement, _ in pairs for node in statement.pair}  # in the order typed
    at = {name: position for position, name in enumerate(stated)}
    matrix = np.eye(len(stated))
    for name, quantity in stated.items():
        require_measured(name, quantity)
    for statement, given in pairs:
        a, b = (node.data for node in statement.pair)
        matrix[at[a], at[b]] = matrix[at[b], at[a]] = coefficient(statement, given, stated[a], stated[b])
    return dict(zip(stated, correlated(list(stated.values()), corr=matrix)))
