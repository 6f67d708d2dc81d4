"""Incremental methods scored against the exact answer: single runs, comparisons and logs."""
