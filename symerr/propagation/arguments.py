"""What the analyses of a single result share."""

from typing import Any

from symerr.document.model import Inline, Symbol
from symerr.errors import SymerrError
from symerr.graph.sources import Source
from symerr.inputs.constructors import as_quantity
from symerr.quantities.chain_rule import sensitivity
from symerr.quantities.flatten import MOST_ROWS_WRITTEN_OUT, ScalarModel, flatten_scalars
from symerr.quantities.graph import named_inputs
from symerr.quantities.quantity import Quantity

LINEARISED = f"Sums of more than {MOST_ROWS_WRITTEN_OUT} rows were approximated, with their rows adding up to a normal."


def as_scalar(given: Any, analysis: str) -> Quantity:
    quantity = as_quantity(given)
    if quantity.shape:
        name = quantity.name or "y"
        hint = f"take one row, as in {name}[0], or the mean"
        raise SymerrError(f"{analysis} needs a single number, but {quantity.name or 'this'} is a column", hint=hint)
    return quantity


def source_names(*results: Quantity) -> dict[Source, str]:
    pairs = [pair for result in results for pair in named_inputs(result)]
    return {node.origin: name for name, node in reversed(pairs) if type(node.origin) is Source}


def scalar_model(*results: Quantity) -> ScalarModel:
    return flatten_scalars(results, sensitivity, MOST_ROWS_WRITTEN_OUT, bent=True)


def title(name: str | None) -> Inline:
    return Symbol(name) if name else "the result"
