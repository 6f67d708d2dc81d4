"""Models that are held as a few small matrices, each applied along some axes of an array of values."""
