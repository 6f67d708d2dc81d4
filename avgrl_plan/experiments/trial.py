"""Run one method several times on one source of transitions."""

from __future__ import annotations

import threading
import time
import warnings
from contextlib import closing, nullcontext
from typing import Any

import numpy as np

from .. import limits
from ..errors import ModelWarning, NotApplicable
from ..incremental.engine import Loop, plain_loop
from ..incremental.features.listed import ListedFeatures
from ..incremental.learned import Learned
from ..incremental.rates import Rates
from ..incremental.recorder import ExactValues, Recorder, Timetable
from ..incremental.setup import HOPELESS_GAIN, Learner, Setup
from ..incremental.sources.source import Seen, TransitionSource
from ..incremental.tables import no_value
from ..incremental.warming import LoopCall, fastest_loop
from ..model.mdp import UNNAMED
from ..parsing.arguments import whole_number
from ..support import progress
from ..support.arrays import Floats
from ..support.executors import Threads, check_wanted
from ..support.jit import compiling
from .approximation import Approximation
from .oracle import Oracle
from .runs import Runs
from .scoring import Run, scored

BURST_SECONDS = 0.05  # between looks at Ctrl-C
FIRST_BURST, SHORTEST_BURST = 100_000, 100  # steps
BURST_GROWTH = 20  # at most, as a very short burst is timed poorly
PLAIN_STEPS = 20_000  # of a table. Fewer than this in all take less time in Python than loading the compiled loop.
LARGEST_SEED = 2**63  # so that JSON's readers can hold it

_ONE_PYTHON_RUN = threading.RLock()  # a study's threads would only slow one another


class Trial:
    def __init__(
        self,
        setup: Setup,
        source: TransitionSource,
        steps: int,
        oracle: Oracle | None,
        title: str = UNNAMED,
        sampled: Floats | None = None,
    ) -> None:
        """`title` is for a simulator, and `sampled` for a log: each state's share of it."""
        self.setup, self.source, self.oracle = setup, source, oracle
        self.steps = whole_number("steps", steps, 1, limits.STEPS)
        self._title = title if setup.mdp is None else setup.mdp.title
        learner = setup.start(np.random.default_rng(0), self.steps)  # so that bad settings show before any work
        self._approximation = self._approximation_for(learner, sampled)
        self._exact = oracle.exact_values(oracle.sought(setup)) if oracle else ExactValues.unknown()
        self._timetable = Timetable.of(self.steps, self._exact)
        self._checkpoints = self._timetable.checkpoints
        self._cumulative_start = np.ones(1) if setup.mdp is None else np.cumsum(setup.mdp.start)
        self._steps_done = self._steps_in_all = 0
        self._is_compiled = self._scores_policies = False

    def _approximation_for(self, learner: Learner, sampled: Floats | None) -> Approximation | None:
        setup, rule, learned = self.setup, self.setup.rule, Learned(self.setup, learner)
        weights = learned.weights()
        if self.oracle is None or not isinstance(setup.features, ListedFeatures) or weights is None:
            return None
        if rule.kind == "control" or rule.value is no_value:
            return None
        if setup.mode == "plan" and not setup.is_trajectory:
            states = len(setup.space.states)
            sampled = np.full(states, 1 / states) if setup.sampling is None else setup.sampling
        by_pair = not learned.is_by_state
        lam = None if rule.td_lambda is None else rule.td_lambda(learner.tables)
        return Approximation(self.oracle, setup.features, setup.policies, by_pair, lam, sampled, weights.shape)

    def run(self, runs: int, seed: int, workers: int | None = None, policy_curve: bool = False) -> Runs:
        """Run i draws from the i-th child of the seed, whichever thread takes it."""
        runs = whole_number("runs", runs, 1, limits.RUNS)
        seeds = np.random.SeedSequence(whole_number("seed", seed, 0, LARGEST_SEED)).spawn(runs)
        if policy_curve and (self.oracle is None or self.setup.rule.kind != "control"):
            raise NotApplicable("a curve of the policy's exact gain needs a control method, and a model")
        self._steps_done, self._steps_in_all = 0, runs * self.steps
        self._is_compiled, self._scores_policies = self.is_compiled(runs), policy_curve
        threads = Threads(workers)
        with _ONE_PYTHON_RUN if self.source.calls_python else nullcontext():
            loop = self._ready_loop()
            if self.source.calls_python or not self._is_compiled:
                threads = Threads(1)
            finished = dict(threads.run(self._one_run, loop, seeds))
        in_order = [finished[i] for i in range(runs)]
        return scored(self.setup, self._title, seed, self._checkpoints, in_order, self.oracle, self._approximation)

    def is_compiled(self, runs: int) -> bool:
        work: float = whole_number("runs", runs, 1, limits.RUNS) * self.steps
        if self.setup.features is not None:
            work *= self.setup.features.active
        if self.setup.rule.practical_states is not None:  # such a rule's steps may go over the whole table
            work *= self.setup.entries
        return work > PLAIN_STEPS

    def _ready_loop(self) -> Loop:
        """Compile the loop, the source's kernels and the recorder's before the clock starts."""
        if not self._is_compiled:
            return plain_loop(self.setup.rule, self.source.stepper)
        with compiling(always=True):
            arguments = self._idle_arguments()
        loop, obstacle = fastest_loop(self.setup.rule, self.source.stepper, arguments)
        if obstacle is not None:
            self._is_compiled = False
            message = f"{self.setup.rule.name} on {self._title} runs as plain Python, some hundred times as slowly"
            warnings.warn(f"{message}, because numba cannot compile it: {obstacle}", ModelWarning, stacklevel=4)
        Recorder(self._exact, self._timetable, 0, is_compiled=True).results()
        return loop

    def loop_call(self) -> LoopCall:
        """Found without compiling anything."""
        with compiling(always=False):
            return LoopCall.like(self.setup.rule, self.source.stepper, self._idle_arguments())

    def _idle_arguments(self) -> tuple[Any, ...]:
        """Those of a call of the loop that takes no step."""
        rng = np.random.default_rng(0)
        learner = self.setup.start(rng, self.steps)
        camera = Recorder(self._exact, self._timetable, 0, is_compiled=False).camera
        with closing(self.source.batches(rng, 1, learner)) as batches:
            return next(batches).data, *self._as_passed(learner), camera, rng, 0, 0

    def _as_passed(self, learner: Learner) -> tuple[Any, Rates, Rates | None]:
        return learner.tables, learner.step_sizes, learner.epsilons if self.setup.rule_chooses else None

    def _one_run(self, loop: Loop, seed: np.random.SeedSequence) -> Run:
        began, rng, setup = time.perf_counter(), np.random.default_rng(seed), self.setup
        learner = setup.start(rng, self.steps)
        state = np.searchsorted(self._cumulative_start, rng.random() * self._cumulative_start[-1], side="right")
        recorder = Recorder(self._exact, self._timetable, int(state), self._is_compiled)
        learned = Learned(setup, learner)
        policy_gains = _PolicyGains(learned, self.oracle if self._scores_policies else None, len(self._checkpoints))
        with np.errstate(all="ignore"):
            policy_gains.add(learner.tables)
            seen = self._take_steps(loop, learner, recorder, policy_gains, rng)
            curves, mean_errors = recorder.results()
            has_policy = setup.rule.kind == "control" and setup.lists_states
            return Run(
                curves=curves,
                policy_gains=policy_gains.gains,
                mean_errors=mean_errors,
                table=learned.values(),
                weights=learned.weights(),
                policy_weights=learned.policy_weights(),
                policy=learned.policy() if has_policy else None,
                drifted=setup.rule.diverged is not None and setup.rule.diverged(learner.tables),
                seen=seen,
                seconds=time.perf_counter() - began - policy_gains.seconds,
            )

    def _take_steps(
        self, loop: Loop, learner: Learner, recorder: Recorder, policy_gains: _PolicyGains, rng: np.random.Generator
    ) -> Seen:
        """All of them, unless the run diverges."""
        rule, tables, passed = self.setup.rule, learner.tables, self._as_passed(learner)
        now, seen = 0, Seen()
        burst = FIRST_BURST if self._is_compiled and not self.source.calls_python else SHORTEST_BURST
        with closing(self.source.batches(rng, self.steps, learner)) as batches:
            for batch in batches:
                if batch.first_state is not None:
                    recorder.move_to(batch.first_state)
                end = min(now + batch.steps, self.steps)
                while now < end:
                    if not abs(tables.gain[0]) < HOPELESS_GAIN:
                        return seen
                    check_wanted()
                    stop = min(now + burst, end, self._next_pause(now), recorder.make_room())
                    started = time.perf_counter()
                    loop(batch.data, *passed, recorder.camera, rng, now, stop)
                    if stop - now == burst:
                        burst = _next_burst(burst, time.perf_counter() - started)
                    seen = batch.seen()
                    if self._pauses and stop in self._checkpoints:
                        if rule.refresh:
                            rule.refresh(tables)
                        policy_gains.add(tables)
                    self._steps_done += stop - now
                    now = stop
                    progress.report(rule.name, self._steps_done / self._steps_in_all)
                if now == self.steps:
                    recorder.make_room()
                    loop(batch.data, *passed, recorder.camera, rng, now, now)
                    break
        return seen

    @property
    def _pauses(self) -> bool:
        """Whether Python has work to do at each checkpoint."""
        return self.setup.rule.refresh is not None or self._scores_policies

    def _next_pause(self, now: int) -> int:
        if not self._pauses:
            return self.steps
        return int(self._checkpoints[np.searchsorted(self._checkpoints, now, side="right")])


class _PolicyGains:
    """The exact gain of one run's policy at each checkpoint, if there is an oracle to ask."""

    def __init__(self, learned: Learned, oracle: Oracle | None, checkpoints: int) -> None:
        self._learned, self._oracle, self._known = learned, oracle, 0
        self.gains = None if oracle is None else np.full(checkpoints, np.nan)
        self.seconds = 0.0

    def add(self, tables: Any) -> None:
        if self._oracle is None or self.gains is None or not abs(tables.gain[0]) < HOPELESS_GAIN:
            return
        began = time.perf_counter()
        self.gains[self._known] = self._oracle.gain_of(self._learned.policy())
        self._known += 1
        self.seconds += time.perf_counter() - began


def _next_burst(steps: int, seconds: float) -> int:
    return int(np.clip(steps * BURST_SECONDS / seconds, SHORTEST_BURST, BURST_GROWTH * steps))
