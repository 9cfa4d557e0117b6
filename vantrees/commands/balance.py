"""vantrees balance"""

import click

from vantrees.commands import output, symbolic


@click.command(short_help="Minimise a sum of powers, up to constants.")
@click.argument("formula")
@click.option(
    "--over",
    multiple=True,
    default=["p"],
    show_default=True,
    metavar="NAME",
    help="A resolution to minimise over, from 1 upward by default. May be repeated.",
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
    """Find the order of the minimum of FORMULA: any min, max and sum of powers.

    \b
    Examples:
      vantrees balance "p^(2 alpha) + rho m n^2/p" --over p
      vantrees balance "h^(2 s) + 1/(n h)" --over h --assume "0 < h <= 1" --steps
    """
    output.check_forms(as_json, latex)
    from vantrees import rates

    symbolic.show(rates.balance(formula, over, assume=assume + values), steps, as_json, latex)
