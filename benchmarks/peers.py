"""Public solvers, each timed in a child process. Converting the model to a peer's layout is not timed."""

from __future__ import annotations

import multiprocessing
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from families import Arrays

TOLERANCE = 1e-6
Ready = Callable[[], float]  # solves, and returns the gain of state 0


def storm(model: Arrays) -> Ready:
    import stormpy

    states, entries = model.P.shape[1], model.P.tocoo()
    builder = stormpy.datastructures.SparseMatrixBuilder(force_dimensions=False, has_custom_row_grouping=True)
    builder.add_next_values(
        entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), model.first_pair[:-1].tolist()
    )
    labels = stormpy.models.StateLabeling(states)
    labels.add_label("init")
    labels.add_label_to_state("init", 0)
    lift = 1 - model.r.min() if model.r.min() < 0 else 0  # its relative stopping test needs a positive gain
    paid = stormpy.models.SparseRewardModel(optional_state_action_reward_vector=(model.r + lift).tolist())
    matrix = builder.build(overridden_column_count=states)
    parts = stormpy.models.SparseModelComponents(
        transition_matrix=matrix, state_labeling=labels, reward_models={"": paid}
    )
    mdp, (question,) = stormpy.models.SparseMdp(parts), stormpy.parse_properties("Rmax=? [LRA]")
    return lambda: stormpy.model_checking(mdp, question, extract_scheduler=True).get_value(0) - lift


def mdpsolver(algorithm: str) -> Callable[[Arrays], Ready]:
    def prepare(model: Arrays) -> Ready:
        import mdpsolver

        actions, P = model.first_pair[1], model.P

        def nested(flat: Any) -> list[Any]:
            rows = [flat[start:stop] for start, stop in zip(P.indptr, P.indptr[1:], strict=False)]
            return [rows[i : i + actions] for i in range(0, len(rows), actions)]

        peer = mdpsolver.model()
        peer.mdp(
            rewards=model.r.reshape(-1, actions).tolist(),
            tranMatProbs=nested(P.data.tolist()),
            tranMatColumns=nested(P.indices.tolist()),
        )

        def gain() -> float:
            peer.solve(algorithm=algorithm, tolerance=TOLERANCE, criterion="average")
            relative = np.subtract(values := peer.getValueVector(), values[0])
            return float(np.max(model.r[:actions] + P[:actions] @ relative))  # it gives values but no gain

        return gain

    return prepare


def toolbox(model: Arrays) -> Ready:
    from mdptoolbox import mdp
    from scipy.sparse import csr_matrix

    mdp._util.check = lambda transitions, reward: None  # it would make the matrices dense
    actions = model.first_pair[1]
    by_action = [csr_matrix(model.P[action::actions]) for action in range(actions)]
    peer = mdp.RelativeValueIteration(by_action, model.r.reshape(-1, actions), epsilon=TOLERANCE, max_iter=2**40)
    return lambda: peer.run() or float(peer.average_reward)


PEERS = {"Storm": storm, "pymdptoolbox": toolbox, "mdpsolver MPI": mdpsolver("mpi"), "mdpsolver VI": mdpsolver("vi")}


def _serve(name: str, model: Arrays, pipe: Any) -> None:
    warnings.simplefilter("ignore")
    ready = PEERS[name](model)
    pipe.send(started := time.perf_counter())
    gain = ready()
    pipe.send((time.perf_counter() - started, gain))


def run_peer(name: str, model: Arrays, seconds: float) -> tuple[float, float] | None:
    """The time taken and the gain, or None if there is no answer within `seconds`."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    child = context.Process(target=_serve, args=(name, model, theirs), daemon=True)
    child.start()
    theirs.close()
    try:
        ours.recv()
        return ours.recv() if ours.poll(seconds) else None
    except EOFError:
        raise RuntimeError(f"{name} crashed") from None
    finally:
        child.kill()
