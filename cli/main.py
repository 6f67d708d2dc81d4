"""The table of commands, and how each kind of failure ends."""

import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

import avgrl_plan as ap
from avgrl_plan.support.files import guarding_inputs

from . import learners, models
from .groups import with_groups
from .terminal import say


class _PlainHelp:
    """Some versions of typer would show the type of the flag."""

    def get_help_option(self, context: Any) -> Any:
        option = super().get_help_option(context)  # type: ignore[misc]
        option.metavar = " "
        return option


class _Command(_PlainHelp, TyperCommand):
    pass


class _Group(_PlainHelp, TyperGroup):
    pass


app = typer.Typer(
    cls=_Group,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

COMMANDS = {
    "Models": (models, "check draw convert"),
    "Solving and deciding": (models, "solve evaluate simulate frontier whittle"),
    "Planners and learners": (learners, "plan learn compare study"),
    "Logged data": (learners, "replay fit"),
}
for panel, (module, names) in COMMANDS.items():
    for name in names.split():
        app.command(name, cls=_Command, rich_help_panel=panel)(with_groups(getattr(module, name)))
app.command("list", cls=_Command, rich_help_panel="Models")(models.catalogue)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"avgrl-plan {ap.__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", metavar=" ", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Average-reward Markov decision processes. Try: avgrl-plan solve twoloop"""


def run() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        with guarding_inputs():
            app(prog_name="avgrl-plan")
    except ap.Error as error:
        say(error)
        sys.exit(2 if isinstance(error, ap.ModelError) else 1)
    except MemoryError:
        say("there is not enough memory for this model")
        sys.exit(1)
    except OSError as error:
        say(f"{error.filename or 'cannot write the output'}: {error.strerror}")
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush fails again
        sys.exit(2)
