"""vantrees sweep"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vantrees.commands import options, output
from vantrees.commands.simulate import given, trials_option
from vantrees.commands.study import takes_study
from vantrees.errors import InputError

if TYPE_CHECKING:
    from vantrees.rules import Study


@click.command(short_help="Tabulate or plot the floor over a range of budgets or sizes.")
@takes_study
@click.option(
    "--vary",
    multiple=True,
    required=True,
    metavar="NAME[=VALUES]",
    help=f"One of {', '.join(options.QUANTITIES)}. VALUES is LOW:HIGH[:POINTS], spaced by ratios, "
    "or a list with commas; 2x is twice today's value. Give it twice for a grid.",
)
@options.at
@options.constants
@click.option("--simulate", is_flag=True, help="Also run real protocols at each point.")
@trials_option
@options.seed
@options.device
@click.option("--csv", type=Path, metavar="PATH", help="Save a row for each point.")
@click.option("--plot", type=Path, metavar="PATH", help="Save a figure: .png, .pdf or .svg.")
@click.option(
    "--journal",
    type=Path,
    metavar="PATH",
    help="Keep finished rows here, and resume from them.  "
    "[default: beside the CSV or the plot, until the sweep is done]",
)
@options.jobs
@options.scheduler
@output.json_option
@output.latex_option
def sweep(
    study: "Study",
    file: Path | None,
    vary: tuple[str, ...],
    simulate: bool,
    csv: Path | None,
    plot: Path | None,
    journal: Path | None,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    latex: bool,
    **question: Any,
) -> None:
    """Compute the floor over a range, beside those of a trusted curator and of no privacy.

    \b
    Examples:
      vantrees sweep examples/heart.toml --vary rho --plot floor.pdf
      vantrees sweep examples/heart.toml --vary rho=1e-4:0.1:13 --vary n=1x,2x,4x --csv floor.csv
      vantrees sweep examples/heart.toml --vary rho=0.01,0.1 --simulate --trials 100
    """
    from vantrees import executors, plots
    from vantrees.planning import sweeps
    from vantrees.reports.sweep import of_sweep, sweep_json

    output.check_forms(as_json, latex)
    output.check_paths(file, csv, plot, journal)
    if plot:
        plots.check_path(plot)
    values = {name: text if sign else None for name, sign, text in (v.partition("=") for v in vary)}
    if len(values) < len(vary):
        raise InputError("--vary names one quantity twice; keep one.")
    settings = {key: question.pop(key) for key in ("trials", "seed", "device")}
    if simulate:
        from vantrees.experiments.simulation import results

        question["simulate"] = partial(results.simulate, **settings)
    elif flags := given(*settings):
        raise InputError(f"{flags[0]} is for a simulation. Add --simulate.")
    with (
        output.resumable(journal, beside=csv or plot) as kept,
        executors.chosen(jobs, scheduler) as executor,
    ):
        with output.progress_bar("Sweeping") as bar:
            result = sweeps.sweep(
                study, values, executor=executor, journal=kept, progress=bar, **question
            )
        if csv:
            result.to_csv(csv)
        if plot:
            result.plot(plot)
    if as_json:
        output.print_json(sweep_json(result))
    else:
        output.print_report(of_sweep(result, notes=latex), latex)
    resumed = [f"{result.resumed:,} of {len(result.rows):,} rows were resumed from {kept}."]
    output.print_notes([*resumed * bool(result.resumed), *result.notes])
