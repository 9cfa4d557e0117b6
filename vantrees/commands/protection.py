"""vantrees protection"""

from pathlib import Path
from typing import Any

import click

from vantrees.commands import leakage_options as shared
from vantrees.commands import options, output


@click.command(short_help="The least distortion that a privacy level costs.")
@click.option("--dim", type=float, required=True, help="The dimension of the released vector.")
@click.option("--epsilon", type=float, help="The privacy level.")
@click.option("--rho", type=float, help="Or a zCDP budget.")
@click.option("--distortion", type=float, help="Or a distortion, to find the level that it allows.")
@click.option(
    "--output",
    type=click.Choice(["unbiased", "sphere", "any"], case_sensitive=False),
    default="unbiased",
    show_default=True,
    help="The class of releases.",
)
@click.option(
    "--privacy",
    type=click.Choice(["ldp", "mbp", "mbp-uniform"], case_sensitive=False),
    default="ldp",
    show_default=True,
    help="Local DP, or Maximum Bayesian Privacy for an unspecified or the uniform prior.",
)
@options.constants
@shared.delta
@shared.plot("Draw the mechanisms against the optimum")
@shared.forms
def protection(
    delta: float, plot: Path | None, as_json: bool, latex: bool, **question: Any
) -> None:
    """The least mean squared distortion of a private release of a unit vector.

    \b
    Examples:
      vantrees protection --dim 100 --epsilon 1 --plot mechanisms.png
      vantrees protection --dim 1e6 --distortion 1e4 --privacy mbp-uniform
    """
    from vantrees import checks
    from vantrees.leakage.protection import protection
    from vantrees.reports.protection import of_protection, protection_json

    output.check_forms(as_json, latex)
    checks.probability("delta", delta)
    result = protection(**question)
    if plot:
        result.plot(plot, delta)
    if as_json:
        output.print_json(protection_json(result, delta))
    else:
        output.print_report(of_protection(result, delta), latex)
