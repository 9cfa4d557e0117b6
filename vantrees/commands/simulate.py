"""vantrees simulate"""

from collections.abc import Callable
from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from vantrees.commands import options, output
from vantrees.commands.lists import NAMES, NUMBERS
from vantrees.commands.study import FLAGS, takes_study
from vantrees.errors import InputError

if TYPE_CHECKING:
    from vantrees.rules import Study

trials_option = click.option(
    "--trials", default=1000, show_default=True, help="How many times to draw parameters and data."
)
RUN_OPTIONS = ("protocols", "rounds", "method", "trials", "seed", "device")


def given(*names: str) -> list[str]:
    """The flags, among the options of these names, that the user gave."""
    context = click.get_current_context()
    return [
        option.opts[0]
        for option in context.command.params
        if option.name in names
        and context.get_parameter_source(str(option.name)) != ParameterSource.DEFAULT
    ]


def _takes_study_or_scenario(command: Callable[..., None]) -> Callable[..., None]:
    """As `takes_study`. A saved scenario is passed on as its path, without loading the solver."""
    with_study = takes_study(command)

    @wraps(with_study)
    def with_either(file: Path | None, **settings: Any) -> None:
        from vantrees.experiments.simulation import saved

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
        command(study=file, file=file, **own | ({} if given("constants") else {"constants": None}))

    return with_either


@click.command(short_help="Run real private protocols, and set their risk beside the floor.")
@_takes_study_or_scenario
@options.constants
@click.option(
    "--protocol",
    "protocols",
    multiple=True,
    callback=NAMES,
    metavar="NAMES",
    help="clipped-mean, projection, geometry-aware, gradient-descent, subset-selection or "
    "noisy-histogram.  [default: those of the model]",
)
@click.option(
    "--rounds",
    multiple=True,
    callback=NUMBERS,
    metavar="NUMBERS",
    help="Share the same budget among this many rounds.  [default: each protocol's own choice]",
)
@click.option(
    "--method",
    multiple=True,
    callback=NAMES,
    metavar="NAMES",
    help="Server rules for gradient descent: gd, ema, sofim, sofim-momentum, sofim-lagged, adam "
    "or yogi.  [default: gd]",
)
@trials_option
@options.seed
@options.device
@click.option(
    "--save",
    type=Path,
    metavar="PATH",
    help="Run nothing, and write the scenario with its bound as JSON. That is a FILE which needs "
    "no solver.",
)
@output.json_option
@output.latex_option
def simulate(
    study: "Study | Path",
    file: Path | None,
    save: Path | None,
    as_json: bool,
    latex: bool,
    **settings: Any,
) -> None:
    """Measure the mean squared error of real protocols, over the prior that the bound uses.

    \b
    Examples:
      vantrees simulate --model frequencies --categories 8 --n 1 --count 500 --epsilon 1
      vantrees simulate examples/sites.toml --rounds 2,8 --method gd,sofim --trials 200
      vantrees simulate examples/sites.toml --save scenario.json
    """
    from vantrees.experiments.simulation import results
    from vantrees.reports.simulation import of_simulation, simulation_json

    output.check_forms(as_json, latex)
    output.check_paths(file, save)
    if save and not isinstance(study, Path):
        _save(study, save, settings["constants"], as_json)
        return
    with output.progress_bar("Simulating") as bar:
        result = results.simulate(study, progress=bar, **settings)
    if as_json:
        output.print_json(simulation_json(result))
    else:
        output.print_report(of_simulation(result, notes=latex), latex)
    output.print_notes(result.notes)


def _save(study: "Study", path: Path, constants: str, as_json: bool) -> None:
    from vantrees.experiments.simulation.results import save_scenario
    from vantrees.rounding import rounded_down

    if flags := given(*RUN_OPTIONS, "latex"):
        raise InputError(f"--save runs nothing. Give {flags[0]} when you simulate the saved file.")
    bound = save_scenario(study, path, constants=constants)
    if as_json:
        output.print_json({"saved": str(path), "lower_bound": bound})
    else:
        click.echo(f"Saved {path}, with the floor {rounded_down(bound)} on the mean squared error.")
    if any(getattr(client, "rows", None) for client in study.clients):
        output.print_notes([f"{path} holds the table's covariates, and is not private."])
