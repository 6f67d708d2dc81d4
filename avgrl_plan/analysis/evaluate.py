"""`evaluate`: what given policies earn, and how far that is from the best."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from ..errors import Error, ModelError, ModelWarning
from ..model.lottery import Lottery
from ..model.mdp import MDP, require_model
from ..model.policy import HoldsPolicy, Policy
from .constrained_solution import ConstrainedSolution
from .evaluation import Evaluation
from .evaluations import Evaluations
from .gaps import Benchmark
from .given_policy import means_optimal, read_given_policy, read_policy_or_lottery
from .policy_evaluation import evaluation_of, in_fractions_too
from .solve import solve

if TYPE_CHECKING:
    from .question import Question


@overload
def evaluate(mdp: MDP, policy: Policy, measures: Sequence[str] = ...) -> Evaluation: ...


@overload
def evaluate(
    mdp: MDP | str | Path,
    policy: Any = ...,
    measures: Sequence[str] = ...,
    *,
    exact: bool = ...,
    gap: bool | None = ...,
    parameters: Mapping[str, Any] | None = ...,
    **reading: Any,
) -> Any: ...


def evaluate(
    mdp: MDP | str | Path,
    policy: Any = None,
    measures: Sequence[str] = (),
    *,
    exact: bool = False,
    gap: bool | None = None,
    parameters: Mapping[str, Any] | None = None,
    **reading: Any,
) -> Any:
    """The gain, bias and long-run frequencies of a policy, and the long-run mean of each expression in `measures`.

    `policy` is a `Policy` or a result that holds one, a name in the model, "uniform", "optimal", a policy file, one
    action such as "order(units=8 - stock)", a mapping or function from states to choices, an action for each state,
    or probabilities by pair. A Markov chain needs none. A list of policies gives `Evaluations`.

    `gap` also solves the model, to compare with the optimum; by default that is done for a list. `exact` gives
    fractions. Given a file in place of a model, with `parameters` and the options of `load`, a rule policy needs only
    the states that it reaches.
    """
    measures = [measures] if isinstance(measures, str) else list(measures)
    if isinstance(mdp, str | Path):
        from .question import Question

        question = Question(mdp, reading, [policy], measures=measures, parameters=parameters or {})
        if isinstance(policy, list | tuple):
            several = replace(question, policies=list(policy))
            if not policy or several.is_large() or _are_several(several.model, policy):
                return _evaluate_file(several, True, exact, gap)
        return _evaluate_file(question, False, exact, gap)
    require_model(mdp)
    if parameters or reading:
        name = "parameters" if parameters else next(iter(reading))
        raise ModelError(f"{name}= is for reading a file; give it to load, or give evaluate the file")
    if not _are_several(mdp, policy):
        evaluation = evaluated(mdp, policy, policy, measures, exact)
        return replace(evaluation, optimum=benchmark(mdp, exact)) if gap else evaluation
    each = [evaluated(mdp, one, one, measures, exact) for one in policy]
    return Evaluations.of(each, None if gap is False else benchmark(mdp, exact))


def _evaluate_file(question: Question, are_several: bool, exact: bool, gap: bool | None) -> Evaluation | Evaluations:
    """Unasked, a single policy is compared with the optimum only where that takes no time to speak of."""
    from .question import SMALL_MODEL

    if not question.policies:
        raise ModelError("the list of policies is empty")
    is_large = question.is_large()
    each = [answer(question, index, exact, is_large) for index in range(len(question.policies))]
    if gap is None and not are_several:
        mdp = each[0].mdp
        is_small = question.has_model and mdp.stages is None and mdp.space.pair_count <= SMALL_MODEL
        gap = None if is_small and mdp.space.pair_count > len(mdp.states) else False
    optimum = _optimum_of(question, exact, gap)
    return Evaluations.of(each, optimum) if are_several else replace(each[0], optimum=optimum)


def answer(question: Question, index: int, exact: bool, prefers_part: bool) -> Evaluation:
    """For one of its policies, on the whole model or on the part that it reaches.

    Either may fail alone: the whole where the policy is at fault in a state that it never reaches, and the part where
    a measure names such a state.
    """
    given, measures = question.policies[index], question.filled_in(question.measures)

    def on_whole(mdp: MDP) -> Evaluation:
        return evaluated(mdp, question.policy_on(mdp, index), given, measures, exact)

    def on_part() -> Evaluation | None:
        part = question.reached_by(index)
        return None if part is None else replace(evaluated(*part, given, measures, exact), is_reached_part=True)

    if prefers_part:
        try:
            found = on_part()
        except ModelError:
            with suppress(ModelError):
                return on_whole(question.model)
            raise
        return on_whole(question.model) if found is None else found
    mdp = question.model
    try:
        return on_whole(mdp)
    except ModelError:
        if (found := on_part()) is None:
            raise
        return found


def _optimum_of(question: Question, exact: bool, is_wanted: bool | None) -> Benchmark | None:
    """Unless it `is_wanted` for sure, a model that cannot be solved gets a warning."""
    if is_wanted is False:
        return None
    try:
        return benchmark(question.model, exact)
    except Error as error:
        if is_wanted:
            raise
        warn_of_no_gap(error)
        return None


def warn_of_no_gap(error: Error) -> None:
    warnings.warn(f"there is no gap to show, as the optimum was not found: {error}", ModelWarning, stacklevel=3)


def benchmark(mdp: MDP, exact: bool) -> Benchmark:
    solution = solve(mdp) if mdp.constraints else solve(mdp, exact=exact, optimality="gain")
    return Benchmark(solution.start_gain, solution.bounds, mdp.sign)


def evaluated(mdp: MDP, policy: Any, given: Any, measures: Sequence[str], exact: bool) -> Evaluation:
    """It is named after what was `given`."""
    name = "its only one" if given is None else str(given) if isinstance(given, str | Path) else ""
    evaluation = evaluation_of(mdp, resolved_policy(mdp, policy), name)
    if exact:
        evaluation = in_fractions_too(evaluation)
    for expression in measures:
        evaluation.asked[expression] = evaluation.measure(expression)
    return evaluation


def _are_several(mdp: MDP, given: Any) -> bool:
    """A list may also hold one policy's actions, or its probabilities."""
    if not isinstance(given, list | tuple) or not given:
        return False
    if len(given) == len(mdp.states):
        names = mdp.space.action_names
        with suppress(ModelError):
            if any(
                names.position_of_value(one) is not None or (isinstance(one, str) and one in names.positions)
                for one in given
            ):
                return False
    kinds = str | Path | Policy | Lottery | HoldsPolicy
    return any(isinstance(one, kinds) or callable(one) for one in given)


def _only_policy(mdp: MDP) -> Policy:
    if mdp.stages is not None or mdp.space.pair_count > len(mdp.states):
        names = ", ".join([*mdp.policies, "optimal", "uniform"])
        raise ModelError(f"the model has a choice of actions, so give a policy (--policy): a file, or one of {names}")
    return read_given_policy(mdp, "uniform")


def resolved_policy(mdp: MDP, given: Any) -> Policy | Lottery:
    if given is None:
        return _only_policy(mdp)
    if means_optimal(mdp, given):
        given = solve(mdp)
    return read_policy_or_lottery(mdp, given.policy if isinstance(given, ConstrainedSolution) else given)
