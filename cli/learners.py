"""The commands that run incremental methods."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import avgrl_plan as ap

from . import options as o
from .terminal import check_targets, deliver, protect, say, working


def _running(mode: str, summary: str) -> Callable[..., None]:
    def command(
        file: o.Model,
        algorithm: o.Algorithm = "differential-q",
        steps: o.Steps = "2000000",
        runs: o.RunCount = 1,
        seed: o.Seed = 0,
        policy: o.Policy = None,
        behaviour: o.Behaviour = None,
        workers: o.Workers = None,
        force: o.Force = False,
        plugin: o.Plugin = None,
        alpha: o.Alpha = None,
        schedule: o.Schedule = None,
        decay: o.Decay = None,
        halving: o.Halving = None,
        eta: o.Eta = None,
        epsilon: o.Epsilon = None,
        beta: o.Beta = None,
        kappa: o.Kappa = None,
        lam: o.Lambda = None,
        reference: o.Reference = None,
        setting: o.Settings = None,
        set_: o.Set = None,
        reward: o.Reward = None,
        minimize: o.Minimize = False,
        axes: o.Axes = None,
        terminal: o.Terminal = None,
        as_json: o.Json = False,
        output: o.Output = None,
        plot: o.Plot = None,
    ) -> None:
        given = dict(locals())
        check_targets(output, plot, file)
        sizes = {"steps": o.number(steps, "--steps"), "runs": runs, "seed": seed, "workers": workers, "force": force}
        _deliver_runs(
            lambda: getattr(ap, mode)(o.load(given), algorithm, **sizes, **o.method_settings(given)),
            as_json,
            output,
            plot,
        )

    command.__doc__ = summary
    return command


learn = _running("learn", "Run one method along a trajectory, and score it against the exact answer.")
plan = _running("plan", "Run one method on uniform samples of the model, and score it against the exact answer.")


def _deliver_runs(run: Callable[[], Any], as_json: bool, output: Path | None, plot: Path | None) -> None:
    try:
        with working():
            result = run()
    except ap.Diverged as error:
        result = error.result
    deliver(result, as_json, output, plot)
    if result.diverged.any():
        say(f"{result.algorithm} diverged in {result.diverged.sum()} of {len(result.diverged)} runs")
        raise typer.Exit(1)


def replay(
    log: o.LogFile,
    algorithm: o.Algorithm = "differential-q",
    policy: o.Policy = None,
    passes: Annotated[
        int | None, Option(metavar="N", help="Times through the log; by default enough for 2 million updates.")
    ] = None,
    seed: o.Seed = 0,
    force: o.Force = False,
    plugin: o.Plugin = None,
    alpha: o.Alpha = None,
    schedule: o.Schedule = None,
    decay: o.Decay = None,
    halving: o.Halving = None,
    eta: o.Eta = None,
    beta: o.Beta = None,
    kappa: o.Kappa = None,
    lam: o.Lambda = None,
    reference: o.Reference = None,
    setting: o.Settings = None,
    as_json: o.Json = False,
    output: o.Output = None,
    plot: o.Plot = None,
) -> None:
    """Run one method over logged transitions: find a policy, or estimate the gain of --policy."""
    given = dict(locals())
    check_targets(output, plot, str(log))
    _deliver_runs(
        lambda: ap.replay(log, algorithm, passes=passes, seed=seed, force=force, **o.method_settings(given)),
        as_json,
        output,
        plot,
    )


def fit(
    log: o.LogFile,
    out: Annotated[
        Path, Argument(metavar="OUT", help="The model file to write, such as fitted.yaml.", show_default=False)
    ],
    as_json: o.Json = False,
) -> None:
    """Fit a model to logged transitions, and say which pairs they never cover."""
    protect(log, out)
    with working():
        logged = ap.read_log(log)
        ap.save(logged.model, out)
    deliver(logged, as_json)


def compare(
    file: o.Model,
    only: Annotated[
        list[str] | None,
        Option(
            metavar="NAMES", help="Methods, or exact, planning, learning, control, prediction; separated by commas."
        ),
    ] = None,
    steps: o.Steps = "1000000",
    runs: o.RunCount = 6,
    seed: o.Seed = 0,
    policy: o.Policy = None,
    behaviour: o.Behaviour = None,
    workers: o.Workers = None,
    force: o.Force = False,
    plugin: o.Plugin = None,
    set_: o.Set = None,
    reward: o.Reward = None,
    minimize: o.Minimize = False,
    axes: o.Axes = None,
    terminal: o.Terminal = None,
    as_json: o.Json = False,
    output: o.Output = None,
    plot: o.Plot = None,
) -> None:
    """Run every applicable solver, planner and learner against the exact answer."""
    check_targets(output, plot, file)
    o.run_plugins(plugin)
    with working():
        mdp, count = o.load(locals()), o.number(steps, "--steps")
        result = ap.compare(
            mdp,
            only=only or (),
            steps=count,
            runs=runs,
            seed=seed,
            policy=policy,
            behaviour=behaviour,
            workers=workers,
            force=force,
        )
    deliver(result, as_json, output, plot)


def study(
    spec: Annotated[
        str,
        Argument(metavar="SPEC", help="A study's YAML file, or a bundled study such as control.", show_default=False),
    ],
    out: Annotated[
        Path, Option(metavar="DIR", help="The folder for the results. Give the same one to resume.", show_default=False)
    ],
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler, which must be a trusted one.")
    ] = None,
    workers: o.Workers = None,
    plugin: o.Plugin = None,
    as_json: o.Json = False,
) -> None:
    """Run a grid of settings times seeds, and write tables and figures."""
    o.run_plugins(plugin)
    with working():
        result = ap.study(spec, out, workers=workers, scheduler=scheduler)
    deliver(result, as_json)
