"""Plumbing that knows nothing of MDPs."""
