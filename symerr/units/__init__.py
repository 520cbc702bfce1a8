"""Names of units, their dimensions, and conversions."""
