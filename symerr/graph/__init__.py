"""How a quantity remembers its model: sources, nodes, and what a node may ask of an operation."""
