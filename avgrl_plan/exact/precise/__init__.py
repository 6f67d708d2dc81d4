"""Policy iteration and its bounds in long floats or fractions."""
