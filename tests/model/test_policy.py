"""The one policy type."""

import pickle

import numpy as np
import pytest
from samples import P, R

import avgrl_plan as ap

MIXED = {"working": {"run": 0.5, "service": 0.5}, "broken": "repair"}


@pytest.fixture
def machine():
    return ap.load("machine")


def test_every_result_holds_a_policy(machine):
    agent, runs = ap.Agent("differential-q", machine), ap.learn(machine, steps=100)
    held = [ap.solve(machine).policy, ap.evaluate(machine, "uniform").policy, agent.policy, *runs.policies]
    assert all(isinstance(policy, ap.Policy) for policy in [*held, *machine.policies.values()])
    assert runs.policy.tolist() == [list(runs.policies[0])]


def test_everything_accepts_one(machine):
    policy = ap.Policy.from_choices(machine, MIXED)
    assert ap.evaluate(machine, policy).start_gain == pytest.approx(27 / 17)
    assert ap.evaluate(machine, ap.evaluate(machine, policy)).start_gain == pytest.approx(27 / 17)
    assert ap.solve(machine, initial_policy=policy).start_gain == pytest.approx(19 / 9)
    both = {"policy": policy, "behaviour": ap.Policy.uniform(machine)}
    for run in (ap.learn, ap.plan):
        assert run(machine, "differential-td", steps=10, **both).exact_gain == pytest.approx(27 / 17)
    (entry,) = ap.compare(machine, only="lstd", steps=10, runs=1, **both).methods
    assert entry.runs.exact_gain == pytest.approx(27 / 17)
    assert ap.Agent("differential-td", machine, **both).act("broken") == "repair"


def test_the_constructors_agree(machine):
    by_pair, by_state = (
        ap.Policy.randomised(machine, [0.5, 0.5, 1]),
        ap.Policy.randomised(machine, [[0.5, 0.5], [1, 0]]),
    )
    assert by_pair.to_dict() == by_state.to_dict() == ap.Policy.uniform(machine).to_dict() == MIXED
    assert (by_pair == by_state).all() and not by_pair.is_deterministic
    for actions in ([1, 0], ["service", "repair"], np.array([1.0, 0.0])):
        assert list(ap.Policy.deterministic(machine, actions).probabilities) == [0, 1, 1]
    careful = ap.Policy.randomised(machine, [0, 1, 1])
    assert careful.action("working") == careful["working"] == "service"
    assert list(careful != by_pair) == [True, False]


def test_a_deterministic_policy_serves_as_an_array():
    policy = ap.solve(ap.MDP.from_arrays(P, cost=-R * [0, 1])).policy
    expected = np.array([0, 0, 1])
    assert np.array_equal(policy, expected) and (policy == expected).all() and (expected == policy).all()
    assert (len(policy), policy.shape, policy.tolist(), policy[-1], policy.sum()) == (3, (3,), [0, 0, 1], 1, 1)
    assert list(R[np.arange(3), policy]) == [0, 0, 2] and list(2 * policy + 1) == [1, 1, 3]
    assert list(np.bincount(policy)) == [2, 1] and policy.reshape(1, 3).ndim == 2
    assert list(pickle.loads(pickle.dumps(policy))) == [0, 0, 1]
    changed = policy.copy()
    changed[0] = 1
    assert policy[0] == 0
    with pytest.raises(TypeError, match="cannot be changed"):
        policy[0] = 1


def test_a_randomised_policy_does_not(machine):
    with pytest.raises(ap.NotApplicable, match="probabilities"):
        np.asarray(machine.policies["mixed"])


def test_a_policy_goes_to_another_model_by_name(machine, load):
    reordered = load("states: {broken: {repair: {to: working}}, working: {service: {to: working}, run: {to: broken}}}")
    policy = ap.Policy.from_choices(machine, {"working": {"run": 0.75, "service": 0.25}})
    assert list(ap.evaluate(reordered, policy).policy.probabilities) == [1, 0.25, 0.75]
    assert list(ap.solve(machine).policy.on(reordered)) == [0, 1]
    with pytest.raises(ap.ModelError, match="unknown state 'working'"):
        ap.evaluate(ap.load("twoloop"), policy)


def _staying(actions, **names):
    return ap.MDP.from_arrays([[[1]], [[1]]], [[1, 2]], actions=actions, **names)


def test_policies_of_two_models_are_compared_by_name():
    one, other = _staying(["x", "y"]), _staying(["y", "x"])
    always_x = ap.Policy.deterministic(one, ["x"])
    assert (always_x == ap.Policy.deterministic(other, ["x"])).all()
    assert (always_x != ap.Policy.deterministic(other, ["y"])).all()
    assert (always_x == always_x.to_dict()).all()


def test_a_policy_without_names_is_matched_by_position():
    named, numbered = _staying(["x", "y"], states=["here"]), _staying(None)
    assert ap.evaluate(named, ap.solve(numbered).policy).start_gain == 2
    assert ap.evaluate(numbered, ap.solve(named).policy).start_gain == 2


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda mdp: ap.Policy([0]), "Policy.deterministic"),
        (lambda mdp: ap.Policy.from_choices(mdp, [0]), "Policy.deterministic"),
        (lambda mdp: ap.Policy.deterministic(mdp, {"0": "x"}), "Policy.from_choices"),
        (lambda mdp: ap.Policy.uniform(mdp).on("machine"), "an MDP is needed"),
    ],
)
def test_a_wrong_constructor_names_the_right_one(make, cause):
    with pytest.raises(ap.ModelError, match=cause):
        make(_staying(["x", "y"]))
