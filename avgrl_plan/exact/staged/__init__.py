"""Solving and evaluating on a model's stages, where only backups can be had."""
