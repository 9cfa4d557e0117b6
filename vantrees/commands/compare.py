"""vantrees compare"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vantrees.commands import federated, options, output
from vantrees.commands.data import takes_data
from vantrees.commands.lists import NAMES

if TYPE_CHECKING:
    from vantrees.experiments.datasets import Dataset


@click.command(short_help="Compare private training methods, equally tuned.")
@takes_data
@click.option(
    "--methods",
    "--method",
    multiple=True,
    callback=NAMES,
    metavar=NAMES.metavar,
    help=f"Any of {federated.METHODS}, with commas. gd always runs.  [default: all]",
)
@federated.takes_conditions
@click.option(
    "--trials", default=32, show_default=True, metavar="N", help="Settings tried for each method."
)
@click.option(
    "--tune-at",
    type=int,
    metavar="ROUND",
    help="Judge the trials after this round.  [default: the last]",
)
@click.option(
    "--seeds", default=5, show_default=True, metavar="N", help="Fresh runs of each best setting."
)
@click.option(
    "--journal",
    type=Path,
    metavar="PATH",
    help="Keep finished runs here, and resume from them.  "
    "[default: beside the plot or in this folder, until the comparison is done]",
)
@options.jobs
@options.scheduler
def compare(
    data: "Dataset",
    plot: Path | None,
    journal: Path | None,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    latex: bool,
    **question: Any,
) -> None:
    """Tune each method on a validation split, then compare them on fresh seeds.

    The noise is seeded, so this is a simulation. Tuning is not charged to the privacy budget.

    \b
    Examples:
      vantrees compare --methods ema,sofim --epsilon 10 --rounds 20 --plot curves.pdf
      vantrees compare --data digits --epsilon 5 --dirichlet 0.5 --jobs 2 --journal runs.journal
    """
    federated.check_outputs(plot, as_json, latex)
    from vantrees import executors
    from vantrees.experiments import training
    from vantrees.reports.comparison import comparison_json, of_comparison

    with (
        output.resumable(journal, beside=plot or _here(data, question)) as kept,
        executors.chosen(jobs, scheduler) as executor,
    ):
        with output.progress_bar("Comparing") as bar:
            result = training.compare(
                data, executor=executor, journal=kept, progress=bar, **question
            )
        if plot:
            result.plot(plot)
    if as_json:
        output.print_json(comparison_json(result))
    else:
        output.print_report(of_comparison(result, notes=latex), latex)
    resumed = [f"{result.resumed:,} runs were resumed from {kept}."]
    output.print_notes([*resumed * bool(result.resumed), *result.notes])


def _here(data: "Dataset", question: dict[str, Any]) -> Path | None:
    """A name in this folder for this comparison alone, so that others can run beside it."""
    from vantrees.executors import fingerprint

    name = f"vantrees-compare-{fingerprint(data, sorted(question.items()))[:8]}"
    return Path(name) if os.access(".", os.W_OK) else None
