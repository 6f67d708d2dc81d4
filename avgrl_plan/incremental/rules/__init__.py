"""One rule a file. Each defines `RULE`, and has its name in `catalogue`."""
