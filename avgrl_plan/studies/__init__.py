"""Grids of runs, described in YAML and kept in a folder."""
