"""vantrees plan"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vantrees.commands import options, output
from vantrees.commands.study import takes_study

if TYPE_CHECKING:
    from vantrees.rules import Study


@click.command(
    short_help="Say whether a target error is ruled out, and up to which budget or size."
)
@takes_study
@click.option(
    "--rmse",
    type=float,
    required=True,
    metavar="NUMBER",
    help="The target root mean squared error.",
)
@click.option(
    "--vary",
    type=click.Choice(options.QUANTITIES, case_sensitive=False),
    help="Find the multiple of today's values up to which the target is ruled out. "
    "budget stands for whichever kind of guarantee each client has.",
)
@options.at
@options.constants
@click.option(
    "--certificate", type=Path, metavar="PATH", help="Save the proof for the last ruled-out value."
)
@output.json_option
@output.latex_option
def plan(
    study: "Study",
    file: Path | None,
    certificate: Path | None,
    as_json: bool,
    latex: bool,
    **question: Any,
) -> None:
    """Say whether a target error is ruled out for every private federated protocol.

    \b
    Examples:
      vantrees plan examples/heart.toml --rmse 4.5 --vary rho
      vantrees plan examples/heart.toml --rmse 4.5 --vary n --at Budapest
    """
    from vantrees.planning import plans
    from vantrees.reports.plan import of_plan, plan_json

    output.check_forms(as_json, latex)
    output.check_paths(file, certificate)
    with output.progress() as progress:
        result = plans.plan(study, progress=progress, **question)
    if certificate and result.certificate:
        result.certificate.save(certificate)
    if as_json:
        output.print_json(plan_json(result))
    else:
        output.print_report(of_plan(result, notes=latex), latex)
    output.print_notes(result.notes)
    if certificate and not result.certificate:
        output.print_notes([f"Nothing is ruled out, so {certificate} was not written."])
