"""The function table, straight-line programs and their derivatives."""
