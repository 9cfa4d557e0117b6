"""vantrees protection"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import vantrees as vt
from vantrees.base.errors import InputError
from vantrees.commands import leakage_options as shared
from vantrees.commands import options, output
from vantrees.commands.declaring import command, given, option
from vantrees.commands.kinds import NUMBER, WHOLE, Choice


@command("Find the least distortion that a privacy level costs.")
@option("--dim", WHOLE, "The dimension of the released vector.", required=True)
@option("--epsilon", NUMBER, "The privacy budget of one release.")
@option("--rho", NUMBER, "The budget of zero-concentrated DP, in place of --epsilon.")
@option("--distortion", NUMBER, "Find the epsilon that this distortion allows.")
@option(
    "--output", Choice("unbiased", "sphere", "any"), "The class of releases.", default="unbiased"
)
@option(
    "--privacy",
    Choice("ldp", "mbp", "mbp-uniform"),
    "The kind of guarantee: local DP, or Maximum Bayesian Privacy for an unspecified or the "
    "uniform prior.",
    default="ldp",
)
@options.constants
@shared.delta
@options.plot("the mechanisms against the optimum")
@output.forms
def protection(
    delta: float, plot: Path | None, as_json: bool, latex: bool, **question: Any
) -> None:
    """Find the least mean squared distortion of a private release of a unit vector.

    \b
    Examples:
      vantrees protection --dim 100 --epsilon 1 --plot mechanisms.png
      vantrees protection --dim 1e6 --distortion 1e4 --privacy mbp-uniform
    """
    from vantrees.base import checks

    if len(both := given("rho", "privacy")) > 1:
        raise InputError(f"{' and '.join(both)} each name the kind of guarantee; keep one.")
    checks.probability("delta", delta)
    result = vt.protection(**question)
    if plot:
        result.plot(plot, delta)
    output.show(replace(result, _delta=delta), as_json, latex)
