"""From a rule-form file to a model: expanded, or in stages where that is much less work."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from .. import limits
from ..errors import ModelError, TooLarge, quoted
from ..graph.transition_graph import TransitionGraph
from ..graph.transitions import Transitions
from ..model.choices import Choices, uniform_choices
from ..model.draft import Draft
from ..model.mdp import MDP
from ..model.measure import Measure
from ..model.timing import Timing
from ..model.validation import normalised_start, sums_to_one
from ..parsing.yaml_tree import ErrorList, LineError, Mapping
from ..stages.stages import Stages
from ..support.arrays import frozen, sum_by
from ..support.frozen_mapping import LazyMapping
from .branching.draws import TooManyRows
from .expanding.expansion import Estimate, draft_of_pairs, estimate, expanding_time, no_action, too_many, whole_draft
from .expanding.namespace import Namespace
from .expanding.pieces import Expander
from .expanding.rule_space import RuleSpace
from .expressions.syntax import as_text
from .reading.program import Program
from .reading.rules import Rules
from .staging.pipelines import can_be_staged, pipelines_of
from .staging.reachability import reachable_in_stages

SMALL_MODEL = 2_000_000  # transitions, which are expanded and solved in the time that finding stages can take
USUAL_BACKUPS = 50  # on each of two cores; if stages would take longer than expanding, that is the surer way
STAGE_SHARE = 0.1  # of the transitions: a stage with more entries would save too little

ESTIMATE_ERROR = 1.5  # a sample can be this far out, so only beyond it is a model refused unseen

Result = TypeVar("Result")
Build = Callable[[Callable[[bool], Draft]], MDP]  # given how to read a draft in floats or in fractions


def rule_model(path: Path, document: Mapping, parameters: dict[str, Any], build: Build) -> MDP:
    rules = RuleModel(path, document, parameters, build)
    stages = rules.blaming_actions(rules.worthwhile_stages)
    return rules.whole if stages is None else rules.blaming_actions(lambda: rules.in_stages(stages))


class RuleModel:
    """It is also the `Origin` of its stages."""

    def __init__(self, path: Path, document: Mapping, parameters: dict[str, Any], build: Build) -> None:
        self._path, self._document, self._parameters, self._build = path, document, parameters, build
        self._namespace = self._read(exact=False)
        self._is_in_stages = False

    def _read(self, exact: bool) -> Namespace:
        return Namespace.of(Rules(Program(self._path, self._document, self._parameters, exact)), reachable_in_stages)

    def blaming_actions(self, work: Callable[[], Result]) -> Result:
        """An error that knows no better line gets that of `actions`."""
        errors = ErrorList(self._path)
        with errors.at(self._document.line_of("actions")):
            try:
                result = work()
            except TooManyRows as excess:
                raise excess.in_one_pair() from None
        errors.check()
        return result

    @cached_property
    def _estimate(self) -> Estimate:
        return estimate(self._namespace)

    def _size(self, choices: Choices | None) -> Estimate:
        if choices is None:
            return self._estimate
        pairs = len(choices.state)
        return Estimate(pairs, pairs * self._estimate.transitions / self._estimate.pairs)

    def transitions(self, choices: Choices | None = None) -> float:
        return self._size(choices).transitions

    def expanding_time(self, choices: Choices | None = None) -> float:
        return expanding_time(self._namespace.rules, self._size(choices))

    def fits(self, choices: Choices | None = None) -> bool:
        return self.transitions(choices) <= limits.EXPANDED_TRANSITIONS

    @cached_property
    def whole(self) -> MDP:
        if self.transitions() > ESTIMATE_ERROR * limits.EXPANDED_TRANSITIONS:
            raise self._refusal()
        return self._build(self._draft)

    def _draft(self, exact: bool) -> Draft:
        return self.blaming_actions(lambda: whole_draft(self._read(exact) if exact else self._namespace))

    def _refusal(self) -> ModelError:
        cause = too_many(self.transitions(), len(self._namespace.states))
        if self._is_in_stages:
            return TooLarge(
                f"{self._path}: this needs the whole table of transitions, and {cause}. "
                "Without it you can solve (with method auto or rvi), evaluate, plan and learn."
            )
        if not can_be_staged(self._namespace.rules):
            cause += ". Only a model with no rates or durations can be solved without expanding it"
        return ModelError(f"{self._path}:{self._document.line_of('actions')}: {cause}")

    @cached_property
    def _space(self) -> RuleSpace:
        return RuleSpace(self._namespace)

    def all_pairs(self) -> Choices:
        return uniform_choices(self._space)

    def with_only(self, choices: Choices) -> MDP:
        if not self.fits(choices):
            cause = too_many(self.transitions(choices), len(self._namespace.states))
            raise TooLarge(f"this needs the policy's own table of transitions, and for that {cause}")
        return MDP.from_draft(draft_of_pairs(self._namespace, choices.state, choices.code))

    def worthwhile_stages(self) -> Stages | None:
        rules = self._namespace.rules
        if self.transitions() <= SMALL_MODEL or not can_be_staged(rules) or rules.grid.size > limits.STATES:
            return None
        if not self.fits():
            return self._stages(limits.STAGE_ENTRIES, by_payment=False)
        stages = self._stages(STAGE_SHARE * self.transitions(), by_payment=False) if rules.has_draws else None
        return stages if stages is not None and USUAL_BACKUPS * stages.time <= self.expanding_time() else None

    def text(self) -> str:
        return json.dumps([self._document, self._parameters], default=as_text)

    def stages_by_payment(self) -> Stages:
        stages = self._stages(limits.STAGE_ENTRIES, by_payment=True)
        assert stages is not None  # as they were found once, with no more room
        return stages

    def _stages(self, most_entries: float, by_payment: bool) -> Stages | None:
        rules = self._namespace.rules
        if (pipelines := pipelines_of(rules, most_entries, by_payment)) is None:
            return None
        return Stages(pipelines, self._namespace.states.cells, rules.program.payment_keys.objective, self)

    def in_stages(self, stages: Stages) -> MDP:
        namespace, program = self._namespace, self._namespace.rules.program
        if (faulty := stages.first_faulty_state()) is not None:
            self._raise_fault_in(faulty)
        self._is_in_stages = True
        return MDP(
            space=self._space,
            graph=_GraphOnDemand(self),
            timing=Timing(),
            start=frozen(normalised_start(namespace.start())),
            measures=LazyMapping({stages.objective: self._measure}),
            objective_measure=stages.objective,
            objective=stages.objective,
            name=program.name,
            description=program.description,
            variables=namespace.variables,
            namespace=namespace,
            stages=stages,
        )

    def _raise_fault_in(self, state: int) -> None:
        """Stages know that a state is at fault, and expanding it tells how."""
        rules, states = self._namespace.rules, self._namespace.states
        name = states[state]
        pieces = list(Expander(rules, states).of_cells(states.cells_of(np.array([state]))))
        for _, codes, (outcomes, *_) in pieces:
            total = sum_by(outcomes.pair, outcomes.weight, len(codes))
            for pair in np.flatnonzero(~sums_to_one(total)):
                place = f"state {quoted(name)}, action {quoted(self._namespace.action_names[codes[pair]])}"
                line = rules.recipes[rules.recipe_of(codes[pair])].action.line
                raise LineError(f"{place}: probabilities sum to {total[pair]:.10g}", line)
        raise ModelError(f"the rules fail in state {quoted(name)}") if pieces else no_action(name)

    def _measure(self) -> Measure:
        return self.whole.measures[self.whole.objective_measure]


class _GraphOnDemand(TransitionGraph):
    def __init__(self, rules: RuleModel) -> None:
        self._rules = rules

    @property
    def transitions(self) -> Transitions:
        return self._rules.whole.transitions
