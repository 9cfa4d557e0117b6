"""vantrees closed-form"""

import math
from typing import Any

import click

from vantrees.commands import output
from vantrees.errors import InputError


@click.command("closed-form", short_help="Print a bound as a formula, with its constants.")
@click.argument("name")
@click.option(
    "--set",
    "settings",
    type=(str, float),
    multiple=True,
    metavar="SYMBOL NUMBER",
    help="Give a symbol its value. Repeat it for others.",
)
@output.json_option
@click.option("--latex", is_flag=True, help="Print the formula as LaTeX.")
def closed_form(name: str, settings: list[tuple[str, float]], as_json: bool, latex: bool) -> None:
    """Print a lower bound on the mean squared error as a formula.

    NAME is trace (Theorem 3.2), balanced-coverage (Corollary 3.6) or rank-one.

    \b
    Example:
      vantrees closed-form balanced-coverage --set d 10 --set r 2
    """
    import sympy

    from vantrees import closed_forms
    from vantrees.rounding import rounded_down

    if as_json and latex:
        raise InputError("--json and --latex are two forms of output; keep one.")
    values: dict[str, Any] = dict(settings)
    if len(values) < len(settings):
        raise InputError("--set gives one symbol two values; keep one.")
    bound = closed_forms.closed_form(name, **values)
    number = None if bound.free_symbols else math.nextafter(float(bound.evalf(30, maxn=1000)), 0)
    if as_json:
        output.print_json({"value": str(bound), "latex": sympy.latex(bound), "lower_bound": number})
    elif latex:
        click.echo(sympy.latex(bound))
    else:
        click.echo(str(bound) + ("" if number is None else f" >= {rounded_down(number)}"))
