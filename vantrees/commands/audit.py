"""vantrees audit"""

from pathlib import Path
from typing import Any

import click

from vantrees.commands import leakage_options as shared
from vantrees.commands import output


@click.command(short_help="Measure gradient inversion under each mechanism.")
@click.option("--hidden", default=16, show_default=True, help="Hidden units; 0 for a linear model.")
@click.option(
    "--tau", type=float, help="The mean error that the attack aims for.  [default: half a guess's]"
)
@shared.candidates
@shared.simulation
@shared.plot("Draw the reconstructions")
@shared.forms
def audit(hidden: int, plot: Path | None, as_json: bool, latex: bool, **settings: Any) -> None:
    """Attack a small network's released gradients, and set the outcome beside the bounds.

    \b
    Example:
      vantrees audit --mechanisms privunit2 --levels 10,1000 --iterations 50 --plot digits.png
    """
    from vantrees import plots
    from vantrees.leakage.audits import audit
    from vantrees.reports.inversion import audit_json, of_audit

    output.check_forms(as_json, latex)
    if plot:
        plots.check_path(plot)
    with output.progress_bar("Attacking") as bar:
        result = audit(hidden, progress=bar, **shared.given(settings))
    if plot:
        result.plot(plot)
    if as_json:
        output.print_json(audit_json(result))
    else:
        output.print_report(of_audit(result), latex)
