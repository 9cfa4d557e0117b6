"""The options and the output that the symbolic commands share."""

from dataclasses import replace

import vantrees as vt
from vantrees.commands import output
from vantrees.commands.declaring import option, together
from vantrees.commands.kinds import Choice, Kind
from vantrees.commands.options import values

SCORE_SHAPES = Choice("any", "gaussian-noise", "gaussian", "scalar-noise", "gaussian-scalar")

options = together(
    option(
        "--assume",
        Kind("COMPARISON"),
        'Assume "alpha > 1/2", say, or the range "1 <= p <= k".',
        multiple=True,
    ),
    values,
    option("--steps", None, "Show the derivation too."),
    output.forms,
)


def show(result: "vt.Rate | vt.Balance", steps: bool, as_json: bool, latex: bool) -> None:
    output.show(result if steps else replace(result, _steps=()), as_json, latex, steps=steps)
