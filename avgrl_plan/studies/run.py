"""`study`: run a grid of settings times seeds, here or on a cluster, saving each cell as it arrives."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from ..support import progress
from ..support.cluster import Cluster
from ..support.columns import json_numbers
from ..support.executors import Executor, Threads
from ..support.parallel import cores
from ..support.statistics import mean_and_error
from .folder import StudyFolder
from .results import Study
from .spec import Cell, Spec

RESUMING = ". Finished cells are saved; run the study again to resume"


class Shared(NamedTuple):
    """What every cell needs, sent to a cluster once."""

    cells: list[Cell]
    runs: int
    seed: int
    metrics: list[str]
    curve: str
    threads: int  # for one cell's runs


def study(spec: str | Path, out: str | Path, *, workers: int | None = None, scheduler: str | None = None) -> Study:
    """Run the study that `spec` describes, or what is left of it, and write its tables and figures to the folder `out`.

    `scheduler` is the address of a Dask scheduler; without one, the cells run on this machine's cores.
    """
    asked, folder = Spec(spec), StudyFolder(out)
    executor: Executor = Cluster(scheduler, RESUMING) if scheduler else Threads(workers)
    folder.claim(asked)
    if missing := folder.missing():
        threads = 1 if scheduler else max(1, (workers or cores()) // len(missing))
        shared = Shared(asked.cells, asked.runs, asked.seed, asked.metrics, asked.curve, threads)
        total, done = len(asked.cells), len(asked.cells) - len(missing)
        progress.report(f"{asked.name}: {done:,} of {total:,} cells", done / total)
        for i, result in executor.run(run_cell, shared, missing):
            folder.save_cell(missing[i], result)
            done += 1
            progress.report(f"{asked.name}: {done:,} of {total:,} cells", done / total)
    results = Study(folder)
    results.write_files()
    return results


def load_study(folder: str | Path) -> Study:
    """The results that a finished study left in its folder."""
    return Study(StudyFolder(folder))


def run_cell(shared: Shared, index: int) -> dict[str, Any]:
    """All cells use the same seeds, so each equals a call of `learn` or `plan`."""
    with progress.watching(None):
        trial = shared.cells[index].trial()
        runs = trial.run(shared.runs, shared.seed, shared.threads, policy_curve=shared.curve == "policy_gain")
        metrics = {name: json_numbers(getattr(runs, name)) for name in shared.metrics}
        verdicts, allowed = runs.verdicts(), runs.what_features_allow()
    mean, error = mean_and_error(runs.curves[shared.curve])
    curve = {"step": runs.checkpoints.tolist(), "mean": json_numbers(mean), "se": json_numbers(error)}
    exact = {"exact_gain": json_numbers([runs.exact_gain])[0], **allowed}
    return {**exact, **verdicts, "metrics": metrics, "curve": curve}
