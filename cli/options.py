"""The arguments and options that several commands share."""

import re
import runpy
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import avgrl_plan as ap

_READING, _OUTPUT, _METHOD = "Reading the model", "Output", "Method settings"

Model = Annotated[
    str, Argument(metavar="FILE", help="A model file, or a bundled model such as twoloop.", show_default=False)
]
LogFile = Annotated[
    Path, Argument(metavar="LOG", help="A CSV of state, action, reward, next_state.", show_default=False)
]
Set = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Override a parameter.", rich_help_panel=_READING)
]
Reward = Annotated[
    str | None, Option(metavar="NAME", help="Which of a file's rewards to use.", rich_help_panel=_READING)
]
Minimize = Annotated[
    bool,
    Option(
        "--minimize",
        "--minimise",
        help="The numbers are costs (where the format does not say).",
        rich_help_panel=_READING,
    ),
]
Axes = Annotated[
    str | None, Option(metavar="ass|ssa|sas", help="The order of action and state axes in P.", rich_help_panel=_READING)
]
Terminal = Annotated[
    str | None, Option(metavar="restart|absorb", help="What follows an episode of gym:NAME.", rich_help_panel=_READING)
]

Json = Annotated[bool, Option("--json", help="Print one JSON document instead of the report.", rich_help_panel=_OUTPUT)]
Output = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="Write all results as .json or .csv.", rich_help_panel=_OUTPUT),
]
Plot = Annotated[
    Path | None, Option(metavar="FILE", help="Draw a figure as .png, .svg or .pdf.", rich_help_panel=_OUTPUT)
]

Algorithm = Annotated[
    str, Option("--algorithm", "-a", metavar="NAME", help="One of those that 'avgrl-plan list' shows.")
]
Steps = Annotated[str, Option(metavar="N", help="Updates in each run, such as 80000 or 2e6.")]
RunCount = Annotated[int, Option(metavar="N", help="Independent runs.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same results.")]
Workers = Annotated[int | None, Option(metavar="N", help="Threads to use; all cores by default.")]
Force = Annotated[bool, Option("--force", help="Run even where a method's assumptions do not hold.")]
Policy = Annotated[str | None, Option(metavar="NAME|FILE", help="The policy that prediction methods evaluate.")]
Behaviour = Annotated[
    str | None, Option("--behaviour", "--behavior", metavar="NAME|FILE", help="The policy that they follow meanwhile.")
]
Plugin = Annotated[
    list[Path] | None, Option(metavar="FILE.py", help="Run this Python file first, to register its rules.")
]


def _setting(text: str, *names: str) -> Any:
    return Option(*names, help=text, metavar="X", rich_help_panel=_METHOD)


Alpha = Annotated[float | None, _setting("Step size: constant, unless a schedule is given.")]
Schedule = Annotated[str | None, _setting("constant, exponential, time, visits or annealed.")]
Decay = Annotated[float | None, _setting("Multiply the step size by this at each step.")]
Halving = Annotated[float | None, _setting("Updates of an entry by which the step size has halved.")]
Eta = Annotated[float | None, _setting("The gain's step size, as a multiple of alpha.")]
Epsilon = Annotated[float | None, _setting("The chance of a random action.")]
Beta = Annotated[float | None, _setting("The step size of centering.")]
Kappa = Annotated[float | None, _setting("The step size of the offset or the actor, as a multiple.")]
Lambda = Annotated[float | None, _setting("The decay of eligibility traces.", "--lambda")]
Reference = Annotated[str | None, _setting("For rvi-q: mean, max, STATE or STATE/ACTION.")]
Settings = Annotated[
    list[str] | None, Option("--setting", metavar="NAME=VALUE", help="Any other setting.", rich_help_panel=_METHOD)
]

LOADING = ("reward", "minimize", "axes", "terminal")
SETTINGS = (
    "alpha",
    "schedule",
    "decay",
    "halving",
    "eta",
    "epsilon",
    "beta",
    "kappa",
    "lam",
    "reference",
    "policy",
    "behaviour",
)


def assignments(texts: list[str] | None, option: str = "--set") -> dict[str, str]:
    found = {}
    for text in texts or ():
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value) or name in found:
            raise ap.ModelError(f"{option} takes NAME=VALUE, once for each name, not {text!r}")
        found[name] = value
    return found


def several_values(text: str) -> list[str] | None:
    """The values in `1,2,5` or `10..20`; None for a single value."""
    if ends := re.fullmatch(r"(-?\d{1,15})\.\.(-?\d{1,15})", text):
        if not 0 < len(values := range(int(ends[1]), int(ends[2]) + 1)) <= 10_000:
            raise ap.ModelError(f"the range {text} must hold 1 to 10,000 values")
        return list(map(str, values))
    return [part.strip() for part in text.split(",")] if "," in text and not re.search(r"[(\[]", text) else None


def load(given: dict[str, Any]) -> "ap.MDP":
    """The model that a command's arguments name."""
    return ap.load(given["file"], assignments(given["set_"]), **{name: given[name] for name in LOADING})


def number(text: str, option: str) -> Any:
    from avgrl_plan.formats.numerals import parse_number

    try:
        return parse_number(text.replace("_", ""))
    except ap.ModelError as error:
        raise ap.ModelError(f"{option}: {error}") from None


def method_settings(given: dict[str, Any]) -> dict[str, Any]:
    run_plugins(given["plugin"])
    others = {name.replace("-", "_"): text for name, text in assignments(given["setting"], "--setting").items()}
    typed = {name: number(text, name) if re.match(r"[-+.\d]", text) else text for name, text in others.items()}
    if clash := typed.keys() & (given.keys() | {"mdp", "model", "log"}):
        raise ap.ModelError(f"give {min(clash)} by its own option, not by --setting")
    return {name: given[name] for name in SETTINGS if given.get(name) is not None} | typed


def run_plugins(paths: list[Path] | None) -> None:
    for path in paths or ():
        if path.suffix != ".py" or not path.is_file():
            raise ap.ModelError(f"{path}: a plugin is an existing .py file")
        runpy.run_path(str(path), run_name="avgrl_plan_plugin")
