"""Logged transitions, and the model that they make likeliest."""

from __future__ import annotations

import warnings
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats, Indices, grouped, offsets, owners, segment_sum
from ..draft import Draft
from ..errors import ModelError, ModelWarning, quoted
from ..files import FORMAT_VERSION, as_path
from ..formats.csv_model import payment_column
from ..formats.large_table import read_large_table
from ..model import MDP
from ..names import Names
from ..report import Report, Result, listing

MOST_DROPPED = 0.01  # of the rows
UNCOVERED_LISTED = 100_000


def read_log(path: str | Path) -> Log:
    """Read a CSV of state, action, reward (or cost) and next_state; `probability` and `duration` are optional."""
    return Log(as_path(path))


def _distinct(keys: Indices, size: int) -> tuple[Indices, Indices]:
    """`np.unique` with its inverse, without a sort if the keys are few."""
    if size > 4 * len(keys) + 1000:
        return np.unique(keys, return_inverse=True)
    present = np.bincount(keys, minlength=size) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]


class Log(Result):
    """Arrays by row: `pair` and `successor` in terms of `model`, `reward`, and `probability` and `duration` or None.

    A state that is entered but never left cannot be part of a model, so the rows into it are left out.
    """

    def __init__(self, path: Path) -> None:
        table = read_large_table(
            path, ["state", "action", "next_state"], ["reward", "cost", "duration", "behaviour_probability"]
        )
        objective = payment_column(table)
        (states, state), (actions, action) = table.names("state"), table.names("action")
        states, successor = table.names("next_state", states)
        numbers = {
            name: table.numbers(name) for name in (objective, "duration", "behaviour_probability") if name in table
        }
        if (chance := numbers.get("behaviour_probability")) is not None and not (
            fine := (chance > 0) & (chance <= 1)
        ).all():
            raise ModelError(f"{table.place(int(np.argmin(fine)))}a behaviour probability is above 0 and at most 1")
        if (time := numbers.get("duration")) is not None and time.min() < 0:
            raise ModelError(f"{table.place(int(np.argmin(time)))}a duration cannot be negative")
        self._doubts: list[str] = []
        kept, alive = self._without_dead_ends(path, states, state, successor)
        renumber = np.cumsum(alive) - 1
        self.path, self.dead_ends = path, [states[s] for s in np.flatnonzero(~alive)]
        self.successor, self.reward = renumber[successor[kept]], numbers[objective][kept]
        self.probability, self.duration = (None if values is None else values[kept] for values in (chance, time))
        self.rows, self.dropped = len(self.reward), len(state) - len(self.reward)
        names = Names.of([states[s] for s in np.flatnonzero(alive)])
        pairs, self.pair = _distinct(renumber[state[kept]] * len(actions) + action[kept], len(names) * len(actions))
        outcomes, outcome = _distinct(self.pair * len(names) + self.successor, len(pairs) * len(names))
        times = np.bincount(outcome)
        first_outcome = offsets(np.bincount(outcomes // len(names)))
        self.visits = segment_sum(times, first_outcome)
        draft = Draft(
            offsets(np.bincount(pairs // len(actions))),
            first_outcome,
            outcomes % len(names),
            times / self.visits[owners(first_outcome)],
            np.zeros(len(pairs)),
            names,
            Names.of(actions),
            pairs % len(actions),
            objective=objective,
            outcome_reward=np.bincount(outcome, self.reward) / times,
            outcome_duration=None if self.duration is None else np.bincount(outcome, self.duration) / times,
            place=lambda pair: f"{path}: ",
            details={"name": path.stem, "description": f"Fitted to {self.rows:,} logged transitions."},
        )
        self.model = MDP.from_draft(draft)
        self._check_probabilities(one_row_each=bool((times == 1).all()))

    def _check_probabilities(self, one_row_each: bool) -> None:
        """Weighted by one over its probability, each pair should make up about all the visits to its state."""
        if self.probability is None:
            return
        if one_row_each and self.rows > len(self.visits) and np.allclose(np.bincount(self.pair, self.probability), 1):
            raise ModelError(f"{self.path}: each pair's probabilities sum to 1, so this is a model and not a log")
        state = owners(self.model.first_pair)
        visits, weighted = (
            segment_sum(self.visits, self.model.first_pair)[state],
            np.bincount(self.pair, 1 / self.probability),
        )
        noise = np.sqrt(np.maximum(np.bincount(self.pair, self.probability**-2.0), visits * weighted / self.visits))
        if len(off := np.flatnonzero(abs(weighted - visits) > 7 * noise)):
            name, action = self.model.states[state[off[0]]], self.model.actions_of(off[:1])[0]
            self._doubts.append(
                f"the probability column disagrees with the log itself, in which {quoted(action)} is taken "
                f"{self.behaviour[off[0]]:.1%} of the time in {quoted(name)}; drop the column to use such frequencies"
            )

    @staticmethod
    def _without_dead_ends(path: Path, names: list[str], state: Indices, successor: Indices) -> tuple[Any, Any]:
        """The rows to keep, and the states that they leave."""
        left = np.bincount(state, minlength=len(names))
        if left.all():
            return slice(None), left > 0
        kept, waiting = np.ones(len(state), bool), np.flatnonzero(left == 0).tolist()
        example, allowed = names[waiting[0]], max(MOST_DROPPED * len(state), 1)
        rows, first = grouped(successor, len(names))
        while waiting:
            entering = rows[slice(*first[(end := waiting.pop()) : end + 2])]
            kept[entering], allowed = False, allowed - len(entering)
            np.subtract.at(left, state[entering], 1)
            waiting += [s for s in set(state[entering].tolist()) if not left[s]]
            if allowed < 0 or not (waiting or left.any()):
                raise ModelError(
                    f"{path}: too many rows lead to states that the log never leaves, such as {quoted(example)}; "
                    "add rows that say what follows them, such as a restart, or check the spelling"
                )
        return kept, left > 0

    def fit(self) -> MDP:
        """The maximum-likelihood model on the pairs that the log covers; a `ModelWarning` tells of the others."""
        for note in self.gaps():
            warnings.warn(f"{self.path}: {note}", ModelWarning, stacklevel=2)
        return self.model

    @property
    def behaviour(self) -> Floats:
        """How often the log takes each pair in its state."""
        return self.visits / segment_sum(self.visits, self.model.first_pair)[owners(self.model.first_pair)]

    @cached_property
    def uncovered(self) -> list[tuple[str, str]]:
        """The (state, action) pairs that never occur though both parts do: the first 100,000 of them."""
        mdp, found = self.model, list[tuple[str, str]]()
        for state in np.flatnonzero(np.diff(mdp.first_pair) < len(mdp.action_names)).tolist():
            own, name = set(mdp.actions(state)), mdp.states[state]
            found += [(name, action) for action in mdp.action_names if action not in own]
            if len(found) >= UNCOVERED_LISTED:
                break
        return found[:UNCOVERED_LISTED]

    def gaps(self) -> list[str]:
        """What the log does not show, in words."""
        mdp, notes = self.model, list(self._doubts)
        if count := mdp.moves.states * len(mdp.action_names) - mdp.moves.pairs:
            examples = ", ".join(f"{quoted(action)} in {quoted(state)}" for state, action in self.uncovered[:4])
            missing = f"{count:,} state-action pair{'s are' if count > 1 else ' is'} never tried"
            notes.append(f"{missing}, and left out: {examples}{', ...' * (count > 4)}")
        for names in (mdp.states, mdp.action_names):
            first = {name.casefold(): name for name in names}
            if twins := [name for name in names if first[name.casefold()] != name]:
                notes.append(f"{quoted(twins[0])} and {quoted(first[twins[0].casefold()])} count as different names")
        if self.dead_ends:
            ends = listing(self.dead_ends)
            notes.append(f"{self.dropped:,} rows are left out, as they lead to states that are never left: {ends}")
        return notes

    def columns(self) -> dict[str, list[Any]]:
        mdp = self.model
        names = {"state": mdp.states.take(owners(mdp.first_pair)), "action": mdp.actions_of()}
        return names | {"rows": self.visits.tolist()}

    def to_dict(self) -> dict[str, Any]:
        sizes = {
            "rows": self.rows,
            "dropped_rows": self.dropped,
            "states": self.model.moves.states,
            "pairs": self.model.moves.pairs,
        }
        return {"format": FORMAT_VERSION, **sizes, "uncovered": self.uncovered, "dead_ends": self.dead_ends}

    def report(self) -> Report:
        facts = [("rows", f"{self.rows:,}"), ("model", self.model.size_in_words())]
        facts.append(("rows for a pair", f"least {self.visits.min():,}, median {np.median(self.visits):,.0f}"))
        return Report(self.path.name, facts + [("missing", gap) for gap in self.gaps()])
