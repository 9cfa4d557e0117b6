"""vantrees simulate"""

from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import vantrees as vt
from vantrees.base.errors import InputError
from vantrees.commands import options, output, saving
from vantrees.commands.declaring import Function, command, given, option
from vantrees.commands.kinds import NAMES, NUMBERS, PATH
from vantrees.commands.study import takes_study
from vantrees.commands.study_flags import FLAGS
from vantrees.protocols import PROTOCOLS, whole

if TYPE_CHECKING:
    from vantrees.study.rules import Study

RUN_OPTIONS = ("protocols", "rounds", "methods", "truth", "alpha", "trials", "seed", "device")


def _takes_study_or_scenario(function: Function) -> Function:
    """As `takes_study`. A saved scenario is passed on as its path, without loading the solver."""
    with_study = takes_study(function)

    @wraps(with_study)
    def with_either(file: Path | None, **settings: Any) -> None:
        from vantrees.simulation import saved

        if not (file and saved.is_saved(file)):
            if find_spec("flint") is None:
                raise InputError(
                    "a problem needs python-flint, which is not installed. Run this with --save "
                    "where it is, and simulate the saved file here."
                )
            with_study(file=file, **settings)
            return
        if flags := given(*FLAGS, "save"):
            raise InputError(f"{flags[0]} cannot go with a saved scenario. Give the problem file.")
        own = {key: value for key, value in settings.items() if key not in FLAGS}
        function(study=file, **own | ({} if given("constants") else {"constants": None}))

    return with_either


@command("Set the risk of real private protocols beside the floor.")
@_takes_study_or_scenario
@options.constants
@option(
    "--protocols",
    NAMES,
    f"Any of {', '.join(dict(PROTOCOLS))}. With [assume], {whole.NAME}.  "
    "[default: those of the model]",
)
@option(
    "--rounds",
    NUMBERS,
    "Share the budget among each of these numbers of rounds.  "
    "[default: each protocol's own choice]",
)
@option(
    "--methods",
    NAMES,
    f"Server rules for gradient descent: any of {options.SERVER_RULES}.  [default: gd]",
)
@option(
    "--truth",
    PATH,
    "With [assume], draw the records from this study instead: a copy of FILE with another effect, "
    "event rate or population.",
)
@options.alpha
@options.trials
@options.seed
@options.device
@option(
    "--save",
    PATH,
    "Run nothing, and write the scenario with its bound as JSON. That is a FILE which needs "
    "no solver, unless it refers to a site table.",
)
@saving.embed_rows
@output.forms
def simulate(
    study: "Study | Path",
    truth: Path | None,
    save: Path | None,
    embed_rows: bool,
    as_json: bool,
    latex: bool,
    **settings: Any,
) -> None:
    """Measure the mean squared error of real protocols, over the prior that the bound uses.

    With [assume], measure the bias, coverage and power too.

    \b
    Examples:
      vantrees simulate --model frequencies --categories 8 --n 1 --count 500 \\
          --epsilon 1
      vantrees init linear-regression > demo.toml
      vantrees simulate demo.toml --rounds 2,4 --methods gd,sofim --trials 20
      vantrees simulate demo.toml --save scenario.json
    """
    saving.check_embedding(save, "--save")
    if save and not isinstance(study, Path):
        _save(study, save, settings["constants"], embed_rows, as_json)
        return
    with output.progress_bar("Simulating") as bar:
        drawn = vt.load(truth) if truth else None
        result = vt.simulate(study, truth=drawn, progress=bar, **settings)
    output.show(result, as_json, latex)


def _save(study: "Study", path: Path, constants: str, embed_rows: bool, as_json: bool) -> None:
    from vantrees.base.rounding import rounded_down

    if flags := given(*RUN_OPTIONS, "latex"):
        raise InputError(f"--save runs nothing. Give {flags[0]} when you simulate the saved file.")
    bound = vt.save_scenario(study, path, constants=constants, embed_rows=embed_rows)
    if as_json:
        output.print_json({"saved": str(path), "lower_bound": bound})
    else:
        click.echo(f"Saved {path}, with the floor {rounded_down(bound)} on the mean squared error.")
    output.print_notes(saving.notes(path, study, embed_rows))
