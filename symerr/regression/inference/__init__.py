"""The questions that are asked of a fit, with a file for each."""
