"""Quantities as a column type of pandas. Importing this registers dtypes such as "quantity[m/s]"."""

from symerr.pandas.array import QuantityArray, QuantityDtype, to_pandas

__all__ = ["QuantityArray", "QuantityDtype", "to_pandas"]
