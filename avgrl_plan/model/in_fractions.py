"""A model with fractions in place of floats, for exact solving and for writing numbers as they were typed."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction

import numpy as np

from ..errors import ModelError
from ..support.arrays import Array, Floats
from .amounts import Amounts
from .draft import Draft
from .mdp import MDP

LARGEST_SIMPLE_DENOMINATOR = 10**6  # few floats that were not meant as such a fraction are rounded from one


def in_fractions(mdp: MDP) -> MDP:
    """The numbers as they were typed, where they were; otherwise the simplest that round to the floats."""
    if mdp.stages is not None:
        return _with_numbers(mdp, in_fractions(mdp.stages.origin.whole))
    if mdp.typed is None or not _builds_on(mdp, mdp.typed.model):
        return _from_floats(mdp)
    exact = MDP.from_draft(mdp.typed.read())
    if not np.array_equal(exact.first_pair, mdp.first_pair):
        raise ModelError("a condition comes out differently in exact arithmetic, so the model has no one exact form")
    measures = {}
    for name, measure in mdp.measures.items():
        was_typed = name in exact.measures and measure is mdp.typed.model.measures.get(name)
        measures[name] = exact.measures[name] if was_typed else measure.map(_amounts_in_fractions)
    return _with_numbers(mdp, replace(exact, measures=measures))


def _builds_on(mdp: MDP, typed: MDP) -> bool:
    """Whether `mdp` is `typed` but for measures that are by pair. In fractions, outcomes may be merged differently."""
    if not (mdp.graph is typed.graph and mdp.timing is typed.timing and mdp.start is typed.start):
        return False
    added = [measure for name, measure in mdp.measures.items() if measure is not typed.measures.get(name)]
    return all(measure.lump_sum.by_outcome is None and measure.rate.by_outcome is None for measure in added)


def _from_floats(mdp: MDP) -> MDP:
    transitions, duration = mdp.transitions, mdp.timing.duration
    draft = Draft(
        mdp.space,
        transitions.first_outcome,
        transitions.successor,
        simple_fractions(transitions.probability),
        {name: measure.map(_amounts_in_fractions) for name, measure in mdp.measures.items()},
        start=simple_fractions(mdp.start),
        timing=replace(mdp.timing, duration=None if duration is None else _amounts_in_fractions(duration)),
    )
    return _with_numbers(mdp, MDP.from_draft(draft))


def _with_numbers(mdp: MDP, exact: MDP) -> MDP:
    return replace(mdp, graph=exact.graph, timing=exact.timing, start=exact.start, measures=exact.measures, typed=None)


def _amounts_in_fractions(amounts: Amounts) -> Amounts:
    return amounts.map(simple_fractions)


def simple_fractions(values: Floats) -> Array:
    return np.array(list(map(_fraction, values.tolist())), object)


def _fraction(value: float) -> Fraction:
    """The simple fraction that rounds to it, or else the decimal that it prints as."""
    simple = Fraction(value).limit_denominator(LARGEST_SIMPLE_DENOMINATOR)
    return simple if float(simple) == value else Fraction(repr(value))
