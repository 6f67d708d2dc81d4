"""Features as a user may give them for states that are listed: an array, a function, tiles or expressions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from ..errors import ModelError, TooLarge, quoted
from ..incremental.declared_space import DeclaredSpace
from ..incremental.features.basis import require_few_terms, require_one_argument
from ..incremental.features.listed import ListedFeatures
from ..incremental.features.tiles import Tiles, tile_matrix
from ..language.quantity import Quantity
from ..language.state_values import HELD_AT_ONCE, depends_on_action, value_blocks
from ..model.labelled import is_labelled
from ..model.mdp import MDP
from ..model.names import ValueNames, is_integer
from ..model.real_arrays import as_csr, real_array
from ..model.variable_columns import plain_values
from ..support.arrays import Floats

Model = MDP | DeclaredSpace


class NamedState(str):
    """A state's name, with its variables as attributes."""


def listed_features(model: Model, given: Any) -> ListedFeatures | None:
    if given is None or isinstance(given, ListedFeatures):
        return given
    model.space.require_few_pairs("a learner's features")
    try:
        if isinstance(given, Tiles):
            return ListedFeatures(model.space, _tiled(model, given), given.in_words())
        if _are_expressions(given):
            description = given if isinstance(given, str) else ", ".join(map(str, given))
            return ListedFeatures(model.space, _stacked(_values(model, given, may_read_action=True)), description)
        if callable(given):
            require_one_argument(given)
            return ListedFeatures(model.space, _stacked(_rows_from(given, _states(model))), "from a function")
        return ListedFeatures(model.space, _as_matrix(model, given), "from an array")
    except TooLarge:
        raise
    except ModelError as error:
        raise ModelError(f"features: {error}") from None


def _are_expressions(given: Any) -> bool:
    return isinstance(given, str) or (isinstance(given, list | tuple) and any(isinstance(item, str) for item in given))


def _values(model: Model, given: Any, may_read_action: bool) -> Iterator[Floats]:
    """One text may hold several expressions, with commas between them, and each may give a list."""
    if not isinstance(model, MDP):
        raise ModelError("expressions need a model; give a function of the state")
    texts = [given] if isinstance(given, str) else list(map(str, given))
    quantities = [Quantity(model, f"[{text}]" if "," in text else text, may_be_list=True) for text in texts]
    if not sum(quantity.count for quantity in quantities):
        raise ModelError("there are none")
    by_pair = any(depends_on_action(model, quantity) for quantity in quantities)
    if by_pair and not may_read_action:
        raise ModelError("tiles cover states, so their expressions may not depend on the action")
    return value_blocks(model, quantities, by_pair)


def _stacked(blocks: Iterable[Floats]) -> Any:
    from scipy.sparse import csr_array, vstack

    parts, terms = [], 0
    for block in blocks:
        parts.append(csr_array(block))
        require_few_terms(terms := terms + parts[-1].nnz)
    return vstack(parts, format="csr")


def _rows_from(function: Callable[[Any], Any], states: Iterator[Any]) -> Iterator[Floats]:
    first = real_array(function(next(states)), "what the function returns").ravel()
    if not len(first):
        raise ModelError("the function returns no numbers")
    yield first[None]

    def row(state: Any) -> Floats:
        numbers = real_array(function(state), f"what the function returns for {quoted(state)}").ravel()
        if len(numbers) != len(first):
            raise ModelError(f"state {quoted(state)} has {len(numbers):,}, where the first has {len(first):,}")
        return numbers.copy()  # the function may fill the same array again

    while rows := list(map(row, islice(states, max(HELD_AT_ONCE // len(first), 1)))):
        yield np.array(rows)


def _states(model: Model) -> Iterator[Any]:
    """As the user gave them; or else their names, which are integers if they all look like that."""
    if not isinstance(model, MDP):
        return model.observations()
    names = model.states
    if isinstance(names, ValueNames):
        return map(names.value, range(len(names)))
    if model.variables:
        return _with_variables(model)
    return map(int, names) if all(map(is_integer, names)) else iter(names)


def _with_variables(mdp: MDP) -> Iterator[NamedState]:
    """An array's elements, such as `queue[0]`, come together as a tuple."""
    columns: dict[str, Any] = {name: plain_values(values) for name, values in mdp.variables.items() if "[" not in name}
    for array in {name.partition("[")[0] for name in mdp.variables if "[" in name}:
        elements = [plain_values(values) for name, values in mdp.variables.items() if name.startswith(f"{array}[")]
        columns[array] = zip(*elements, strict=True)
    for name, *values in zip(mdp.states, *columns.values(), strict=True):
        state = NamedState(name)
        vars(state).update(zip(columns, values, strict=True))
        yield state


def _tiled(model: Model, tiles: Tiles) -> Any:
    points = _coordinates(model, tiles.over)
    low, high = points.min(axis=0), points.max(axis=0)
    return tile_matrix(tiles.tiling(points.shape[1], low, np.where(high > low, high, low + 1)), points)


def _coordinates(model: Model, over: Any) -> Floats:
    """A row for each state. Where states have only names, their order has to do."""
    if over is not None:
        return np.vstack(list(_values(model, over, may_read_action=False)))
    if isinstance(model, MDP) and model.variables:
        return _coordinates(model, list(model.variables))
    states = list(_states(model)) if isinstance(model, MDP) else model.states
    if all(isinstance(state, str) for state in states):
        return np.arange(len(states), dtype=float)[:, None]
    return real_array(states, "the list of states").reshape(len(states), -1)


def _as_matrix(model: Model, given: Any) -> Any:
    from scipy.sparse import issparse

    if is_labelled(given):
        given = _in_the_order_of_states(model, given)
    if issparse(given):
        return as_csr(given, "the array")
    array = real_array(given, "the array")
    return as_csr(array[:, None] if array.ndim == 1 else array, "the array")


def _in_the_order_of_states(model: Model, frame: Any) -> Any:
    """A DataFrame or Series is matched by label, unless it has none of its own."""
    names, labels = model.space.states, list(frame.index)
    if labels == list(range(len(labels))) and not all(map(is_integer, names)):
        return frame.to_numpy()
    positions = [names.position_of_given(label) for label in labels]
    if sorted(positions) != list(range(len(names))):
        raise ModelError("the table must have one row for each state")
    return frame.to_numpy()[np.argsort(positions)]
