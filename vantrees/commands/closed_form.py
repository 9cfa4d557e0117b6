"""vantrees closed-form"""

import click

from vantrees.commands import options, output, symbolic
from vantrees.commands.declaring import command, option


@command("Print a bound as a formula, with its constants.")
@click.argument("name")
@options.values
@options.constants
@option(
    "--score-shape",
    symbolic.SCORE_SHAPES,
    "What is known of a record's score beyond its information, for a higher sharp bound.",
    default="any",
)
@output.forms
def closed_form(
    name: str, values: tuple[str, ...], constants: str, score_shape: str, as_json: bool, latex: bool
) -> None:
    """Print a lower bound on the mean squared error as a formula.

    NAME is trace (Theorem 3.2), balanced-coverage (Corollary 3.6) or rank-one. The sharp
    formulas are this project's own, and are not peer reviewed.

    \b
    Examples:
      vantrees closed-form balanced-coverage --set "d=10, r=2"
      vantrees closed-form trace --set "I_op=1, I_tr=d, J_tr=pi^2 d"
      vantrees closed-form trace --constants published
    """
    from vantrees.base.rounding import rounded_down
    from vantrees.symbolic import closed_forms, formula

    found = formula.limited(closed_forms.written, name, values, constants, score_shape)
    if as_json:
        output.print_json(found)
    elif latex or found.lower_bound is None:
        click.echo(found.latex if latex else found.text)
    else:
        click.echo(f"{found.text} >= {rounded_down(found.lower_bound)}")
