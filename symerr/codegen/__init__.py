"""Stand-alone code for a formula, in other languages."""
