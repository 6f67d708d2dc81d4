"""The commands that run incremental methods."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import avgrl_plan as ap

from . import options as o
from .terminal import protect, say, show, working


def learn(
    model: o.Model,
    running: o.Running,
    settings: o.Settings,
    simulating: o.Simulating,
    features: o.Features,
    output: o.OutputAndPlot,
    algorithm: o.Algorithm = None,
    steps: o.Steps = None,
    runs: o.RunCount = 1,
    workers: o.Workers = None,
    policy_curve: o.PolicyCurve = False,
) -> None:
    """Run one method along a trajectory of a model or a simulator, and score it against the exact answer."""
    output.check(model.file, *running.inputs)
    arguments = running.arguments() | settings.arguments(algorithm) | simulating.arguments()
    arguments |= {"steps": o.step_count(steps), "runs": runs, "workers": workers, "policy_curve": policy_curve}
    _deliver_runs(lambda: ap.learn(model.load_or_simulate(), features=features.given(), **arguments), output)


def plan(
    model: o.Model,
    running: o.Running,
    settings: o.Settings,
    features: o.Features,
    output: o.OutputAndPlot,
    algorithm: o.Algorithm = None,
    search: o.Search = None,
    sampling: Annotated[str | None, Option(metavar="EXPR", help="Each state's weight in a uniform search.")] = None,
    steps: o.Steps = None,
    runs: o.RunCount = 1,
    workers: o.Workers = None,
    policy_curve: o.PolicyCurve = False,
) -> None:
    """Run one method on samples of the model, and score it against the exact answer."""
    output.check(model.file, *running.inputs)
    arguments: dict[str, Any] = {"search": search, "sampling": sampling}
    arguments |= running.arguments() | settings.arguments(algorithm)
    arguments |= {"steps": o.step_count(steps), "runs": runs, "workers": workers, "policy_curve": policy_curve}
    _deliver_runs(lambda: ap.plan(model.load_or_simulate(), features=features.given(), **arguments), output)


def _deliver_runs(run: Callable[[], Any], output: o.Output) -> None:
    try:
        with working():
            result = run()
    except ap.Diverged as error:
        result = error.result
    output.deliver(result)
    if result.diverged.any():
        say(f"{result.algorithm} diverged in {result.diverged.sum()} of {len(result.diverged)} runs")
        raise typer.Exit(1)


def replay(
    log: o.Log,
    running: o.Running,
    settings: o.Settings,
    features: o.Features,
    output: o.OutputAndPlot,
    algorithm: o.Algorithm = None,
    passes: Annotated[int | None, Option(metavar="N", help="By default enough for 2 million updates.")] = None,
) -> None:
    """Run one method over logged transitions: find a policy, or estimate the gain of --policy."""
    output.check(log.file, *running.inputs)
    arguments = running.arguments() | settings.arguments(algorithm)
    _deliver_runs(lambda: ap.replay(log.read(), passes=passes, features=features.given(), **arguments), output)


def fit(
    log: o.Log,
    out: Annotated[Path, Argument(metavar="OUT", help="The model file to write, such as fitted.yaml.")],
    as_json: o.Json = False,
) -> None:
    """Fit a model to logged transitions, and say which pairs they never cover."""
    protect(out, log.file)
    with working():
        logged = log.read()
        ap.save(logged.model, out)
    show(logged, as_json)


def compare(
    model: o.Model,
    running: o.Running,
    features: o.Features,
    output: o.OutputAndPlot,
    only: Annotated[
        list[str] | None, Option(metavar="A,B", help="Methods, or exact, planning, learning, control, prediction.")
    ] = None,
    search: o.Search = None,
    steps: o.Steps = None,
    runs: o.RunCount = 6,
    workers: o.Workers = None,
) -> None:
    """Run every applicable solver, planner and learner against the exact answer."""
    output.check(model.file, *running.inputs)
    arguments = running.arguments()
    arguments |= {"search": search, "steps": o.step_count(steps), "runs": runs, "workers": workers}
    with working():
        result = ap.compare(model.load(), only=only or (), features=features.given(), **arguments)
    output.deliver(result)


def study(
    spec: Annotated[str, Argument(metavar="SPEC", help="A study's YAML file, or a bundled study such as control.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the results. Give the same one to resume.")],
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this trusted Dask scheduler.")] = None,
    workers: o.Workers = None,
    plugin: o.Plugins = None,
    as_json: o.Json = False,
) -> None:
    """Run a grid of settings times seeds, and write tables and figures."""
    o.run_plugins(plugin)
    with working():
        result = ap.study(spec, out, workers=workers, scheduler=scheduler)
    show(result, as_json)
