"""How results look: reports and figures.

The records' `report` and `plot` call these functions, which know the records' types only as annotations.
"""
