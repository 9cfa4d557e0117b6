"""vantrees fisher"""

from typing import Any

import click

import vantrees as vt
from vantrees.commands import options, output, study_flags
from vantrees.commands.declaring import Command, command, option
from vantrees.commands.kinds import SECONDS


class _FormulaFirst(Command):
    """A log-density usually starts with a minus sign, and is no option for that."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        signed = [word[:1] == "-" and word[:2] != "--" and word != "-h" for word in args]
        # A space hides the sign from click; `fisher` takes it off again.
        return super().parse_args(ctx, [" " * s + w for s, w in zip(signed, args, strict=True)])


@command("Derive the Fisher information from a log-density.", cls=_FormulaFirst)
@click.argument("log_density")
@study_flags.option("parameters", "The parameters' names.  [default: theta, or else every symbol]")
@study_flags.option("variable")
@study_flags.option("support")
@study_flags.option("censored")
@study_flags.option("population")
@options.values
@option(
    "--time-limit",
    SECONDS,
    "Stop looking for a closed form after this long, and integrate numerically.",
    default="10",
)
@output.forms
def fisher(
    log_density: str, values: tuple[str, ...], as_json: bool, latex: bool, **settings: Any
) -> None:
    """Derive the score and the Fisher information of one observation from its LOG_DENSITY.

    \b
    Examples:
      vantrees fisher "-|x - theta|/b - log(2 b)"
      vantrees fisher "x log(lambda) - lambda - log(x!)" --support counts \\
          --set "lambda = 4"
      vantrees fisher "log(r) - r x" --support positive --censored "x > T"
      vantrees fisher "x log Phi(b z) + (1 - x) log Phi(-b z)" --support binary \\
          --population "z = {mean = 0, sd = 1}"
    """
    stated = {key: value for key, value in settings.items() if value is not None}
    result = vt.fisher(log_density.lstrip(), values=", ".join(values) or None, **stated)
    if latex:  # the equation alone, not the report
        click.echo(rf"\[ {result.latex()} \]")
    else:
        output.show(result, as_json, latex)
