"""From an expression's text to operations on single numbers, and carrying those out on many rows at once."""
