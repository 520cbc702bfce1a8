"""A fit's equation and its data, as one program and its rows."""
