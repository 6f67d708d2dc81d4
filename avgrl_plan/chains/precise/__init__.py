"""A policy's chain in python-flint's numbers, held in object arrays.

The same code runs on fractions, for `--exact`, and on *long floats*, which have as many bits as a chain needs and
no limit on their exponent. It is some hundred times slower than the kernels, so it runs only where they fall short.
"""
