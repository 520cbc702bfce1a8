"""Operators between an ordinary quantity and rows in Dask, which `Quantity` hands over to these."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from symerr.errors import SymerrError
from symerr.exchange.lazy.quantity import LazyQuantity, applied_lazily, lazy_ufunc
from symerr.quantities.complex import ComplexQuantity
from symerr.quantities.quantity import Quantity, operand

if TYPE_CHECKING:
    from dask.dataframe.dask_expr import Expr


def beside_lazy(ufunc: Callable[..., Any], *inputs: object) -> Any:
    """A single number leaves the rows in Dask, while an array in memory brings a Dask array in beside it."""
    if any([isinstance(each, Quantity) and each.shape for each in inputs]):
        return ufunc(*map(operand, inputs))
    return lazy_ufunc(ufunc, *inputs)


@cache
def take_over_from_series() -> None:
    """Make a Dask series on the left of an operator, as in frame.x * k, give a lazy quantity.

    Dask never hands an operator over. It tries it on an empty series, and looks up the kind of its own result by the
    type of what came back.
    """
    from dask.dataframe import get_collection_type
    from dask.dataframe.dask_expr import new_collection

    def taken_over(expression: Expr) -> object:
        right = getattr(expression, "right", None)
        if not isinstance(right, Quantity | LazyQuantity | ComplexQuantity) or not (left := expression.left).ndim:
            return get_collection_type(None)(expression)  # such as a Dask scalar, which computes to a quantity
        if left.ndim > 1 or type(expression).__name__ == "MethodOperator" or isinstance(right, ComplexQuantity):
            hint = "take one column, and write an operator such as * in place of a method"
            raise SymerrError("only a Dask array or series takes a quantity, and only a real one", hint=hint)
        return applied_lazily(expression.operation, new_collection(left), right)

    get_collection_type.register((Quantity, ComplexQuantity), lambda tried: taken_over)
