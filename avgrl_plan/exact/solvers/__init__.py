"""One solver a file. Each defines `SOLVER`, and has a line in `exact/catalogue.py`."""
