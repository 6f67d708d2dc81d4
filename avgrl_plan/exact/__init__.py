"""Exact solvers: a file for each method, and one driver that gives every method every class of model."""
