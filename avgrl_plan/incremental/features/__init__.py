"""Linear features: an estimate is a weighted sum of them. A table is the case with none."""
