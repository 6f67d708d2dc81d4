"""Guesses that save work. A bad one costs time, never accuracy, since only the certificate stops a solver."""
