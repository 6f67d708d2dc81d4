"""The keywords that the listed form and the rule form share."""

from __future__ import annotations

from typing import Any

from ..draft import Objective
from ..errors import ModelError
from .yaml_tree import Mapping, Misplaced, Sequence, keywords, scalar

HEADER_KEYS = {"format", "name", "description", "start", "policies"}
ACTION_KEYS = {"reward", "cost", "reward_rate", "cost_rate", "duration", "outcomes"}
OUTCOME_KEYS = {"p", "rate", "reward", "cost", "duration"}


class Payments:
    """Finds the payment among an entry's keys, and holds a file to rewards or to costs."""

    def __init__(self) -> None:
        self._objective: Objective | None = None
        self._line = 0

    @property
    def objective(self) -> Objective:
        return self._objective or "reward"

    def key(self, entry: Mapping, suffix: str = "") -> str | None:
        found = None
        for objective in ("reward", "cost"):
            if objective + suffix in entry:
                found = objective + suffix
                if self._objective is None:
                    self._objective, self._line = objective, entry.line_of(found)
                elif self._objective != objective:
                    cause = f"a file says reward or cost, never both, and line {self._line} says {self._objective}"
                    raise Misplaced(cause, entry.line_of(found))
        return found


def outcomes_of(action: Mapping, allowed: set[str]) -> tuple[list[Mapping], bool]:
    """An action's outcomes, and whether they go by rate."""
    if not isinstance(listed := action["outcomes"], Sequence):
        raise Misplaced("'outcomes' must be a list, each entry starting with '- '", action.line_of("outcomes"))
    outcomes = [keywords(outcome, allowed, "an outcome") for outcome in listed]
    by_rate = not outcomes or "rate" in outcomes[0]
    for outcome in outcomes:
        if ("rate" in outcome) != by_rate or (by_rate and "p" in outcome):
            raise Misplaced("the outcomes of an action all give 'p' or all give 'rate'", outcome.line)
        if by_rate and ("duration" in outcome or "duration" in action):
            raise Misplaced("rates set the time that an action takes, so 'duration' cannot go with them", outcome.line)
        if not by_rate and "p" not in outcome and len(outcomes) > 1 and "when" not in outcome:
            raise Misplaced("the outcome needs 'p' or 'rate'", outcome.line)
    if not outcomes and "reward_rate" not in action and "cost_rate" not in action:
        raise ModelError("'outcomes' is empty")
    return outcomes, by_rate


def header(document: Mapping, default_name: str) -> dict[str, Any]:
    name = scalar(document.get("name", default_name), "'name'")
    return {"name": name, "description": scalar(document.get("description", ""), "'description'").strip()}
