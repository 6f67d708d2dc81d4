"""A few steps of each rule, worked by hand. Two states have two actions each, and pair = 2 * state + action."""

import math

import numpy as np
import pytest

import avgrl_plan as ap
from avgrl_plan.incremental.catalogue import find_rule
from avgrl_plan.incremental.policies import Policies
from avgrl_plan.incremental.setup import Setup

MDP = ap.MDP.from_arrays([[[0, 1], [1, 0]], [[0.5, 0.5], [0.5, 0.5]]], [[4, 0], [2, 0]])
STEPS = [(0, 0, 4, 1), (1, 0, 2, 0)]


def after(algorithm, steps=STEPS, **settings):
    agent = ap.Agent(algorithm, MDP, **settings)
    for step in steps:
        agent.update(*step)
    return agent


def planned(algorithm, steps, alpha, **settings):
    setup = Setup(MDP, find_rule(algorithm), "plan", settings, Policies())
    tables = setup.start(np.random.default_rng(0), 10).tables
    for state, action, reward, to in steps:
        setup.rule.update(tables, ap.Transition(state, 2 * state + action, reward, to), alpha)
    return tables


def test_differential_q():
    # δ = 4, then 2 - 1 + 2 = 3.
    agent = after("differential-q", alpha=0.5, eta=0.5)
    assert (list(agent.values), agent.gain) == ([2, 0, 1.5, 0], 1.75)


def test_centered_differential_q():
    # Δ = 2, so F = 1 and the offset 0.5; then Δ = 1.5 - 0.5 + 1, and the offset is 1.
    agent = after("centered-differential-q", alpha=0.5, eta=0.5, beta=0.5, kappa=0.5)
    assert list(agent.values) == [1, -1, 0.5, -1]


def test_rvi_q_with_the_max_of_all():
    # f = 0, then 2, then 2; the last step brings the largest entry down to 0.5, and f with it to 1.
    agent = after("rvi-q", [*STEPS, (0, 0, 0, 1), (1, 1, 0, 1)], alpha=0.5, reference="max")
    assert (list(agent.values), agent.gain) == ([0.5, 0, 1, 0], 1)


def test_r_learning_keeps_its_gain_on_exploratory_steps():
    agent = after("r-learning", [STEPS[0], (0, 1, 9, 1)], alpha=0.5, eta=0.5)
    assert (list(agent.values), agent.gain) == ([2, 4, 0, 0], 1)


def test_singh():
    # The reference falls back to 0, so the second δ is 2 - 1.
    agent = after("singh", alpha=0.5, eta=0.5, reference=(0, 0))
    assert (list(agent.values), agent.gain) == ([0, 0, 0.5, 0], 1.25)


def test_gosavi():
    # The means are (1, 0.5), so the gain is 2; then Q = (2 - 3·2 + 2) / 2 and the means are (1.25, 1.125).
    agent = after("gosavi", [(0, 0, 4, 1, 2), (1, 0, 2, 0, 3)], alpha=0.5, eta=0.5)
    assert (list(agent.values), agent.gain) == ([2, 0, -1, 0], 1.25 / 1.125)


def test_smdp_differential_q():
    # δ/L = 4/2, then (2 - 4·0.5 + 1) / 4.
    agent = after("smdp-differential-q", [(0, 0, 4, 1, 2), (1, 0, 2, 0, 4)], alpha=0.5, eta=0.5)
    assert (list(agent.values), agent.gain) == ([1, 0, 0.125, 0], 0.5625)


def test_smdp_differential_q_uses_the_length_from_before_the_step():
    # The second δ/L is (4 - 2·0.5 + 0 - 1) / 2, though the mean length then becomes 4.
    agent = after("smdp-differential-q", [(0, 0, 4, 1, 2), (0, 0, 4, 1, 6)], alpha=0.5, eta=0.5)
    assert (agent.values[0], agent.gain, agent.tables.length[0]) == (1.5, 0.75, 4)


@pytest.mark.parametrize(("action", "value"), [(0, 1.5), (1, 0.5)])
def test_differential_sarsa_learns_from_the_action_that_is_then_taken(action, value):
    # δ = 4, then 2 - 1 + Q(0, action).
    assert after("differential-sarsa", [*STEPS, (0, action, 0, 1)], alpha=0.5, eta=0.5).values[2] == value


def test_discounted_q():
    # δ = 4, then 2 - 1 + 0.5·2; without centering, 2 + 0.5·2.
    agent = after("discounted-q", alpha=0.5, eta=0.5, gamma=0.5)
    assert (list(agent.values), agent.gain) == ([2, 0, 1, 0], 1.5)
    assert list(after("discounted-q", alpha=0.5, eta=0, gamma=0.5).values) == [2, 0, 1.5, 0]
    assert list(after("discounted-q", alpha=0.5, eta=0.5, gamma=1).values) == [2, 0, 1.5, 0]


def test_psrl_draws_from_the_posterior():
    # Four steps to state 1 that pay 3/4 of the range give Dirichlet(1, 5) and Beta(4, 2).
    drawn = [after("psrl", [(0, 0, 3, 1)] * 4, seed=seed).tables for seed in range(300)]
    moves, rewards = np.array([[tables.drawn_moves[0, 1], tables.drawn_reward[0]] for tables in drawn]).T
    assert (moves.mean(), rewards.mean()) == pytest.approx((5 / 6, 4 / 6), abs=0.03)
    assert (moves.var(), rewards.var()) == pytest.approx((5 / 252, 8 / 252), rel=0.3)


def test_the_slower_time_scale():
    # The second step size is half the first, so the means move by 0.5·0.25 / (1 + ln 2) of the way.
    agent = after("gosavi", STEPS, alpha=0.5, decay=0.5, eta=0.5)
    assert agent.tables.means[0] == pytest.approx(1 + 0.125 / (1 + math.log(2)))


def test_differential_dyna_q():
    # The one known step is replayed once, with δ = 4 - 1 - 2.
    agent = after("differential-dyna-q", STEPS[:1], alpha=0.5, eta=0.5, planning_steps=1)
    assert (list(agent.values), agent.gain) == ([2.5, 0, 0, 0], 1.25)


def test_actor_critic():
    # δ = 4 on rewards of range 4, so the preferences move by ±0.5·0.5.
    agent = after("actor-critic", STEPS[:1], alpha=0.5, eta=0.5, kappa=1)
    assert (list(agent.values), agent.gain, list(agent.tables.policy.preference)) == ([2, 0], 1, [0.25, -0.25, 0, 0])
    assert agent.tables.policy.probability[0] == pytest.approx(1 / (1 + math.exp(-0.5)))


def test_politex():
    # The second δ is 2 - 1 + (2 + 0) / 2, and then the phase ends.
    agent = after("politex", alpha=0.5, eta=0.5, kappa=4, phase=2)
    assert (list(agent.values), agent.gain) == ([2, 0, 1, 0], 1.5)
    assert agent.tables.policy.probability[[0, 2]] == pytest.approx([1 / (1 + math.exp(-2)), 1 / (1 + math.exp(-1))])


def test_ucrl2():
    # Episodes end as the one tried pair's count doubles. It pays 0, plus its radius; untried pairs pay 1.
    agent = after("ucrl2", [(0, 0, 0, 0)] * 130, delta=0.1)
    radius = math.sqrt(7 * math.log(2 * 4 * 128 / 0.1) / (2 * 128))
    assert list(agent.tables.counts.episode_ends_at) == [256, 1, 1, 1] and agent.act(0) == 1
    assert agent.tables.plans.q[0] - agent.tables.plans.q[1] == pytest.approx(radius - 1)


def test_jalali_ferguson():
    # Q(0,0) = 4/2, which is also the gain; then Q(1,1) = (0 + (2 + 0)/2 - 2) / 2.
    tables = planned("jalali-ferguson", [(0, 0, 0, 0), (1, 1, 0, 0)], 0.5, reference=0)
    assert (list(tables.q), tables.gain[0]) == ([2, 0, 0, -0.5], 2)


def test_primal_dual():
    tables = planned("primal-dual", STEPS[:1], 0.25, kappa=2)
    assert (list(tables.v), tables.gain[0]) == ([1, -1], 0.02)
    assert tables.mass == pytest.approx([math.exp(0.5), 1, 1, 1])


OFF_POLICY = {"policy": [0, 0], "behaviour": "uniform"}


def test_differential_td_lambda():
    # ρ = 2. z = (2, 0), y = 2, δ = 4; then z = (2, 2), y = 4, δ = 2 - 1 + 2.
    agent = after("differential-td-lambda", alpha=0.25, eta=0.5, lam=0.5, **OFF_POLICY)
    assert (list(agent.values), agent.gain) == ([3.5, 1.5], 2.5)
    # On-policy: z = (1, 0), δ = 4; then z = (0.5, 1), δ = 2 - 0.5 + 1.
    agent = after("differential-td-lambda", alpha=0.25, eta=0.5, lam=0.5, policy=[0, 0])
    assert (list(agent.values), agent.gain) == ([1.3125, 0.625], 0.8125)


def test_lstd():
    agent = after("lstd", [*STEPS, (0, 1, 100, 0)], lam=0.5, **OFF_POLICY)
    assert agent.gain == pytest.approx(3) and agent.values[0] - agent.values[1] == pytest.approx(1)


def test_gradient_dice():
    # The first step leaves τ alone and sets f to -0.5 and 0.5; so the second moves τ by 0.5·(0.5 + 0.5).
    agent = after("gradient-dice", alpha=0.5, **OFF_POLICY)
    assert list(agent.values) == [1, 1, 1.5, 1] and list(agent.tables.dual) == [0, 0, -0.25, 0]
    assert agent.gain == 2 + (1 * 2 - 2) / 2  # after 4/2, with τ as it was before each step


def test_variational_power():
    # The target spends half its time on each of two pairs, which the batch holds a quarter of each.
    agent = after("variational-power", [*STEPS, (0, 1, 9, 0), (0, 1, 9, 0)], **OFF_POLICY)
    assert agent.values == pytest.approx([2, 0, 2, 0], abs=1e-6) and agent.gain == pytest.approx(3)


@pytest.mark.parametrize(
    ("settings", "sizes"),
    [
        ({"alpha": 0.5}, [0.5, 0.5, 0.5]),
        ({"alpha": 0.5, "decay": 0.5}, [0.5, 0.25, 0.125]),
        ({"alpha": 0.5, "schedule": "time", "halving": 0.5}, [0.5, 0.5 / 1.5, 0.25]),
        ({"alpha": 0.5, "halving": 1}, [0.5, 0.5, 0.25]),
    ],
)
def test_schedules(settings, sizes):
    """Huge rewards make each change the step size times the reward."""
    agent, found = ap.Agent("differential-q", MDP, **settings), []
    for action, reward in ((0, 1e10), (1, 1e30), (0, 1e50)):
        agent.update(0, action, reward, 1)
        found.append(agent.values[action] / reward)
    assert found == pytest.approx(sizes)


def test_n_step_differential_sarsa():
    # The third step ends the first window: δ = 4 + 2. The fourth ends the second: δ = 2 + 0 - 2 * 1.5 + Q(1, 0).
    agent = after("n-step-differential-sarsa", [*STEPS, (0, 1, 0, 1), (1, 0, 2, 0)], alpha=0.5, eta=0.5, n=2)
    assert (list(agent.values), agent.gain) == ([3, 0, -0.5, 0], 1.25)


def test_n_steps_do_not_reach_across_a_break():
    agent = after("n-step-differential-sarsa", [STEPS[0], STEPS[0], STEPS[0]], alpha=0.5, n=2)
    assert not agent.values.any()


def test_differential_q_with_features():
    # x = (1, 2) and (3, 0). δ = 4 gives w = (1, 2) and a gain of 0.5; then δ = 2 - 0.5 + 5 - 3.
    agent = after("differential-q", alpha=0.25, eta=0.5, features=[[1, 2], [3, 0]])
    assert (agent.weights.tolist(), agent.gain) == ([[3.625, 2], [0, 0]], 0.9375)


def test_diff_gq1():
    # x = 1 and 2. First δ = 4 and y·ν = 0, so only ν moves, to (2, 2). Then δ = 2, y·ν = 6 and x - x' = 1.
    agent = after("diff-gq1", alpha=0.5, policy=[0, 0], features=[1, 0, 2, 0], ridge=1, initial_values=0)
    assert (agent.weights.tolist(), agent.gain) == ([3], 3)
    assert (agent.tables.constant_nu[0], agent.tables.nu[0]) == (0, -2)
    # δ = 4 - 3 + 3 and y·ν = -2: the ridge halves w, which then moves by 0.5 * (1 - 2) * -2.
    agent.update(*STEPS[0])
    assert (agent.weights.tolist(), agent.gain) == ([2.5], 2)


def test_diff_gq2():
    # d = 4 and 2, so ν = 0.5 * -2 * 2 and the gain is 1.5. Again, with x₂·ν = -4: w moves by 0.5 * (1 + 1) * -4.
    agent = after("diff-gq2", STEPS * 2, alpha=0.5, policy=[0, 0], features=[1, 0, 2, 0])
    assert (agent.weights.tolist(), agent.gain, agent.tables.nu[0]) == ([-4], 2.25, 0)


CORRIDOR = """
states:
  A: {right: {reward: 1, to: B}}
  B: {right: {reward: 3, to: C}, back: {to: A}}
  C: {home: {to: A}}
options:
  through: {start: A, policy: right, stop: {C: 1, A: 1}}
"""


def along_the_option(load, algorithm, **settings):
    """The pairs are A right, A through, B right, B back and C home. The option has the best value, so it is run."""
    settings |= {"alpha": 0.5, "eta": 0.5, "epsilon": 0, "initial_values": [0, 1, 2, 0, 4], "initial_gain": 1}
    agent = ap.Agent(algorithm, load(CORRIDOR), **settings)
    for state, reward, to in (("A", 1, "B"), ("B", 3, "C")):
        agent.update(state, agent.act(state), reward, to)
    return agent


def test_inter_option_differential_q(load):
    # With L = 1: δ = 4 - 1 + 4 - 1, and only then L = 1.25.
    agent = along_the_option(load, "inter-option-differential-q", beta=0.25)
    assert (list(agent.values), agent.gain, agent.tables.length[1]) == ([0, 4, 2, 0, 4], 2.5, 1.25)
    # By default L is the mean so far, here 2: δ = 4 - 2 + 4 - 1.
    agent = along_the_option(load, "inter-option-differential-q")
    assert (list(agent.values), agent.gain) == ([0, 2.25, 2, 0, 4], 1.625)


def test_intra_option_differential_q(load):
    # In A the action has δ = 1 - 1 + 2 - 0, and the option, which goes on, δ = 1 - 1 + 0 - 1. The gain becomes 1.25.
    # In B both stop: δ = 3 - 1.25 + 4, less 2 for the action and 0 for the option.
    agent = along_the_option(load, "intra-option-differential-q")
    assert (list(agent.values), agent.tables.q[-1]) == ([1, 0.5, 3.875, 0, 4], 2.875)
    assert agent.gain == 1.25 + (3.75 + 5.75) / 4


def test_intra_option_ratios(load):
    mdp = load("""
        states:
          A: {left: {to: A}, right: {to: A}}
        options:
          often: {policy: {left: 3/4, right: 1/4}, stop: true}
          half: {policy: uniform, stop: true}
    """)
    # The pairs are left, right, often and half, and a reward of 1 makes δ = 3 - Q.
    settings = {"alpha": 0.25, "eta": 0, "epsilon": 0}
    agent = ap.Agent("intra-option-differential-q", mdp, initial_values=[0, 0, 0, 2], **settings)
    agent.act("A")
    agent.update("A", "left", 1, "A")
    assert list(agent.values) == [0.25 * 2 * 3, 0, 0.25 * 1.5 * 3, 2.25]
    # An action that is taken by itself says nothing of an option that might have taken another.
    agent = ap.Agent("intra-option-differential-q", mdp, initial_values=[2, 0, 0, 0], **settings)
    agent.update("A", agent.act("A"), 1, "A")
    assert list(agent.values) == [2.25, 0, 0, 0]
