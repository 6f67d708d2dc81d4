"""The model: states and actions, their transitions and timing, and named measures, one of which is the objective."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import limits
from ..errors import ModelError, quoted, suggestion
from ..graph.transition_graph import TransitionGraph
from ..graph.transitions import Transitions
from ..support.arrays import Array, Floats, Indices, Mask, freeze_within, frozen, owners
from ..support.frozen_mapping import LazyMapping, as_frozen
from ..support.garbage import gc_paused
from ..support.words import counted
from .amounts import Amounts
from .constraint import Constraint
from .draft import Draft
from .explored import Step, explored_draft
from .labelled import aligned, aligned_by_pair, require_same_actions
from .matrices import as_given, checked_by_pair, pair_draft
from .measure import OBJECTIVES, Label, Measure, Objective, sign_of
from .names import Names, is_integer
from .option import Option
from .policy import Policy
from .quantities import Quantities
from .space import Space
from .timing import Timing
from .toolbox_arrays import Layout, toolbox_draft
from .validation import checked

if TYPE_CHECKING:
    from ..stages.stages import Stages

UNNAMED = "Model"


class TypedNumbers(NamedTuple):
    """A way back to the fractions that were typed. It speaks for the parts of `model`, not for later ones."""

    read: Callable[[], Draft]
    model: MDP


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    """A finite (semi-)Markov decision process. Get one from `load`, `from_arrays`, `from_pairs` or `from_function`.

    Each fact is held once, in a part that cannot change. `reward`, `duration` and `P` are derived from those parts.
    """

    space: Space
    graph: TransitionGraph
    timing: Timing
    start: Floats
    measures: Mapping[str, Measure]
    objective_measure: str
    objective: Objective = "reward"  # whether that measure is maximised or, as a cost, minimised
    name: str = ""
    description: str = ""
    policies: Mapping[str, Policy] = field(default_factory=dict)
    unfit_policies: Mapping[str, str] = field(default_factory=dict)  # why each does not fit the parameters given
    options: Mapping[str, Option] = field(default_factory=dict)
    underlying: MDP | None = None  # of a model of options: that whose steps they take, with just those options
    variables: Mapping[str, Array] = field(default_factory=dict)  # a value for each state
    definitions: Mapping[str, str] = field(default_factory=dict)  # the expressions of the measures that have one
    reported: tuple[str, ...] = ()  # the measures that results show unasked, as labels are too many to be
    constraints: tuple[Constraint, ...] = ()
    namespace: Any = None  # what the rule form needs to evaluate further expressions
    typed: TypedNumbers | None = None
    stages: Stages | None = None  # if it is held in stages; `graph` and `measures` then expand the rules on first use

    def __post_init__(self) -> None:
        if self.objective not in OBJECTIVES:
            raise ModelError(f"the objective must be 'reward' or 'cost', not {quoted(self.objective)}")
        self._require_measure(self.objective_measure)
        if self.stages and (self.objective, self.objective_measure) != (self.stages.objective,) * 2:
            object.__setattr__(self, "stages", None)  # they are for the objective that the rules state
        for name in ("variables", "measures", "definitions", "policies", "options"):
            object.__setattr__(self, name, as_frozen(getattr(self, name)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Copying and unpickling make arrays writable."""
        vars(self).update(state)
        freeze_within(state)

    @classmethod
    def from_draft(cls, draft: Draft) -> MDP:
        draft = checked(draft)
        assert draft.start is not None
        return cls(
            space=draft.space,
            graph=TransitionGraph(draft.transitions()),
            timing=draft.timing,
            start=draft.start,
            measures=_with_labels(draft),
            objective_measure=next(iter(draft.measures)),
            objective=draft.objective,
            reported=tuple(draft.measures),
            name=draft.name,
            description=draft.description,
            variables=draft.variables,
            namespace=draft.namespace,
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
        measures: Mapping[str, Any] | None = None,
        states: Sequence[Any] | None = None,
        actions: Sequence[Any] | None = None,
        start: Any = None,
        rates: bool = False,
        rescale: bool = False,
    ) -> MDP:
        """Rows `first_pair[s]:first_pair[s + 1]` of `P` and `r` are the actions of state s.

        `r` (or `cost`), `duration` and each of `measures` are by pair, or matrices like `P` to go by transition.
        The arrays are copied.
        """
        quantities = Quantities.of(r, cost, duration, measures)
        matrix, quantities, states = aligned_by_pair(first_pair, P, quantities, states)
        draft = pair_draft(first_pair, matrix, quantities, states, actions, start)
        if actions is not None:
            require_same_actions(P, draft.space)
        return cls.from_draft(as_given(draft, rates, rescale))

    @classmethod
    def from_arrays(
        cls,
        P: Any,
        R: Any = None,
        *,
        cost: Any = None,
        duration: Any = None,
        measures: Mapping[str, Any] | None = None,
        states: Sequence[Any] | None = None,
        actions: Sequence[Any] | None = None,
        start: Any = None,
        axes: str = "ass",
        rates: bool = False,
        rescale: bool = False,
        transpose: bool = False,
    ) -> MDP:
        """`P[a][s, s']`, dense or a list of sparse matrices, and `R` by state, by pair `[s, a]` or like `P`.

        A square `P` is a Markov chain, which needs no `R`. DataFrames and Series are matched by label. With `rates`,
        `P` holds rates, and amounts that are not like `P` go by unit of time. `rescale` accepts rows that were rounded,
        and with `transpose` a column is what follows a state.

        >>> MDP.from_arrays([[[0, 1], [1, 0]]], [1, 3], states=["low", "high"]).actions("low")
        ['0']
        """
        quantities, layout = Quantities.of(R, cost, duration, measures), Layout(axes, rates, rescale, transpose)
        P, quantities, states, labels = aligned(P, quantities, states, actions, start)
        draft = toolbox_draft(P, quantities, states, labels, start, layout)
        if actions is None and labels is not None and all(map(is_integer, draft.space.action_names)):
            draft = replace(draft, space=replace(draft.space, is_from_arrays=False))  # the labels are the numbers
        return cls.from_draft(draft)

    @classmethod
    def from_function(
        cls,
        start: Any,
        actions: Callable[[Any], Iterable[Any]] | Iterable[Any],
        step: Step,
        *,
        minimize: bool = False,
        duration: Callable[[Any, Any], float] | None = None,
        rates: bool = False,
        rescale: bool = False,
        limit: int = limits.EXPLORED_STATES,
    ) -> MDP:
        """The states that `start` can reach. They and the actions may be any hashable values.

        `actions(state)` lists a state's, and `step(state, action)` yields `(probability, next state, reward)`.
        `start` may also map states to probabilities. With `rates`, the first number is a rate.

        >>> flip = MDP.from_function(0, ["flip"], lambda side, _: [(0.5, side, 0), (0.5, 1 - side, 1)])
        >>> flip.states
        ['0', '1']
        """
        draft = explored_draft(start, actions, step, duration, "cost" if minimize else "reward", limit)
        return cls.from_draft(as_given(draft, rates, rescale))

    def with_reward(self, reward: Any) -> MDP:
        """The same transitions, maximising other amounts by pair or the measure of that name."""
        return self._with_objective("reward", reward)

    def with_cost(self, cost: Any) -> MDP:
        """Like `with_reward`, to be minimised."""
        return self._with_objective("cost", cost)

    def _with_objective(self, objective: Objective, given: Any) -> MDP:
        if self.runs_options and not isinstance(given, str):
            raise ModelError("amounts by option do not say what each step pays; set them before option_model")
        if isinstance(given, str):
            underlying = self.underlying and self.underlying._with_objective(objective, given)
            return replace(self, objective=objective, objective_measure=given, underlying=underlying)
        payments = Amounts(checked_by_pair(given, self.space, objective))
        measure = Measure.from_payments(payments, self.transitions, self.timing)
        others = {name: partial(self.measures.__getitem__, name) for name in self.measures if name != objective}
        measures = LazyMapping(others, {objective: measure.map(lambda amounts: amounts.map(frozen))})
        return replace(
            self, objective=objective, objective_measure=objective, measures=measures, stages=None, underlying=None
        )

    def unconstrained(self) -> MDP:
        """Without the constraints that its file states."""
        return replace(self, constraints=()) if self.constraints else self

    def _measure(self, name: str | None) -> Measure:
        if name is None:
            return self.measures[self.objective_measure]
        self._require_measure(name)
        return self.measures[name]

    def _require_measure(self, name: str) -> None:
        if name not in self.measures:
            raise ModelError(f"the model has no measure {quoted(name)}{suggestion(name, self.measures)}")

    def payments(self, measure: str | None = None) -> Amounts:
        """What each transition adds to a measure, by default to the objective."""
        return self._measure(measure).payments(self.transitions, self.timing)

    def amounts(self, measure: str) -> Floats:
        """By pair, what it adds to a measure in the mean. For the objective, that is `reward`."""
        return self.payments(measure).mean(self.transitions)

    @cached_property
    def reward(self) -> Floats:
        """By pair, the mean of the objective. These are costs if `objective` is "cost"."""
        return self.amounts(self.objective_measure)

    @cached_property
    def paid_once(self) -> Floats | None:
        """By pair, the objective's lump sums on actions that never end, which are no part of `reward`."""
        if self.timing.endless is None:
            return None
        return self._measure(None).paid_once(self.transitions, self.timing)

    @cached_property
    def duration(self) -> Floats | None:
        """By pair, the mean; None if every step takes one unit of time."""
        return None if self.timing.duration is None else self.timing.duration.mean(self.transitions)

    def outcome_rewards(self) -> Floats:
        return self.payments().each_outcome(self.transitions)

    def outcome_rates(self) -> Floats:
        """The part of the objective that is paid for each unit of time."""
        return self._measure(None).rate.each_outcome(self.transitions)

    @cached_property
    def takes_random_time(self) -> Mask:
        """By pair. Such a time is exponential; any other is just its mean."""
        exponential, endless = self.timing.exponential, self.timing.endless
        if exponential is None:
            return frozen(np.zeros(self.space.pair_count, bool))
        return exponential if endless is None else frozen(exponential & ~endless)

    def outcome_durations(self) -> Floats | None:
        return None if self.timing.duration is None else self.timing.duration.each_outcome(self.transitions)

    @property
    def runs_options(self) -> bool:
        """Whether a decision may take several steps of the model beneath, to which expressions then refer."""
        return self.underlying is not None and bool(self.underlying.options)

    @property
    def sign(self) -> int:
        """Multiply by this to turn the objective into a reward, and back."""
        return sign_of(self.objective)

    @property
    def transitions(self) -> Transitions:
        return self.graph.transitions

    @property
    def states(self) -> Names:
        return self.space.states

    @property
    def first_pair(self) -> Indices:
        return self.space.first_pair

    @property
    def P(self) -> Any:
        """A new scipy sparse matrix with a row for each pair."""
        return self.transitions.matrix()

    def pairs(self, state: Any) -> range:
        """The pairs of a state, given by name, by index or as it was at first."""
        return self.space.pairs(self.states.find(state))

    def actions(self, state: Any) -> list[str]:
        return self.space.actions(self.states.find(state))

    def to_networkx(self) -> Any:
        """A MultiDiGraph on the state names, with an edge for each outcome that carries its action and numbers."""
        import networkx

        transitions, durations = self.transitions, self.outcome_durations()
        pair = owners(transitions.first_outcome)
        sources, targets = self.states.take(self.space.state_of(pair)), self.states.take(transitions.successor)
        columns = {
            "action": self.space.actions_of(pair),
            "probability": transitions.probability.tolist(),
            self.objective: self.outcome_rewards().tolist(),
            "duration": [1.0] * transitions.size if durations is None else durations.tolist(),
        }
        labels = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
        graph = networkx.MultiDiGraph(name=self.name)
        graph.add_nodes_from(self.states)
        with gc_paused():
            graph.add_edges_from(zip(sources, targets, labels, strict=True))
        return graph

    @property
    def title(self) -> str:
        return self.name or UNNAMED

    def heading(self) -> str:
        return f"{self.title} ({self.size_in_words()})"

    def size_in_words(self) -> str:
        if self.stages is not None:
            return f"{counted(len(self.states), 'state')}, {counted(len(self.space.action_names), 'action')}, in stages"
        states, pairs, size = self.transitions.states, self.transitions.pairs, self.transitions.size
        return f"{counted(states, 'state')}, {counted(pairs, 'pair')}, {counted(size, 'transition')}"

    def __repr__(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        return f"<MDP{name}: {self.size_in_words()}>"


def _with_labels(draft: Draft) -> Mapping[str, Measure]:
    """A model may have hundreds, so each is written out by pair only when it is used."""
    if not draft.labels:
        return draft.measures
    layout = draft.space.first_pair, draft.weight.dtype
    return LazyMapping(
        {name: partial(Label.of, holds, *layout) for name, holds in draft.labels.items()}, draft.measures
    )


def require_model(mdp: object) -> None:
    if not isinstance(mdp, MDP):
        hint = f"; use load({str(mdp)!r})" if isinstance(mdp, str | PathLike) else ""
        raise ModelError(f"an MDP is needed here, not a {type(mdp).__name__}{hint}")


def reward_sample(mdp: MDP) -> Floats:
    """Enough of the rewards to tell their size, without expanding a model in stages."""
    return mdp.reward if mdp.stages is None else mdp.stages.reward_sample
