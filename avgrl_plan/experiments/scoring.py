"""From what each run recorded to its metrics and curves."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..incremental.metrics import ACCURACY
from ..incremental.recorder import ABSOLUTE_ERROR, GAIN, GAIN_TOTAL, LARGEST, REWARD, TIME, VALUE_ERROR
from ..incremental.setup import Setup
from ..incremental.sources.source import Seen
from ..model.policy import Policy
from ..support.arrays import Floats, Indices
from ..support.words import counted
from .accuracy import first_step_within, yardstick
from .approximation import Approximation
from .oracle import Oracle
from .runs import Runs

# A gain lies among the reward rates, so an estimate this many times the largest is not on its way to one.
WILD_GAIN = 100
WILD_VALUES = 1e6  # times the largest reward, for each state: more than the bias of a model that can be learned
RECENT_SHARE = 100  # the recent reward is that of the last hundredth of the run's length


class Run(NamedTuple):
    curves: Floats  # as the recorder has them
    policy_gains: Floats | None  # by checkpoint, if they were asked for
    mean_errors: Floats
    table: Floats
    weights: Floats | None
    policy_weights: Floats | None
    policy: Policy | None
    drifted: bool  # by the rule's own test
    seen: Seen
    seconds: float


def scored(
    setup: Setup,
    title: str,
    seed: int,
    steps: Indices,
    runs: list[Run],
    oracle: Oracle | None,
    approximation: Approximation | None,
) -> Runs:
    """`steps` are those of the checkpoints."""
    exact_gain = oracle.evaluation(oracle.sought(setup)).start_gain if oracle else np.nan
    recorded = np.array([run.curves for run in runs])
    diverged = np.array([run.drifted or _blew_up(run, setup) for run in runs])

    def estimate(values: Floats) -> Floats:
        return np.where(diverged, np.nan, values)

    with np.errstate(all="ignore"):
        if setup.mode != "learn":  # only a trajectory earns
            recorded[..., REWARD] = np.nan
        curves = _curves(recorded, steps, setup.sign, exact_gain)
        half = np.searchsorted(steps, steps // 2, side="right") - 1  # for each checkpoint, the last up to half way
        late = recorded - recorded[:, half]
        reported = setup.sign * late[..., GAIN_TOTAL] / (steps - steps[half]) if setup.averages else curves["gain"]
        late_reward = setup.sign * late[:, -1, REWARD] / late[:, -1, TIME]
    if runs[0].policy_gains is not None:
        curves["policy_gain"] = np.array([run.policy_gains for run in runs])
    gain = estimate(reported[:, -1])
    scale = yardstick(exact_gain, setup)
    mean_value_error, mean_absolute_error, mean_squared_gain_error = np.array([run.mean_errors for run in runs]).T
    return Runs(
        mdp=setup.mdp,
        title=title,
        objective=setup.objective,
        algorithm=setup.rule.name,
        mode=setup.mode,
        search=setup.search,
        settings=setup.settings,
        seed=int(seed),
        checkpoints=steps,
        curves=curves,
        exact_gain=exact_gain,
        yardstick=scale,
        diverged=diverged,
        gain=gain,
        gain_error=abs(gain - exact_gain),
        estimate_settled_at=estimate(first_step_within(reported, steps, exact_gain, ACCURACY * scale)),
        mean_reward=curves["mean_reward"][:, -1],
        late_reward=late_reward,
        regret=curves["regret"][:, -1],
        value_error=estimate(curves["value_error"][:, -1]),
        absolute_error=estimate(curves["absolute_error"][:, -1]),
        mean_value_error=estimate(mean_value_error),
        mean_absolute_error=estimate(mean_absolute_error),
        mean_squared_gain_error=estimate(mean_squared_gain_error),
        largest_value=curves["largest_value"][:, -1],
        seconds=np.array([run.seconds for run in runs]),
        values=setup.sign * np.array([run.table if setup.lists_states else () for run in runs]),
        features=None if setup.features is None else setup.features.description,
        weights=None if runs[0].weights is None else setup.sign * np.array([run.weights for run in runs]),
        policy_weights=None if runs[0].policy_weights is None else np.array([run.policy_weights for run in runs]),
        approximation=approximation,
        policies=tuple(run.policy for run in runs if run.policy is not None),
        oracle=oracle,
        notes=setup.notes() + _notes_on_episodes([run.seen for run in runs]),
    )


def _notes_on_episodes(seen: list[Seen]) -> list[str]:
    terminated, truncated = sum(one.terminated for one in seen), sum(one.truncated for one in seen)
    notes = []
    if terminated or truncated:
        notes.append(
            f"{counted(terminated, 'episode')} terminated and {truncated:,} met a time limit. "
            "The next began at once, and the gain is the reward per step over them all."
        )
    if (terminated or truncated) and all(one.has_one_reward for one in seen):
        notes.append(
            "Every step paid the same, so no policy looked better than another. "
            "terminal_reward (--terminal-reward) can make the end of an episode count."
        )
    return notes


def _curves(recorded: Floats, steps: Indices, sign: int, exact_gain: float) -> dict[str, Floats]:
    gain, earned, elapsed = sign * recorded[..., GAIN], sign * recorded[..., REWARD], recorded[..., TIME]
    earlier = np.searchsorted(steps, steps - max(steps[-1] // RECENT_SHARE, 1), side="right").clip(1) - 1
    return {
        "gain": gain,
        "gain_error": abs(gain - exact_gain),
        "mean_reward": earned / elapsed,
        "recent_reward": (earned - earned[:, earlier]) / (elapsed - elapsed[:, earlier]),
        "regret": sign * (exact_gain * elapsed - earned),
        "value_error": recorded[..., VALUE_ERROR],
        "absolute_error": recorded[..., ABSOLUTE_ERROR],
        "largest_value": recorded[..., LARGEST],
    }


def _blew_up(run: Run, setup: Setup) -> bool:
    largest = max(map(abs, (*(setup.reward_range or ()), run.seen.largest_reward, setup.largest_initial))) or 1.0
    fastest = largest
    if setup.mdp is not None and (duration := setup.mdp.duration) is not None:
        fastest = largest / min(duration[duration > 0].min(), 1)
    gain_is_sane = abs(run.curves[-1, GAIN]) <= WILD_GAIN * fastest
    values_are_sane = abs(run.table).max() <= WILD_VALUES * (largest + 1) * len(setup.space.states)
    return not (gain_is_sane and values_are_sane)
