"""A Dask series on the left of an operator, as in frame.x * k. Importing this makes the result a lazy quantity.

Dask never hands an operator over. It tries it on an empty series, and looks up the kind of its own result by the type
of what came back.
"""

from typing import Any

from dask.dataframe import get_collection_type
from dask.dataframe.dask_expr import new_collection

from symerr.errors import SymerrError
from symerr.exchange.lazy.quantity import LazyQuantity, combined
from symerr.quantities.quantity import Quantity


def _taken_over(expression: Any) -> Any:
    right = getattr(expression, "right", None)
    if not isinstance(right, Quantity | LazyQuantity):  # such as a function mapped over partitions
        return get_collection_type(None)(expression)
    if expression.left.ndim != 1:
        raise SymerrError("a lazy input is a Dask array or series", hint="take one column, or compute a single number")
    return combined(expression.operation, new_collection(expression.left), right)


get_collection_type.register(Quantity, lambda tried: _taken_over)
