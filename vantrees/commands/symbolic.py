"""The options and the output that rate and balance share."""

from functools import partial
from typing import TYPE_CHECKING

from vantrees.commands import output
from vantrees.commands.declaring import option, together
from vantrees.commands.kinds import Kind
from vantrees.commands.options import values

if TYPE_CHECKING:
    from vantrees.symbolic.rates.results import Derived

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


def show(result: "Derived", steps: bool, as_json: bool, latex: bool) -> None:
    from vantrees.symbolic.rates import report as rate

    to_json, to_report = partial(rate.as_json, steps=steps), partial(rate.report, steps=steps)
    output.show_old(result, to_json, to_report, as_json, latex, map(str, result.notes))
