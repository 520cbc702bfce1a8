"""Sources of uncertainty, units, quantities and the chain rule."""
