"""The operations that a graph can hold, with a file for each family. Saved results find them all by their `kind`."""

from symerr.primitives import elementwise, implicit, linear, matrix, selecting

__all__ = ["elementwise", "implicit", "linear", "matrix", "selecting"]
