"""vantrees balance"""

import click

import vantrees as vt
from vantrees.commands import symbolic
from vantrees.commands.declaring import command, option
from vantrees.commands.kinds import NAME


@command("Minimise a formula, up to constants.")
@click.argument("formula")
@option(
    "--over",
    NAME,
    "A resolution to minimise over, from 1 upward unless --assume says otherwise.",
    multiple=True,
    default=["p"],
)
@symbolic.options
def balance(
    formula: str,
    over: tuple[str, ...],
    assume: tuple[str, ...],
    values: tuple[str, ...],
    steps: bool,
    as_json: bool,
    latex: bool,
) -> None:
    """Find the order of the minimum of FORMULA.

    It is any min, max, sum and product of powers, logarithms and exponentials.

    \b
    Examples:
      vantrees balance "p^(2 alpha) + rho m n^2/p" --over p
      vantrees balance "p^(-2 alpha) + p log(p)/n"
      vantrees balance "h^(2 s) + 1/(n h)" --over h --assume "0 < h <= 1" --steps
    """
    symbolic.show(vt.balance(formula, over, assume=assume + values), steps, as_json, latex)
