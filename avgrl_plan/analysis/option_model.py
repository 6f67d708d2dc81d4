"""`option_model`: the semi-Markov model in which each decision runs one option to its end."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..errors import ModelError, NotApplicable, quoted, suggestion
from ..model.amounts import Amounts
from ..model.draft import Draft
from ..model.mdp import MDP, require_model
from ..model.measure import Measure
from ..model.names import Names
from ..model.option_ends import require_room, run_to_the_end
from ..model.space import Space
from ..model.timing import Timing
from ..support import progress
from ..support.arrays import INDEX, Floats, Indices, frozen, offsets, owners
from ..support.words import counted

ALL, ONLY, ACTIONS = "all", "only", "actions"


class _Decisions(NamedTuple):
    """Some pairs of the new model."""

    state: Indices
    code: Indices
    ends: Any  # a sparse matrix by pair and state
    amounts: Floats  # a column for each measure, and the last for the duration


def option_model(mdp: MDP, options: str | Sequence[str] = ALL) -> MDP:
    """The exact model of a model's options, which every solver takes.

    `options` is "all" for the model's actions and its options, "only" for the options alone, or a list of their names,
    which may include "actions". A state in which none of them can start keeps its actions.
    """
    require_model(mdp)
    if mdp.runs_options:
        raise ModelError("this is already a model of options")
    names, keeps_actions = _chosen(mdp, options)
    underlying = replace(mdp, options={name: mdp.options[name] for name in names}, underlying=None)
    if not names:
        return replace(mdp, options={}, underlying=underlying)
    if mdp.paid_once is not None:
        raise NotApplicable("options cannot be built on actions that never end and pay a lump sum")
    measures = list(dict.fromkeys([mdp.objective_measure, *mdp.reported, *(c.measure for c in mdp.constraints)]))
    duration = np.ones(mdp.space.pair_count) if mdp.duration is None else mdp.duration
    amounts, P = np.column_stack([*map(mdp.amounts, measures), duration]), mdp.P
    state = owners(mdp.first_pair)
    has_option = np.any([option.start for option in underlying.options.values()], axis=0)
    kept = np.flatnonzero(keeps_actions | ~has_option[state])
    parts = [_Decisions(state[kept], mdp.space.action_codes(kept), P[kept], amounts[kept])]
    for code, (name, option) in enumerate(underlying.options.items(), len(mdp.space.action_names)):
        progress.report("building the options' model", (len(parts) - 1) / len(names))
        mixing, starts = option.mixing(mdp.space), np.flatnonzero(option.start)
        ends, totals = run_to_the_end(name, option, mixing @ P, mixing @ amounts)
        parts.append(_Decisions(starts, np.full(len(starts), code), ends, totals))
        require_room(sum(part.ends.nnz for part in parts), name)
    model = MDP.from_draft(_draft(mdp, names, measures, parts))
    title = f"{mdp.title}, {'with' if keeps_actions else 'by'} {counted(len(names), 'option')}"
    return replace(model, name=title, variables=mdp.variables, constraints=mdp.constraints, underlying=underlying)


def _chosen(mdp: MDP, given: str | Sequence[str]) -> tuple[list[str], bool]:
    """The options, and whether the actions stay."""
    if not isinstance(given, str | list | tuple) or not given:
        raise ModelError(f"options is '{ALL}', '{ONLY}' or a list of names, not {quoted(given)}")
    if isinstance(given, str):
        given = [given] if given in mdp.options else given.split(",")
    names, keeps_actions = [], False
    for word in given:
        if (word := str(word).strip()) in mdp.options:
            names.append(word)
        elif word.lower() in (ALL, ONLY, ACTIONS):
            names += [] if word.lower() == ACTIONS else mdp.options
            keeps_actions |= word.lower() != ONLY
        else:
            hint = suggestion(word, [*mdp.options, ALL, ONLY, ACTIONS])
            raise ModelError(f"the model has no option {quoted(word)}{hint}")
    if not names and not keeps_actions:
        raise ModelError("the model declares no options")
    return [name for name in mdp.options if name in names], keeps_actions


def _draft(mdp: MDP, names: list[str], measures: list[str], parts: list[_Decisions]) -> Draft:
    from scipy.sparse import vstack

    state = np.concatenate([part.state for part in parts]).astype(np.int64)
    order = np.argsort(state, kind="stable")
    code = np.concatenate([part.code for part in parts])[order]
    ends = vstack([part.ends for part in parts], format="csr")[order]
    *totals, duration = np.vstack([part.amounts for part in parts])[order].T.copy()
    first_pair = frozen(offsets(np.bincount(state)), np.int32)
    return Draft(
        Space(first_pair, mdp.states, Names.of([*mdp.space.action_names, *names]), frozen(code, INDEX)),
        ends.indptr,
        ends.indices,
        ends.data,
        {name: Measure(Amounts(total)) for name, total in zip(measures, totals, strict=True)},
        mdp.objective,
        mdp.start,
        Timing(Amounts(duration)),
        description=mdp.description,
    )
