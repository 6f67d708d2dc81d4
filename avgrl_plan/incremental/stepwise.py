"""The two halves of the engine's step, choosing and updating, for a caller that has its own loop.

A generator holds the tables and serves each request. Resuming it costs far less than a call with so many arguments,
which numba would have to unpack each time.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..support.arrays import INDEX, Floats, Indices, frozen
from ..support.jit import compile_now, inline
from .engine import chooser, named_for_the_cache
from .features.observed import Slots, admit
from .option_runs import OptionRun, begin, is_running_in, next_action, take
from .rates import Rates, next_rate
from .rule import Rule, Transition
from .setup import Learner, Setup
from .tables import followed_pair, ratio_at

PLAIN_REQUESTS = 40_000  # on a table, which take about as long in Python as loading the compiled code
ADMIT, ACT, UPDATE = range(3)
KIND, STATE, PAIR, NEXT_STATE, TIME = range(5)  # the entries of `_Desk.request`
REWARD, DURATION = range(2)  # and of `_Desk.amounts`


class _Desk(NamedTuple):
    request: Indices
    amounts: Floats
    first_pair: Indices
    behaviour: Floats | None
    target: Floats | None
    slots: Slots | None
    run: OptionRun | None


class Stepwise:
    def __init__(self, setup: Setup, rng: np.random.Generator) -> None:
        self._setup, self._rng = setup, rng
        self.learner: Learner = setup.start(rng, None)
        self.run = None if setup.options is None else OptionRun.of(setup.options)
        self._desk = _Desk(
            request=np.zeros(5, np.int64),
            amounts=np.zeros(2),
            first_pair=frozen(setup.space.first_pair, INDEX),
            behaviour=self.learner.behaviour,
            target=self.learner.target,
            slots=self.learner.slots,
            run=self.run,
        )
        self._open()

    def _open(self) -> None:
        self._request = self._desk.request.data  # a memoryview is quicker to write than an array
        self._amounts: Any = self._desk.amounts.data
        self._server = self._serve_plainly()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_request", "_amounts", "_server")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open()

    def _serve_plainly(self) -> Iterator[int]:
        """Until compiling pays. A user's rule stays in Python, where a mistake in it shows."""
        setup, learner = self._setup, self.learner
        epsilons = learner.epsilons if setup.rule_chooses else None
        arguments = self._desk, learner.tables, learner.step_sizes, epsilons, self._rng
        server, requests = _server(setup.rule)(*arguments), 0.0
        while not setup.rule.built_in or requests < PLAIN_REQUESTS:
            with np.errstate(all="ignore"):
                answer = next(server)
            yield answer
            requests += 1 if setup.features is None else setup.features.active
        self._kept = arguments  # compiled code counts no references to them
        self._server = _compiled_server(setup.rule)(*arguments)
        yield next(self._server)

    def _ask(self) -> int:
        try:
            return next(self._server)
        except BaseException:  # which has ended the generator
            self._open()
            raise

    @property
    def steps(self) -> int:
        return self._request[TIME]

    def admit(self) -> int:
        """The slot of what the observer was last shown."""
        self._request[KIND] = ADMIT
        return self._ask()

    def act(self, state: int) -> int:
        """A pair; with options, one of the model beneath."""
        request = self._request
        request[KIND], request[STATE] = ACT, state
        return self._ask()

    def update(self, state: int, pair: int, reward: float, next_state: int, duration: float) -> None:
        request, amounts = self._request, self._amounts
        request[KIND], request[STATE], request[PAIR], request[NEXT_STATE] = UPDATE, state, pair, next_state
        amounts[REWARD], amounts[DURATION] = reward, duration
        self._ask()


@functools.cache
def _compiled_server(rule: Rule) -> Any:
    return compile_now(named_for_the_cache(_server(rule), rule, "agent"), allocates=False)


def _server(rule: Rule) -> Any:
    is_control, update, choose = rule.kind == "control", inline(rule.update), chooser(rule)

    @inline
    def act(desk: _Desk, tables: Any, epsilons: Rates | None, state: Any, rng: Any) -> Any:
        pair: Any = np.uint32(0)
        if epsilons is not None:
            epsilon = next_rate(epsilons, state, desk.request[TIME])
            if _is_free(desk.run, state):
                pair = choose(tables, state, epsilon, rng)
        if _is_free(desk.run, state):
            pair = followed_pair(desk.first_pair, desk.behaviour, state, pair, rng)
        return _as_action(desk.run, state, pair, rng)

    @inline
    def learn(desk: _Desk, tables: Any, sizes: Rates, state: Any, rng: Any) -> None:
        pair, next_state = np.uint32(desk.request[PAIR]), np.uint32(desk.request[NEXT_STATE])
        ratio = ratio_at(desk.target, desk.behaviour, pair)
        taken = Transition(state, pair, desk.amounts[REWARD], next_state, desk.amounts[DURATION], ratio)
        step = _as_step(desk.run, taken, rng)
        update(tables, step, next_rate(sizes, step.pair if is_control else state, desk.request[TIME]))
        desk.request[TIME] += 1

    def serve(desk: _Desk, tables: Any, sizes: Rates, epsilons: Rates | None, rng: Any) -> Iterator[int]:
        while True:
            answer = 0
            if desk.request[KIND] == ADMIT:
                answer = _admitted(desk.slots)
            elif desk.request[KIND] == ACT:
                answer = int(act(desk, tables, epsilons, np.uint32(desk.request[STATE]), rng))
            else:
                learn(desk, tables, sizes, np.uint32(desk.request[STATE]), rng)
            yield answer

    return serve


@inline
def _admitted(slots: Slots | None) -> int:
    if slots is None:
        return 0
    return int(admit(slots))


@inline
def _is_free(run: OptionRun | None, state: Any) -> bool:
    """To choose. An option is dropped if the caller has gone elsewhere, as after a reset."""
    if run is None:
        return True
    return not is_running_in(run, state)


@inline
def _as_action(run: OptionRun | None, state: Any, pair: Any, rng: Any) -> Any:
    if run is None:
        return pair
    if not is_running_in(run, state):
        begin(run, pair)
    return next_action(run, state, rng)


@inline
def _as_step(run: OptionRun | None, step: Transition, rng: Any) -> Any:
    if run is None:
        return step
    return take(run, step, rng)
