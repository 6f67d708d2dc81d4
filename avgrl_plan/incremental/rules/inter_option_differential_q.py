"""Inter-option Differential Q (Wan, Naik and Sutton 2021): an option that has ended is one step with a duration."""

from __future__ import annotations

from ..option_runs import OptionStep
from ..rule import WITHOUT_VALUES, Rule, Transition
from . import smdp_differential_q
from .smdp_differential_q import RANGES, Tables, start


def update(tables: Tables, step: OptionStep, alpha: float) -> None:
    if step.has_ended:
        whole = Transition(step.state, step.pair, step.total_reward, step.next_state, step.length, 1.0)
        smdp_differential_q.update(tables, whole, alpha)  # which has no use for the state


RULE = Rule(
    "inter-option-differential-q",
    "control",
    start,
    update,
    modes=("learn", "plan"),
    searches=WITHOUT_VALUES,
    uses_options=True,
    uses_durations=True,
    ranges=RANGES,
)
