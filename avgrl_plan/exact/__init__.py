"""Optimal policies with certified gains. One driver gives every solver every class of model."""
