"""Figures of a model and of its solution."""
