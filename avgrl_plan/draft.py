"""A model as a reader found it, and the checks and arithmetic that every reader shares.

The numbers are floats, or Fractions in object arrays for exact solving. The same code serves both.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from . import limits
from .arrays import INDEX, Array, Floats, Indices, Mask, lengths, offsets, owner_of, owners, segment_max, segment_sum
from .errors import ModelError, quoted
from .graph.end_components import end_components
from .graph.moves import Moves
from .names import Names
from .parallel import in_slices

CACHED = 100_000  # outcomes that are copied and checked at a time, while they are in the cache
Objective = Literal["reward", "cost"]


@dataclass(frozen=True)
class Draft:
    first_pair: Indices
    first_outcome: Indices
    successor: Indices
    weight: Array  # by outcome: a probability, or a rate where `by_rate`
    reward: Array  # by pair, paid on top of the outcome's
    states: Names
    action_names: Names | None = None
    action_of_pair: Indices | None = None  # into `action_names`; without it, actions are numbered in each state
    objective: Objective = "reward"
    start: Array | None = None
    outcome_reward: Array | None = None
    duration: Array | None = None
    outcome_duration: Array | None = None  # overrides `duration`
    by_rate: Mask | None = None
    reward_rate: Array | None = None
    endless: Mask | None = None
    endless_reward: Array | None = None
    place: Callable[[int], str] = field(default=lambda pair: "")  # such as "FILE:LINE: "
    details: Mapping[str, Any] = field(default_factory=dict)  # further fields of the MDP

    def resolved(self) -> Draft:
        """A checked copy: probabilities in place of rates, and each pair's mean reward and duration."""
        self._check_sizes()
        draft, total = self._copy_outcomes()
        draft = draft._normalise(total)
        first, p = draft.first_outcome, draft.weight
        for name in ("duration", "outcome_duration", "reward", "outcome_reward", "endless_reward"):
            draft._check_numbers(name)
        reward, paid = draft.reward.copy(), None
        if draft.outcome_reward is not None:
            mean, own = _mean_and_own(draft.outcome_reward, p, first)
            reward, paid = reward + mean, None if own is None else own + np.repeat(reward, lengths(first))
        duration, taken = (
            (draft.duration, None)
            if draft.outcome_duration is None
            else _mean_and_own(draft.outcome_duration, p, first)
        )
        duration = None if duration is None or (taken is None and (duration == 1).all()) else duration.copy()
        draft = replace(draft, reward=reward, outcome_reward=paid, duration=duration, outcome_duration=taken)
        draft._check_time_passes()
        return replace(draft, start=draft._checked_start())

    def moves(self) -> Moves:
        return Moves.of(self.first_pair, self.first_outcome, self.successor, self.weight)

    def refuse(self, pairs: Any, cause: Callable[[int], str]) -> ModelError:
        lines = []
        for pair in map(int, pairs[: limits.ERRORS_SHOWN]):
            state = int(owner_of(self.first_pair, pair))
            action: Any = pair - self.first_pair[state]
            if self.action_names is not None and self.action_of_pair is not None:
                action = self.action_names[self.action_of_pair[pair]]
            lines.append(
                f"{self.place(pair)}state {quoted(self.states[state])}, action {quoted(action)}: {cause(pair)}"
            )
        more = [f"... and {len(pairs) - len(lines):,} more"] * (len(pairs) > len(lines))
        return ModelError("\n".join(lines + more))

    def _check_sizes(self) -> None:
        if not 0 < len(self.states) <= limits.STATES or len(self.successor) > limits.TRANSITIONS:
            raise ModelError(
                f"a model has 1 to {limits.STATES:,} states and at most {limits.TRANSITIONS:,} transitions, "
                f"not {len(self.states):,} and {len(self.successor):,}"
            )
        if len(idle := np.flatnonzero(self.first_pair[1:] <= self.first_pair[:-1])):
            raise ModelError(f"state {quoted(self.states[idle[0]])} has no action")
        first = self.first_outcome
        if first[0] != 0 or first[-1] != len(self.successor) or (first[1:] < first[:-1]).any():
            raise ModelError("the row pointers of the transition matrix do not fit its entries")

    def _copy_outcomes(self) -> tuple[Draft, Array]:
        """A copy without the outcomes that cannot happen, and each pair's total weight."""
        first, size, pairs = self.first_outcome.astype(INDEX), len(self.successor), len(self.reward)
        successor, weight, total = np.empty(size, INDEX), np.empty(size), np.zeros(pairs)
        clean = all(in_slices(_copy_checked, pairs, size, self, successor, weight, total))
        if self.weight.dtype == object:
            weight = self.weight
            total = np.diff(np.append(0, np.cumsum(weight))[first])
        draft = replace(
            self, first_pair=self.first_pair.astype(INDEX), first_outcome=first, successor=successor, weight=weight
        )
        if clean:
            return draft, total
        pair_of = owners(first)
        if len(bad := np.unique(pair_of[(self.successor < 0) | (self.successor >= len(self.states))])):
            raise draft.refuse(bad, lambda pair: f"a successor is not one of the {len(self.states):,} states")
        if len(bad := np.unique(pair_of[~((weight >= 0) & (weight <= limits.MAGNITUDE))])):
            raise draft.refuse(bad, lambda pair: "a probability or rate is negative, infinite or not a number")
        kept = weight > 0
        return draft._map_outcomes(offsets(kept)[first], lambda name, array: array[kept]), total

    def _map_outcomes(self, first: Indices, change: Callable[[str, Array], Array]) -> Draft:
        names = ("successor", "weight", "outcome_reward", "outcome_duration")
        changed: dict[str, Any] = {
            name: change(name, array) for name in names if (array := getattr(self, name)) is not None
        }
        return replace(self, first_outcome=first, **changed)

    def _normalise(self, total: Array) -> Draft:
        draft = self
        error = max(total.max() - 1, 1 - total.min())
        if error > limits.PROBABILITY_SLACK:
            wrong = abs(total - 1) > limits.PROBABILITY_SLACK * (1 + 1e-9)
            if len(bad := np.flatnonzero(wrong if self.by_rate is None else wrong & ~self.by_rate)):
                raise self.refuse(bad, lambda pair: f"probabilities sum to {float(total[pair]):.10g}")
        if self.by_rate is not None and self.by_rate.any():
            draft, total = self._embed_rates(self.by_rate, total)
        if error > 1e-14 or total.dtype == object:
            draft = replace(draft, weight=draft.weight / np.repeat(total, lengths(draft.first_outcome)))
        return draft

    def _embed_rates(self, by_rate: Mask, total: Array) -> tuple[Draft, Array]:
        """A race of exponential clocks lasts 1 / (total rate). With no clock, the state loops and pays its rate,
        and the lump sum is set aside to be paid once."""
        endless = by_rate & (total == 0)
        one: Any = Fraction(1) if total.dtype == object else 1.0
        total = np.where(endless, one, total)
        at = self.first_outcome[:-1][endless].astype(np.intp)
        filler = {"successor": owners(self.first_pair)[endless], "weight": one, "outcome_duration": one}
        first = offsets(lengths(self.first_outcome) + endless)
        draft = self._map_outcomes(first, lambda name, array: np.insert(array, at, filler.get(name, 0)))
        duration = np.where(by_rate, one / total, one if self.duration is None else self.duration)
        reward = np.where(endless, 0, self.reward) + (0 if self.reward_rate is None else self.reward_rate * duration)
        if draft.outcome_duration is not None:
            racing, mean = (np.repeat(array, lengths(first)) for array in (by_rate, duration))
            draft = replace(draft, outcome_duration=np.where(racing, mean, draft.outcome_duration))
        once = np.where(endless, self.reward, 0 * one)
        draft = replace(draft, endless=endless if endless.any() else None, endless_reward=once if once.any() else None)
        return replace(draft, duration=duration, reward=reward), total

    def _check_numbers(self, name: str) -> None:
        if (numbers := getattr(self, name)) is None or not len(numbers):
            return
        timing = name.endswith("duration")
        least = 0 if timing else -limits.MAGNITUDE
        if not (numbers.min() >= least and numbers.max() <= limits.MAGNITUDE):
            bad = np.flatnonzero(~((numbers >= least) & (numbers <= limits.MAGNITUDE)))
            pairs = np.unique(owners(self.first_outcome)[bad]) if name.startswith("outcome") else bad
            what = "duration" if timing else self.objective
            raise self.refuse(pairs, lambda pair: f"the {what} must be a number from {least:g} to {limits.MAGNITUDE:g}")

    def _check_time_passes(self) -> None:
        if self.duration is None or not (instant := self.duration == 0).any():
            return
        if len(loop := np.flatnonzero(end_components(self.moves(), instant).internal)):
            raise self.refuse(
                loop[:3], lambda pair: "a policy can repeat this instant decision for ever, so no time passes"
            )

    def _checked_start(self) -> Array:
        if self.start is None:
            start = np.zeros(len(self.states), self.weight.dtype)
            start[0] = Fraction(1)
            return start
        return normalised_start(self.start)


def _mean_and_own(by_outcome: Array, probability: Array, first: Indices) -> tuple[Array, Array | None]:
    """Each pair's mean, and the outcomes' own values unless they tell no more."""
    leading = by_outcome[first[:-1]]
    varies = segment_max(by_outcome != np.repeat(leading, lengths(first)), first)
    if not varies.any():
        return leading, None
    return np.where(varies, segment_sum(probability * by_outcome, first), leading), by_outcome.copy()


def normalised_start(start: Array) -> Array:
    if not ((start >= 0).all() and abs(start.sum() - 1) <= limits.PROBABILITY_SLACK * (1 + 1e-9)):
        raise ModelError(
            f"the start's probabilities must not be negative and must sum to 1, not {float(start.sum()):.10g}"
        )
    return start / start.sum()


def _copy_checked(start: int, stop: int, draft: Draft, successor: Indices, weight: Floats, total: Floats) -> bool:
    """Copy and sum some pairs' outcomes; True if each has a known successor and a usable, positive weight."""
    clean = True
    step = max(1, CACHED * len(total) // (len(weight) + 1))
    for pair in range(start, stop, step):
        first = draft.first_outcome[pair : min(pair + step, stop) + 1]
        own, filled = slice(first[0], first[-1]), first[1:] > first[:-1]
        if first[0] < first[-1]:
            source, kept = draft.successor[own], slice(None) if filled.all() else filled
            successor[own], weight[own] = source, draft.weight[own]
            with np.errstate(all="ignore"):
                total[pair : pair + len(filled)][kept] = sums = np.add.reduceat(
                    weight[own], (first[:-1] - first[0])[kept]
                )
            known = source.view(f"u{source.itemsize}").max() < len(draft.states)  # unsigned, a negative one is huge
            clean &= bool(known and weight[own].min() > 0 and sums.max() <= limits.MAGNITUDE)
    return clean
