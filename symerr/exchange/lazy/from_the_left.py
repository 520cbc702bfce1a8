"""A Dask series on the left of an operator, as in frame.x * k. Importing this makes the result a lazy quantity.

Dask never hands an operator over. It tries it on an empty series, and looks up the kind of its own result by the type
of what came back.
"""

from typing import Any

from dask.dataframe import get_collection_type
from dask.dataframe.dask_expr import new_collection

from symerr.errors import SymerrError
from symerr.exchange.lazy.quantity import LazyQuantity, combined
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.quantity import Quantity


def _taken_over(expression: Any) -> Any:
    right = getattr(expression, "right", None)
    if not isinstance(right, Quantity | LazyQuantity | ComplexQuantity) or not (left := expression.left).ndim:
        return get_collection_type(None)(expression)  # such as a Dask scalar, which computes to a quantity
    if left.ndim > 1 or type(expression).__name__ == "MethodOperator" or isinstance(right, ComplexQuantity):
        hint = "take one column, and write an operator such as * in place of a method"
        raise SymerrError("only a Dask array or series takes a quantity, and only a real one", hint=hint)
    return combined(expression.operation, new_collection(left), right)


get_collection_type.register((Quantity, ComplexQuantity), lambda tried: _taken_over)
