"""The commands that read a model and answer exactly."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import avgrl_plan as ap
from avgrl_plan.display.report import Report, ReportTable
from avgrl_plan.display.result import RESULT_SUFFIXES, SOLUTION_SUFFIXES, Result
from avgrl_plan.errors import quoted, suggestion

from . import options as o
from .terminal import protect, say, show, working


def check(
    model: o.Model,
    output: o.Output,
    require: Annotated[
        list[str] | None, Option(metavar="CLASS", help="Exit with 1 unless it is in this class.")
    ] = None,
) -> None:
    """Validate a model, and say whether it is recurrent, unichain, communicating and weakly communicating."""
    from avgrl_plan.structure.classes import CLASSES

    required = [name.lower().replace("-", "_").replace(" ", "_") for name in require or ()]
    for name in set(required) - set(CLASSES):
        raise ap.ModelError(f"unknown class {quoted(name)}{suggestion(name, CLASSES)}")
    output.check(model.file)
    with working():
        classes = ap.classify(model.load())
    output.deliver(classes)
    for name in required:
        if not (verdict := getattr(classes, name)):
            negation = "not known to be" if verdict is None else "not"
            say(f"the model is {negation} {name.replace('_', ' ')}")
            raise typer.Exit(1)


def solve(
    model: o.Model,
    output: o.OutputAndPlot,
    view: o.View,
    sweeping: o.Sweeping,
    method: o.Method = "auto",
    tolerance: Annotated[float | None, Option(metavar="X", help="Bounds this close, instead of eight digits.")] = None,
    exact: Annotated[bool, Option("--exact", metavar=" ", help="Answer in fractions.")] = False,
    optimality: Annotated[
        str | None, Option(metavar="gain|bias", help="Bias also breaks ties; it is the default with no tolerance.")
    ] = None,
    subject_to: Annotated[
        list[str] | None, Option(metavar="LIMIT", help="A constraint, such as 'full <= 1%'; repeat it for more.")
    ] = None,
    discount: Annotated[
        list[str] | None, Option(metavar="X", help="Solve the discounted problem; 0.9,0.99 gives a table.")
    ] = None,
) -> None:
    """Find the optimal gain, with bounds, and a policy and its bias.

    With several values for parameters (--set size=10,20,50 or size=10..20), tabulate the gain over their grid.
    """
    swept, reading = model.split()
    discounts = [part.strip() for text in discount or () for part in text.split(",")]
    output.check(model.file, suffixes=RESULT_SUFFIXES if swept or subject_to or discounts else SOLUTION_SUFFIXES)
    viewing, running = view.arguments(output, not swept and len(discounts) < 2), sweeping.arguments(bool(swept))
    if swept and discounts:
        raise ap.ModelError("--discount cannot go with several values of a parameter")
    if len(discounts) == 2 and discounts[0] == "0" and discounts[1].isdecimal():
        raise ap.ModelError(f"--discount: write a decimal point, as in 0.{discounts[1]}")
    solving: dict[str, Any] = {"method": method, "tolerance": tolerance, "exact": exact, "optimality": optimality}
    if discounts:
        solving["discount"] = discounts if len(discounts) > 1 else discounts[0]
    result: Result
    with working():
        if swept:
            result = ap.sweep(model.file, swept, subject_to=subject_to or (), **solving, **running, **reading)
        else:
            question = model.question(subject_to=subject_to or ())
            result = ap.solve(question.model, subject_to=question.filled_in(question.subject_to), **solving)
    output.deliver(result, **viewing)


def evaluate(
    model: o.Model,
    output: o.OutputAndPlot,
    view: o.View,
    sweeping: o.Sweeping,
    policy: Annotated[
        list[str] | None,
        Option(
            "--policy",
            "-p",
            metavar="POLICY",
            help="A name, a file, an action such as 'order(units=8 - stock)', uniform or optimal; repeat it for more.",
        ),
    ] = None,
    measure: Annotated[list[str] | None, Option(metavar="EXPR", help="Give this expression's long-run mean.")] = None,
    exact: Annotated[bool, Option("--exact", metavar=" ", help="Answer in fractions.")] = False,
    gap: Annotated[
        bool | None, Option("--gap/--no-gap", metavar=" ", help="Whether to solve too, and compare with the optimum.")
    ] = None,
) -> None:
    """Give the gain of policies and their gap to the optimum; of one, also its bias and frequencies.

    With several values for parameters (--set level=15..35), tabulate the gain over their grid, and mark the best.
    """
    (swept, reading), policies = model.split(), policy or []
    output.check(model.file, *policies)
    viewing, running = view.arguments(output, not swept and len(policies) < 2), sweeping.arguments(bool(swept))
    asked: dict[str, Any] = {"measures": measure or (), "exact": exact, "gap": gap, "any_reward": bool(measure)}
    result: Result
    with working():
        if swept:
            result = ap.sweep(model.file, swept, policy=policies or [None], **asked, **running, **reading)
        else:
            result = ap.evaluate(
                model.file, policies if len(policies) > 1 else next(iter(policies), None), **asked, **reading
            )
    output.deliver(result, **viewing)


def simulate(
    model: o.Model,
    output: o.OutputAndPlot,
    policy: Annotated[
        str | None, Option("--policy", "-p", metavar="POLICY", help="As for evaluate; by default the optimal one.")
    ] = None,
    steps: Annotated[str, Option(metavar="N", help="Decisions in each run.")] = "100",
    runs: o.RunCount = 1,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same paths.")] = 0,
    start: Annotated[str | None, Option(metavar="STATE", help="Where to start, if not at the model's start.")] = None,
) -> None:
    """Give sample paths of a policy, with a row for each step."""
    output.check(model.file, policy)
    with working():
        question = model.question(any_reward=True, policies=[policy])
        followed = question.policy_on(question.model, 0)
        result = ap.simulate(question.model, followed, o.step_count(steps), runs, seed, start=start)
    output.deliver(result)


def frontier(
    model: o.Model,
    measure: Annotated[str, Argument(metavar="MEASURE", help="A measure's name, or an expression.")],
    output: o.OutputAndPlot,
    method: o.Method = "auto",
    tolerance: Annotated[
        float | None, Option(metavar="X", help="As a share of each range; by default 1e-4 at most.")
    ] = None,
) -> None:
    """Give the best gain for each long-run mean of a measure, and the policies that attain it."""
    output.check(model.file)
    with working():
        result = ap.frontier(model.load(), measure, method=method, tolerance=tolerance)
    output.deliver(result)


def whittle(
    model: o.Model,
    active: Annotated[str, Option(metavar="ACTION", help="The action that is charged for.")],
    output: o.Output,
) -> None:
    """Give each state's Whittle index, or show that the model is not indexable."""
    output.check(model.file)
    with working():
        result = ap.whittle(model.load(), active)
    output.deliver(result)


def convert(
    model: o.Model,
    out: Annotated[
        Path, Argument(metavar="OUT", help="Such as a .yaml, .json, .csv, .xlsx, .npz, .mat, .umb, .drn or .tra file.")
    ],
    as_json: o.Json = False,
) -> None:
    """Write a model in another format, and say what that format cannot hold."""
    _write(ap.save, model, out, as_json)


def draw(
    model: o.Model,
    out: Annotated[Path, Argument(metavar="OUT", help="A .svg, .png, .pdf or .dot file.")],
    as_json: o.Json = False,
) -> None:
    """Draw a small model, with its end components shaded and its optimal actions marked."""
    _write(ap.draw, model, out, as_json)


def _write(writer: Callable[..., Any], model: o.Model, out: Path, as_json: bool) -> None:
    protect(out, model.file)
    with working():
        writer(mdp := model.load(), out)
    show(Written(out, mdp), as_json)


class Written(Result):
    def __init__(self, path: Path, mdp: "ap.MDP") -> None:
        self.path, self.mdp = path, mdp

    def report(self) -> Report:
        return Report(f"Wrote {self.path} ({self.mdp.size_in_words()})")

    def to_dict(self) -> dict[str, object]:
        return {
            "file": str(self.path),
            "states": self.mdp.transitions.states,
            "pairs": self.mdp.transitions.pairs,
            "transitions": self.mdp.transitions.size,
        }


class Catalogue(Result):
    def to_dict(self) -> dict[str, Any]:
        from avgrl_plan.formats.bundled import bundled
        from avgrl_plan.incremental.catalogue import RULES
        from avgrl_plan.incremental.simulators.catalogue import SIMULATORS

        rules = {
            name: {
                "task": rule.kind,
                "commands": rule.modes,
                "features": rule.takes_features,
                "settings": list(dict.fromkeys([*rule.settings, "epsilon"])) if rule.explores else rule.settings,
            }
            for name, rule in RULES.items()
        }
        files = {
            kind: {name: str(path) for name, path in bundled(folder).items()}
            for kind, folder in (("models", ""), ("studies", "studies"))
        }
        return files | {"simulators": list(SIMULATORS), "algorithms": rules}

    def report(self) -> Report:
        known = self.to_dict()
        rows = [
            [
                name,
                rule["task"],
                " ".join(rule["commands"]),
                "yes" if rule["features"] else "",
                " ".join(rule["settings"]),
            ]
            for name, rule in known["algorithms"].items()
        ]
        facts = [(kind, ", ".join(known[kind])) for kind in ("models", "simulators", "studies")] + [
            ("folder", str(Path(known["models"]["twoloop"]).parent))
        ]
        header = ["algorithm", "task", "commands", "features", "own settings"]
        return Report("Bundled with avgrl-plan", facts, [ReportTable(header, rows, text_columns=len(header))])


def catalogue(as_json: o.Json = False) -> None:
    """List the bundled models, the bundled studies and the algorithms."""
    show(Catalogue(), as_json)
