"""vantrees sites"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vantrees.commands import options, output
from vantrees.commands.study import takes_study

if TYPE_CHECKING:
    from vantrees.rules import Study


@click.command(short_help="Show how the floor moves if a site leaves, recruits or loosens.")
@takes_study
@click.option(
    "--times",
    default=2.0,
    show_default=True,
    metavar="NUMBER",
    help="The factor by which a site recruits or loosens.",
)
@options.at
@click.option(
    "--solve",
    type=int,
    metavar="N",
    help="Solve afresh for the N sites that supply most. All get their marginal values.  "
    "[default: all of up to 30, and otherwise 5]",
)
@options.constants
@click.option("--csv", type=Path, metavar="PATH", help="Save a row for each site.")
@output.json_option
@output.latex_option
def sites(
    study: "Study", file: Path | None, csv: Path | None, as_json: bool, latex: bool, **question: Any
) -> None:
    """Show how the floor moves if each site leaves, recruits more, or loosens its budget.

    \b
    Example:
      vantrees sites examples/heart.toml --csv sites.csv
    """
    from vantrees.planning import site_values
    from vantrees.reports.sites import of_sites, sites_json

    output.check_forms(as_json, latex)
    output.check_paths(file, csv)
    with output.progress() as progress:
        result = site_values.sites(study, progress=progress, **question)
    if csv:
        result.to_csv(csv)
    if as_json:
        output.print_json(sites_json(result))
    else:
        output.print_report(of_sites(result, notes=latex), latex)
    output.print_notes(result.bound.notes)
