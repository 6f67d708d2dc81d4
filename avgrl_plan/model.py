"""The model: a frozen table of state-action pairs, with names beside the indices."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np

from .arrays import Array, Floats, Indices, Mask, frozen, owner_of, owners
from .draft import Draft, Objective
from .errors import ModelError
from .garbage import gc_paused
from .graph.moves import Moves
from .matrices import pair_draft, toolbox_draft
from .names import Names


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    """A finite (semi-)Markov decision process. Get one from `load`, `from_arrays` or `from_pairs`.

    `reward` holds costs when `objective` is "cost". It and `duration` are means by pair.
    """

    moves: Moves
    reward: Floats
    start: Floats
    states: Names
    action_names: Names
    action_of_pair: Indices | None = None  # None: each state's actions are named 0, 1, ...
    objective: Objective = "reward"
    duration: Floats | None = None  # None: every pair takes one unit of time
    outcome_reward: Floats | None = None  # all that an outcome pays, where outcomes differ
    outcome_duration: Floats | None = None
    endless: Mask | None = None  # continuous-time pairs with no rate, after which nothing happens
    endless_reward: Floats | None = None  # by pair: the lump sums of those, which are paid once
    name: str = ""
    description: str = ""
    policies: Mapping[str, Floats] = field(default_factory=dict)  # a probability for each pair
    variables: Mapping[str, Array] = field(default_factory=dict)  # of the rule form: a value for each state
    language: Any = None  # what the rule form needs to evaluate further expressions
    exact_draft: Callable[[], Draft] | None = None  # reads the numbers again, as the fractions that were typed

    @classmethod
    def from_draft(cls, draft: Draft) -> MDP:
        draft = draft.resolved()
        optional = ("action_of_pair", "duration", "outcome_reward", "outcome_duration", "endless", "endless_reward")
        arrays: dict[str, Any] = {
            name: frozen(array) for name in optional if (array := getattr(draft, name)) is not None
        }
        return cls(
            moves=draft.moves(),
            reward=frozen(draft.reward, float),
            start=frozen(draft.start, float),
            states=draft.states,
            action_names=draft.action_names or Names(int(np.diff(draft.first_pair).max())),
            objective=draft.objective,
            **arrays,
            **draft.details,
        )

    @classmethod
    def from_pairs(
        cls,
        first_pair: Any,
        P: Any,
        r: Any = None,
        *,
        cost: Any = None,
        duration: Any = None,
        states: Sequence[Any] | None = None,
        actions: Sequence[Any] | None = None,
        start: Any = None,
    ) -> MDP:
        """Rows `first_pair[s]:first_pair[s + 1]` of `P` and `r` are the actions of state s.

        `r` (or `cost`) and `duration` are by pair, or matrices like `P` to go by transition. The arrays are copied.
        """
        return cls.from_draft(pair_draft(first_pair, P, r, cost, duration, states, actions, start))

    @classmethod
    def from_arrays(
        cls,
        P: Any,
        R: Any = None,
        *,
        cost: Any = None,
        duration: Any = None,
        states: Sequence[Any] | None = None,
        actions: Sequence[Any] | None = None,
        start: Any = None,
        axes: str = "ass",
    ) -> MDP:
        """`P[a][s, s']`, dense or a list of sparse matrices, and `R` by state, by pair `[s, a]` or like `P`.

        >>> MDP.from_arrays([[[0, 1], [1, 0]]], [1, 3], states=["low", "high"]).actions("low")
        ['0']
        """
        return cls.from_draft(toolbox_draft(P, R, cost, duration, states, actions, start, axes))

    def as_draft(self) -> Draft:
        """The model's numbers, as `Draft.resolved` leaves them."""
        shared = (
            "action_names",
            "action_of_pair",
            "objective",
            "start",
            "outcome_reward",
            "duration",
            "outcome_duration",
            "endless",
            "endless_reward",
        )
        return Draft(*self.moves, self.reward, self.states, **{name: getattr(self, name) for name in shared})

    @property
    def sign(self) -> float:
        """Multiply by this to turn the objective into a reward, and back."""
        return 1.0 if self.objective == "reward" else -1.0

    @property
    def first_pair(self) -> Indices:
        return self.moves.first_pair.view(np.int32)

    @property
    def P(self) -> Any:
        """A new scipy sparse matrix with a row for each pair."""
        return self.moves.matrix()

    def pairs(self, state: str | int) -> range:
        """The pairs of a state, given by name or index."""
        index = self.states.position(state)
        return range(self.first_pair[index], self.first_pair[index + 1])

    def actions(self, state: str | int) -> list[str]:
        return self.actions_of(np.array(self.pairs(state)))

    def state_of(self, pairs: Any) -> Indices:
        return owner_of(self.first_pair, pairs)

    def choices(self, policy: Indices) -> dict[str, str]:
        """A policy given as each state's index among its actions, by name."""
        return dict(zip(self.states, self.actions_of(self.first_pair[:-1] + policy), strict=True))

    def actions_of(self, pairs: Indices | None = None) -> list[str]:
        """The names of the given pairs' actions, or of every pair's."""
        return self.action_names.take(self.action_codes(pairs))

    def action_codes(self, pairs: Indices | None = None) -> Indices:
        """The position in `action_names` of the given pairs' actions, or of every pair's."""
        if self.action_of_pair is not None:
            return self.action_of_pair if pairs is None else self.action_of_pair[pairs]
        if pairs is None:
            return np.arange(self.moves.pairs) - self.first_pair[owners(self.first_pair)]
        return pairs - self.first_pair[self.state_of(pairs)]

    def by_outcome(self, quantity: str) -> Floats:
        """The "reward" or the "duration" of each outcome."""
        if (own := getattr(self, f"outcome_{quantity}")) is not None:
            return own
        by_pair = getattr(self, quantity)
        return np.ones(self.moves.size) if by_pair is None else np.repeat(by_pair, np.diff(self.moves.first_outcome))

    def to_networkx(self) -> Any:
        """A MultiDiGraph on the state names, with an edge for each outcome that carries its action and numbers."""
        import networkx

        graph = networkx.MultiDiGraph(name=self.name)
        graph.add_nodes_from(self.states)
        pair = owners(self.moves.first_outcome)
        ends = (self.states.take(self.state_of(pair)), self.states.take(self.moves.successor))
        columns = {
            "action": self.actions_of(pair),
            "probability": self.moves.probability.tolist(),
        }
        columns |= {
            self.objective: self.by_outcome("reward").tolist(),
            "duration": self.by_outcome("duration").tolist(),
        }
        labels = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        with gc_paused():
            graph.add_edges_from(zip(*ends, labels, strict=True))
        return graph

    @property
    def title(self) -> str:
        return self.name or "Model"

    def heading(self) -> str:
        return f"{self.title} ({self.size_in_words()})"

    def size_in_words(self) -> str:
        counts = {"state": self.moves.states, "pair": self.moves.pairs, "transition": self.moves.size}
        return ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())

    def __repr__(self) -> str:
        return f"<MDP{' ' + repr(self.name) if self.name else ''}: {self.size_in_words()}>"


def require_model(mdp: object) -> None:
    if not isinstance(mdp, MDP):
        hint = f"; use load({str(mdp)!r})" if isinstance(mdp, str | PathLike) else ""
        raise ModelError(f"an MDP is needed here, not a {type(mdp).__name__}{hint}")
