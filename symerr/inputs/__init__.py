"""Whatever a user gives, as quantities: numbers, text, readings and constants."""
