"""vantrees audit"""

from pathlib import Path
from typing import Any

import vantrees as vt
from vantrees.commands import leakage_options as shared
from vantrees.commands import options, output
from vantrees.commands.declaring import command, option
from vantrees.commands.kinds import WHOLE


@command("Measure gradient inversion under each mechanism.")
@shared.tau("  [default: half that of a guess]")
@shared.candidates
@option(
    "--hidden",
    WHOLE,
    "The network's hidden units; 0 for a linear model.",
    shared.MEASURING,
    default="16",
)
@shared.measuring
@options.plot("the reconstructions")
@output.forms
def audit(hidden: int, plot: Path | None, as_json: bool, latex: bool, **settings: Any) -> None:
    """Attack a small network's released gradients, and set the outcome beside the bounds.

    \b
    Examples:
      vantrees audit --mechanisms privunit2 --levels 10,1000 --iterations 50 \\
          --trials 8 --plot digits.png
    """

    with output.progress_bar("Attacking") as bar:
        result = vt.audit(hidden, progress=bar, **shared.stated(settings))
    if plot:
        result.plot(plot)
    output.show(result, as_json, latex)
