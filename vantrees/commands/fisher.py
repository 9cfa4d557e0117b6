"""vantrees fisher"""

from typing import Any

import click

from vantrees.commands import output
from vantrees.errors import InputError


class _FormulaFirst(click.Command):
    """A log-density usually starts with a minus sign, and is no option for that."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        signed = [word[:1] == "-" and word[:2] != "--" and word != "-h" for word in args]
        # A space hides the sign from click; `fisher` takes it off again.
        return super().parse_args(ctx, [" " * s + w for s, w in zip(signed, args, strict=True)])


@click.command(cls=_FormulaFirst, short_help="Derive the Fisher information from a log-density.")
@click.argument("log_density")
@click.option(
    "--parameters",
    metavar="NAMES",
    help="The unknowns, separated by commas.  [default: theta, or else every symbol]",
)
@click.option(
    "--variable", metavar="NAME", default="x", show_default=True, help="The observation's name."
)
@click.option(
    "--support",
    metavar="SET",
    default="real",
    show_default=True,
    help="Where the observation lies: real, positive, counts, [0, 1], 0..n or {-1, 1}.",
)
@click.option("--at", metavar="VALUES", multiple=True, help='Values, such as "mu = 0, sigma = 2".')
@click.option(
    "--time-limit",
    type=float,
    metavar="SECONDS",
    default=10.0,
    show_default=True,
    help="How long to look for a closed form. After that, integrate numerically.",
)
@output.json_option
@click.option("--latex", is_flag=True, help="Print the information as LaTeX.")
def fisher(
    log_density: str, at: tuple[str, ...], as_json: bool, latex: bool, **options: Any
) -> None:
    """Derive the score and the Fisher information of one observation from its LOG_DENSITY.

    \b
    Examples:
      vantrees fisher "-|x - theta|/b - log(2 b)"
      vantrees fisher "x log(lambda) - lambda - log(x!)" --support counts --at "lambda = 4"
    """
    from vantrees import reports
    from vantrees.likelihoods import information
    from vantrees.reports.fisher import fisher_json, of_fisher

    if as_json and latex:
        raise InputError("--json and --latex are two forms of output; keep one.")
    result = information.fisher(log_density.lstrip(), at=", ".join(at) or None, **options)
    if as_json:
        output.print_json(fisher_json(result))
    else:
        click.echo(rf"\[ {result.latex()} \]" if latex else reports.as_text(of_fisher(result)))
