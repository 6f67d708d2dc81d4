"""`python -m avgrl_plan.cli`."""

from .main import run

run()
