"""The options and the output that the symbolic commands share."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from vantrees.commands import output

if TYPE_CHECKING:
    from vantrees.rates.results import Derived

set_option = click.option(
    "--set",
    "values",
    multiple=True,
    metavar="NAME=VALUE",
    help='A number or a formula for a symbol, such as "m=20, n=d^2". May be repeated.',
)
_OPTIONS = [
    click.option(
        "--assume",
        multiple=True,
        metavar="COMPARISON",
        help='Such as "alpha > 1/2" or the range "1 <= p <= k". May be repeated.',
    ),
    set_option,
    click.option("--steps", is_flag=True, help="Show the derivation too."),
    output.json_option,
    output.latex_option,
]


def options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def show(result: "Derived", steps: bool, as_json: bool, latex: bool) -> None:
    from vantrees.reports import rate

    if as_json:
        output.print_json(rate.as_json(result, steps))
    else:
        output.print_report(rate.report(result, steps, notes=latex), latex)
    output.print_notes(map(str, result.notes))
