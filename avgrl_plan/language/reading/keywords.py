"""The keywords that the listed form and the rule form share."""

from __future__ import annotations

from pathlib import Path

from ...errors import ModelError
from ...model.measure import OBJECTIVES, Objective
from ...parsing.yaml_tree import LineError, Mapping, Sequence, keywords, scalar

HEADER_KEYS = {"format", "name", "description", "start", "policies", "options", "measures", "constraints"}
ACTION_KEYS = {"reward", "cost", "reward_rate", "cost_rate", "duration", "outcomes", "counts"}
OUTCOME_KEYS = {"p", "rate", "reward", "cost", "duration", "counts"}


class PaymentKeys:
    """Finds the payment among an entry's keys, and holds a file to rewards or to costs."""

    def __init__(self) -> None:
        self._objective: Objective | None = None
        self._line = 0

    @property
    def objective(self) -> Objective:
        return self._objective or "reward"

    def key(self, entry: Mapping, suffix: str = "") -> str | None:
        found = None
        for objective in OBJECTIVES:
            if objective + suffix in entry:
                found = objective + suffix
                if self._objective is None:
                    self._objective, self._line = objective, entry.line_of(found)
                elif self._objective != objective:
                    cause = f"a file says reward or cost, never both, and line {self._line} says {self._objective}"
                    raise LineError(cause, entry.line_of(found))
        return found


def outcomes_of(action: Mapping, allowed: set[str]) -> tuple[list[Mapping], bool]:
    """An action's outcomes, and whether they go by rate."""
    if not isinstance(listed := action["outcomes"], Sequence):
        raise LineError("'outcomes' must be a list, each entry starting with '- '", action.line_of("outcomes"))
    outcomes = [keywords(outcome, allowed, "an outcome") for outcome in listed]
    by_rate = not outcomes or "rate" in outcomes[0]
    for outcome in outcomes:
        if ("rate" in outcome) != by_rate or (by_rate and "p" in outcome):
            raise LineError("the outcomes of an action all give 'p' or all give 'rate'", outcome.line)
        if by_rate and ("duration" in outcome or "duration" in action):
            raise LineError("rates set the time that an action takes, so 'duration' cannot go with them", outcome.line)
        if not by_rate and "p" not in outcome and len(outcomes) > 1 and "when" not in outcome:
            raise LineError("the outcome needs 'p' or 'rate'", outcome.line)
    if not outcomes and "reward_rate" not in action and "cost_rate" not in action:
        raise ModelError("'outcomes' is empty")
    return outcomes, by_rate


def name_and_description(document: Mapping, path: Path) -> tuple[str, str]:
    name = scalar(document.get("name", path.stem), "'name'")
    return name, scalar(document.get("description", ""), "'description'").strip()
