"""The commands that read a model and answer exactly."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import avgrl_plan as ap
from avgrl_plan.errors import quoted, suggestion
from avgrl_plan.report import Report, Result, Table

from . import options as o
from .terminal import check_targets, deliver, protect, say, working


def check(
    file: o.Model,
    require: Annotated[
        list[str] | None,
        Option(
            metavar="CLASS",
            help="Exit with 1 unless the model is recurrent, unichain, communicating or weakly-communicating.",
        ),
    ] = None,
    set_: o.Set = None,
    reward: o.Reward = None,
    minimize: o.Minimize = False,
    axes: o.Axes = None,
    terminal: o.Terminal = None,
    as_json: o.Json = False,
    output: o.Output = None,
) -> None:
    """Validate a model and say what kind of MDP it is, with evidence."""
    from avgrl_plan.structure.classes import CLASSES

    required = [name.lower().replace("-", "_").replace(" ", "_") for name in require or ()]
    for name in set(required) - set(CLASSES):
        raise ap.ModelError(f"unknown class {quoted(name)}{suggestion(name, CLASSES)}")
    check_targets(output, model=file)
    with working():
        classes = ap.classify(o.load(locals()))
    deliver(classes, as_json, output)
    for name in required:
        if not (verdict := getattr(classes, name)):
            say(f"the model is not {'known to be ' * (verdict is None)}{name.replace('_', ' ')}")
            raise typer.Exit(1)


def solve(
    file: o.Model,
    method: Annotated[
        str,
        Option(
            "--method",
            "-m",
            metavar="auto|vi|rvi|pi|lp",
            help="Value, relative value or policy iteration, or a linear program.",
        ),
    ] = "auto",
    tolerance: Annotated[
        float | None,
        Option(metavar="X", help="The greatest distance between the bounds; by default eight good digits."),
    ] = None,
    exact: Annotated[bool, Option("--exact", help="Answer in fractions.")] = False,
    set_: o.Set = None,
    reward: o.Reward = None,
    minimize: o.Minimize = False,
    axes: o.Axes = None,
    terminal: o.Terminal = None,
    as_json: o.Json = False,
    output: o.Output = None,
    plot: o.Plot = None,
) -> None:
    """Find the optimal gain, with bounds, and a policy and its bias.

    With several values for one parameter (--set size=10,20,50 or size=10..20), tabulate the gain against it.
    """
    given = dict(locals())
    check_targets(output, plot, file)
    parameters = o.assignments(set_)
    swept = {name: values for name, text in parameters.items() if (values := o.several_values(text))}
    if len(swept) > 1:
        raise ap.ModelError(f"only one parameter may have several values, but {' and '.join(swept)} do")
    with working():
        if swept:
            reading = {name: given[name] for name in o.LOADING}
            result: ap.Sweep | ap.Solution = ap.sweep(
                file, *swept.popitem(), parameters, method=method, tolerance=tolerance, exact=exact, **reading
            )
        else:
            result = ap.solve(o.load(given), method, tolerance, exact)
    deliver(result, as_json, output, plot)


def evaluate(
    file: o.Model,
    policy: Annotated[
        str,
        Option(
            "--policy",
            "-p",
            metavar="NAME|FILE",
            help="A policy of the model, a policy file, uniform or optimal.",
            show_default=False,
        ),
    ],
    measure: Annotated[
        list[str] | None, Option(metavar="EXPR", help="Also give the long-run mean of this, such as 'queue == size'.")
    ] = None,
    set_: o.Set = None,
    reward: o.Reward = None,
    minimize: o.Minimize = False,
    axes: o.Axes = None,
    terminal: o.Terminal = None,
    as_json: o.Json = False,
    output: o.Output = None,
) -> None:
    """Give the gain, bias and long-run frequencies of a policy."""
    check_targets(output, model=file)
    check_targets(output, model=policy)
    with working():
        result = ap.evaluate(o.load(locals()), policy, measure or ())
    deliver(result, as_json, output)


def convert(
    file: o.Model,
    out: Annotated[
        Path, Argument(metavar="OUT", help="A .yaml, .json, .csv, .npz, .mat, .drn or .tra file.", show_default=False)
    ],
    set_: o.Set = None,
    reward: o.Reward = None,
    minimize: o.Minimize = False,
    axes: o.Axes = None,
    terminal: o.Terminal = None,
    as_json: o.Json = False,
) -> None:
    """Write a model in another format, and say what that format cannot hold."""
    protect(file, out)
    with working():
        ap.save(mdp := o.load(locals()), out)
    deliver(Written(out, mdp), as_json)


def draw(
    file: o.Model,
    out: Annotated[Path, Argument(metavar="OUT", help="A .svg, .png, .pdf or .dot file.", show_default=False)],
    set_: o.Set = None,
    reward: o.Reward = None,
    minimize: o.Minimize = False,
    axes: o.Axes = None,
    terminal: o.Terminal = None,
    as_json: o.Json = False,
) -> None:
    """Draw a small model, with its end components shaded and its optimal actions marked."""
    protect(file, out)
    with working():
        ap.draw(mdp := o.load(locals()), out)
    deliver(Written(out, mdp), as_json)


class Written(Result):
    def __init__(self, path: Path, mdp: "ap.MDP") -> None:
        self.path, self.mdp = path, mdp

    def report(self) -> Report:
        return Report(f"Wrote {self.path} ({self.mdp.size_in_words()})")

    def to_dict(self) -> dict[str, object]:
        return {
            "file": str(self.path),
            "states": self.mdp.moves.states,
            "pairs": self.mdp.moves.pairs,
            "transitions": self.mdp.moves.size,
        }


class Catalogue(Result):
    def to_dict(self) -> dict[str, Any]:
        from avgrl_plan.formats.registry import bundled
        from avgrl_plan.incremental.catalogue import RULES

        rules = {
            name: {"task": rule.kind, "commands": rule.modes, "settings": rule.settings} for name, rule in RULES.items()
        }
        files = {
            kind: {name: str(path) for name, path in bundled(folder).items()}
            for kind, folder in (("models", ""), ("studies", "studies"))
        }
        return files | {"algorithms": rules}

    def report(self) -> Report:
        known = self.to_dict()
        rows = [
            [name, rule["task"], " ".join(rule["commands"]), " ".join(rule["settings"])]
            for name, rule in known["algorithms"].items()
        ]
        facts = [(kind, ", ".join(known[kind])) for kind in ("models", "studies")] + [
            ("folder", str(Path(known["models"]["twoloop"]).parent))
        ]
        return Report(
            "Bundled with avgrl-plan", facts, [Table(["algorithm", "task", "commands", "own settings"], rows, 4)]
        )


def catalogue(as_json: o.Json = False) -> None:
    """List the bundled models, the bundled studies and the algorithms."""
    deliver(Catalogue(), as_json)
