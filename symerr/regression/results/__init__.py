"""A solution as quantities, and its use forwards and backwards."""
