"""The arguments and options that several commands share."""

import re
import runpy
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import avgrl_plan as ap
from avgrl_plan.display.result import RESULT_SUFFIXES, Result, result_suffix

from .terminal import protect, show, working

if TYPE_CHECKING:
    from avgrl_plan.analysis.question import Question

Algorithm = Annotated[
    str | None,
    Option("--algorithm", "-a", metavar="NAME", help="One that 'avgrl-plan list' shows; by default its first."),
]
Method = Annotated[str, Option("--method", "-m", metavar="NAME", help="Such as auto, vi, rvi, pi or lp.")]
Steps = Annotated[
    str | None,
    Option(metavar="N", help="Updates in each run, such as 2e6; by default more for larger models."),
]
Search = Annotated[
    str | None, Option(metavar="NAME", help="Where a planner updates next: uniform, sweep, on-policy or prioritised.")
]
RunCount = Annotated[int, Option(metavar="N", help="Independent runs.")]
PolicyCurve = Annotated[
    bool, Option("--policy-curve", metavar=" ", help="Also plot the exact gain of the policy as it is learned.")
]
Workers = Annotated[int | None, Option(metavar="N", help="Threads to use; all cores by default.")]
Plugins = Annotated[
    list[Path] | None, Option(metavar="FILE.py", help="Run this first, to register rules or simulators.")
]


def _in(panel: str, metavar: str | None, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar or " ", help=text, rich_help_panel=panel)


_SCHEDULES = "constant, exponential, time, visits, annealed or tapered."
_READING, _OUTPUT, _METHOD, _FEATURES = "Reading the model", "Output", "Method settings", "Features"
Json = Annotated[bool, _in(_OUTPUT, None, "Print one JSON document instead of the report.", "--json")]
Terminal = Annotated[str | None, _in(_READING, "restart|absorb", "What follows the end of an episode.")]
ColumnNames = Annotated[
    list[str] | None,
    _in(_READING, "ROLE=NAME", "Name a column, sheet or array, as in state=from or unused=time.", "--column"),
]


@dataclass
class Model:
    file: Annotated[str, Argument(metavar="FILE", help="A model file, or a bundled model such as twoloop.")]
    parameters: Annotated[list[str] | None, _in(_READING, "NAME=VALUE", "Override a parameter.", "--set")] = None
    reward: Annotated[str | None, _in(_READING, "NAME", "The measure or expression to optimise.")] = None
    minimize: Annotated[bool, _in(_READING, None, "Read the numbers as costs.", "--minimize", "--minimise")] = False
    axes: Annotated[str | None, _in(_READING, "ass|ssa|sas", "The order of P's action and state axes.")] = None
    terminal: Terminal = None
    columns: ColumnNames = None
    rates: Annotated[bool, _in(_READING, None, "The numbers are rates, in continuous time.", "--rates")] = False
    rescale: Annotated[bool, _in(_READING, None, "Accept rows that were rounded.", "--rescale")] = False
    transpose: Annotated[bool, _in(_READING, None, "A column is what follows a state.", "--transpose")] = False
    from_one: Annotated[bool, _in(_READING, None, "Indices count from 1.", "--from-one")] = False
    options: Annotated[str | None, _in(_READING, "all|only|A,B", "Decide among the file's options.")] = None
    unconstrained: Annotated[bool, _in(_READING, None, "Leave out the file's constraints.", "--unconstrained")] = False

    def arguments(self) -> dict[str, Any]:
        """Those of `load`, apart from the file."""
        options = {name: value for name, value in asdict(self).items() if name not in ("file", "options")}
        return options | {"parameters": assignments(self.parameters, "--set"), "columns": column_names(self.columns)}

    def load(self, any_reward: bool = False) -> "ap.MDP":
        return self.question(any_reward).model

    def question(
        self, any_reward: bool = False, policies: Sequence[Any] = (), subject_to: Sequence[str] = ()
    ) -> "Question":
        from avgrl_plan.analysis.question import Question

        reading: dict[str, Any] = self.arguments() | {"options": self.options, "any_reward": any_reward}
        parameters = reading.pop("parameters")
        return Question(self.file, reading, policies, subject_to, parameters=parameters)

    def split(self) -> tuple[dict[str, list[str]], dict[str, Any]]:
        """The parameters that have several values; and the other arguments of `sweep` and `evaluate`."""
        reading: dict[str, Any] = self.arguments() | {"options": self.options}
        swept = {name: values for name, text in reading["parameters"].items() if (values := several_values(text))}
        reading["parameters"] = {name: text for name, text in reading["parameters"].items() if name not in swept}
        return swept, reading

    def load_or_simulate(self) -> Any:
        from avgrl_plan.experiments.simulation import load_or_simulate

        if self.reward is not None and self.parameters:  # some of which only the reward may use
            return self.load()
        mdp: Any = load_or_simulate(self.file, **self.arguments())
        return mdp if self.options is None else ap.option_model(mdp, self.options)


@dataclass
class Log:
    file: Annotated[Path, Argument(metavar="LOG", help="A CSV of state, action, reward, next_state.")]
    terminal: Terminal = None
    start: Annotated[str | None, _in(_READING, "STATE", "Where episodes restart, if not in the next row.")] = None
    columns: ColumnNames = None

    def read(self) -> "ap.Log":
        return ap.read_log(self.file, columns=column_names(self.columns), terminal=self.terminal, start=self.start)


@dataclass
class Output:
    as_json: Json = False
    output: Annotated[Path | None, _in(_OUTPUT, "FILE", "Write everything as .json or .csv.", "--output", "-o")] = None

    def check(self, *inputs: str | Path | None, suffixes: Sequence[str] = RESULT_SUFFIXES) -> None:
        """Refuse now what would fail, or destroy an input, only after the work."""
        if self.output is not None:
            result_suffix(self.output, suffixes)
            protect(self.output, *inputs)

    def deliver(self, result: Result) -> None:
        """The answer is printed even if it cannot be written, and written even if it cannot be printed."""
        try:
            if self.output is not None:
                with working():
                    result.save(self.output)
        except ap.Error:
            show(result, self.as_json)
            raise
        show(result, self.as_json)


@dataclass
class OutputAndPlot(Output):
    plot: Annotated[Path | None, _in(_OUTPUT, "FILE", "Draw a figure as .png, .svg or .pdf.")] = None

    def check(self, *inputs: str | Path | None, suffixes: Sequence[str] = RESULT_SUFFIXES) -> None:
        super().check(*inputs, suffixes=suffixes)
        if self.plot is not None:
            from avgrl_plan.display.figures.canvas import check_suffix

            check_suffix(self.plot)
            protect(self.plot, *inputs)

    def deliver(self, result: Any, **view: Any) -> None:
        try:
            super().deliver(result)
        except BrokenPipeError:  # as when `head` has read enough
            self._draw(result, view)
            raise
        self._draw(result, view)

    def _draw(self, result: Any, view: dict[str, Any]) -> None:
        if self.plot is not None:
            with working():
                result.plot(self.plot, **view)


@dataclass
class View:
    along: Annotated[str | None, _in(_OUTPUT, "X,Y", "The variables on the axes of a policy's plot.")] = None
    at: Annotated[list[str] | None, _in(_OUTPUT, "NAME=VALUES", "Where to slice another, as in x3=0,5.")] = None
    whole: Annotated[bool, _in(_OUTPUT, None, "Plot the states that are seldom visited too.", "--whole")] = False

    def arguments(self, output: OutputAndPlot, is_map: bool) -> dict[str, Any]:
        at = {name: several_values(text) or text for name, text in assignments(self.at, "--at").items()}
        given = {name: value for name, value in (asdict(self) | {"at": at}).items() if value}
        if given and (output.plot is None or not is_map):
            raise ap.ModelError(f"--{next(iter(given))} goes with the --plot of a single policy")
        return given


@dataclass
class Sweeping:
    workers: Annotated[int | None, Option(metavar="N", help="Threads for a sweep; all cores by default.")] = None
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Sweep on this trusted Dask scheduler.")] = None

    def arguments(self, is_sweep: bool) -> dict[str, Any]:
        if self.scheduler and not is_sweep:
            raise ap.ModelError("--scheduler goes with a sweep, such as --set size=10..20")
        return asdict(self)


@dataclass
class Running:
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same results.")] = 0
    policy: Annotated[str | None, Option(metavar="NAME|FILE", help="What prediction methods evaluate.")] = None
    behaviour: Annotated[
        str | None,
        Option("--behaviour", "--behavior", metavar="NAME|FILE", help="The actions to take."),
    ] = None
    force: Annotated[
        bool, Option("--force", metavar=" ", help="Run even where a method's assumptions do not hold.")
    ] = False
    plugin: Plugins = None

    @property
    def inputs(self) -> list[Any]:
        return [self.policy, self.behaviour, *(self.plugin or ())]

    def arguments(self) -> dict[str, Any]:
        run_plugins(self.plugin)
        return {name: value for name, value in asdict(self).items() if name != "plugin"}


@dataclass
class Features:
    features: Annotated[list[str] | None, _in(_FEATURES, "EXPRESSIONS", "Such as '1, queue, queue ** 2'.")] = None
    tiles: Annotated[str | None, _in(_FEATURES, "N", "Tiles along each variable, or each of --features.")] = None
    tilings: Annotated[int | None, _in(_FEATURES, "N", "Grids of such tiles, each shifted a little.")] = None
    low: Annotated[str | None, _in(_FEATURES, "X,Y", "Where the tiles begin, if not at the least value.")] = None
    high: Annotated[str | None, _in(_FEATURES, "X,Y", "Where they end.")] = None

    def given(self) -> Any:
        tiling = {name: numbers(getattr(self, name), f"--{name}") for name in ("tiles", "low", "high")}
        tiling = {name: value for name, value in (tiling | {"tilings": self.tilings}).items() if value is not None}
        return ap.Tiles(**tiling, over=self.features or None) if tiling else self.features or None


@dataclass
class Simulating:
    reward_range: Annotated[str | None, _in(_METHOD, "X,Y", "A simulator's least and greatest reward.")] = None
    terminal_reward: Annotated[float | None, _in(_METHOD, "X", "Paid when an environment's episode ends.")] = None

    def arguments(self) -> dict[str, Any]:
        return {"reward_range": numbers(self.reward_range, "--reward-range"), "terminal_reward": self.terminal_reward}


@dataclass
class Settings:
    alpha: Annotated[float | None, _in(_METHOD, "X", "Step size: constant, unless a schedule is given.")] = None
    schedule: Annotated[str | None, _in(_METHOD, "NAME", _SCHEDULES)] = None
    decay: Annotated[float | None, _in(_METHOD, "X", "Multiply the step size by this at each step.")] = None
    halving: Annotated[float | None, _in(_METHOD, "N", "Updates of an entry by which the step has halved.")] = None
    eta: Annotated[float | None, _in(_METHOD, "X", "The gain's step size, as a multiple of alpha.")] = None
    epsilon: Annotated[float | None, _in(_METHOD, "X", "The chance of a random action.")] = None
    epsilon_decay: Annotated[float | None, _in(_METHOD, "X", "Multiply epsilon by this at each step.")] = None
    epsilon_halving: Annotated[float | None, _in(_METHOD, "N", "Visits to a state by which it has halved.")] = None
    least_epsilon: Annotated[float | None, _in(_METHOD, "X", "Where either of those stops.")] = None
    initial_values: Annotated[float | None, _in(_METHOD, "X", "Where every value starts.")] = None
    initial_gain: Annotated[float | None, _in(_METHOD, "X", "Where the gain's estimate starts.")] = None
    gamma: Annotated[float | None, _in(_METHOD, "X", "The discount, for a method that has one.")] = None
    beta: Annotated[float | None, _in(_METHOD, "X", "The step size of centering.")] = None
    kappa: Annotated[float | None, _in(_METHOD, "X", "The offset's or the actor's step, as a multiple.")] = None
    lam: Annotated[float | None, _in(_METHOD, "X", "The decay of eligibility traces.", "--lambda")] = None
    reference: Annotated[str | None, _in(_METHOD, "NAME", "STATE, STATE/ACTION or, if allowed, mean or max.")] = None
    setting: Annotated[list[str] | None, _in(_METHOD, "NAME=VALUE", "Any other setting.")] = None

    def arguments(self, algorithm: str | None) -> dict[str, Any]:
        """The rule and its settings."""
        from avgrl_plan.incremental.catalogue import DEFAULT_RULE, find_rule

        named = {name: value for name, value in asdict(self).items() if name != "setting"}
        others = {name.replace("-", "_"): text for name, text in assignments(self.setting, "--setting").items()}
        rule = find_rule(DEFAULT_RULE if algorithm is None else algorithm)
        for name in sorted(others.keys() - {*rule.settings, *rule.engine_settings, *named}):
            raise ap.ModelError(
                f"{rule.name} has no setting {name!r}; its own are {', '.join(rule.settings) or 'none'}"
            )
        values = {name: number(text, name) if re.match(r"[-+.\d]", text) else text for name, text in others.items()}
        return named | values | {"algorithm": rule}


def assignments(texts: list[str] | None, option: str) -> dict[str, str]:
    found = {}
    for text in texts or ():
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value) or name in found:
            raise ap.ModelError(f"{option} takes NAME=VALUE, once for each name, not {text!r}")
        found[name] = value
    return found


def column_names(texts: list[str] | None) -> dict[str, str]:
    """`unused` may be given again and again."""
    unused = [text.partition("=")[2] for text in texts or () if text.lower().startswith("unused=")]
    others = assignments([text for text in texts or () if not text.lower().startswith("unused=")], "--column")
    return others | ({"unused": ",".join(unused)} if unused else {})


def several_values(text: str) -> list[str] | None:
    """The values in `1,2,5` or `10..20`; None for a single value."""
    from avgrl_plan.parsing.arguments import whole_range

    if values := whole_range(text):
        return values
    return [part.strip() for part in text.split(",")] if "," in text and not re.search(r"[(\[]", text) else None


def number(text: str, option: str) -> Any:
    from avgrl_plan.parsing.numerals import parse_number

    try:
        return parse_number(text.replace("_", ""))
    except ap.ModelError as error:
        raise ap.ModelError(f"{option}: {error}") from None


def numbers(text: str | None, option: str) -> Any:
    return None if text is None else [number(part.strip(), option) for part in text.split(",")]


def step_count(text: str | None) -> Any:
    return None if text is None else number(text, "--steps")


def run_plugins(paths: list[Path] | None) -> None:
    for path in paths or ():
        if path.suffix != ".py" or not path.is_file():
            raise ap.ModelError(f"{path}: a plugin is an existing .py file")
        runpy.run_path(str(path), run_name="avgrl_plan_plugin")
