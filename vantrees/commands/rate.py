"""vantrees rate"""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from vantrees.commands import output, symbolic
from vantrees.errors import InputError


@click.command(short_help="Derive a rate, with its regimes, from Fisher envelopes.")
@click.argument("name", required=False)
@click.option("--op", metavar="FORMULA", help="The operator norm of one observation's information.")
@click.option("--trace", metavar="FORMULA", help="Its trace, in dimension p.")
@click.option("--prior", metavar="FORMULA", help="The trace of the prior's information.")
@click.option("--floor", metavar="FORMULA", help="A lower bound from another argument, to add.")
@click.option(
    "--privacy",
    type=click.Choice(["zcdp", "pure", "approximate", "none"], case_sensitive=False),
    default="zcdp",
    show_default=True,
    help="In rho; in epsilon; in epsilon and delta; or with no privacy.",
)
@click.option("--central", is_flag=True, help="Central DP: one client.")
@click.option("--local", is_flag=True, help="Local DP: one observation per client.")
@click.option("--groups", default=1, metavar="COUNT", help="Groups with their own m, n and rho.")
@click.option(
    "--per-group", multiple=True, metavar="NAME", help="Another symbol that differs by group."
)
@click.option("--mse", metavar="FORMULA", help="Find the sample size for this squared error.")
@click.option("--vary", metavar="NAME", help="The symbol that --mse solves for.  [default: n]")
@click.option("--plot", type=Path, metavar="PATH", help="Save a phase diagram: .png, .pdf or .svg.")
@click.option("--x", metavar="AXIS", help='Its symbol across, or a range: "1 <= n <= 1e6".')
@click.option("--y", metavar="AXIS", help="Its symbol upward, or a range.  [default: rho]")
@click.option("--table", is_flag=True, help="Derive all of the paper's Table 1 instead.")
@symbolic.options
def rate(
    table: bool,
    plot: Path | None,
    x: str | None,
    y: str | None,
    assume: tuple[str, ...],
    values: tuple[str, ...],
    steps: bool,
    as_json: bool,
    latex: bool,
    **model: Any,
) -> None:
    """Derive the order of the error that no private federated protocol can beat.

    Give your own --op, --trace and --prior, or the NAME of a model:

    \b
      gaussian-mean              nonparametric-regression
      missing-features           functional-mean-independent
      linear-regression          functional-mean-common
      target-prediction

    \b
    Examples:
      vantrees rate nonparametric-regression --set "alpha=2, d=1" --steps
      vantrees rate --op 1 --trace p --prior "p^(2 alpha + 2)"
      vantrees rate --table
    """
    output.check_forms(as_json, latex)
    if table:
        _table(as_json, latex)
        return
    if not plot and (x is not None or y is not None):
        raise InputError("--x and --y are the axes of a phase diagram; add --plot PATH.")
    from vantrees import plots, rates

    if plot:
        plots.check_path(plot)
    result = rates.rate(assume=assume + values, **model)
    if plot:
        result.plot(plot, x, y)
    symbolic.show(result, steps, as_json, latex)


def _table(as_json: bool, latex: bool) -> None:
    context = click.get_current_context()
    for key in context.params.keys() - {"table", "as_json", "latex"}:
        if context.get_parameter_source(key) is ParameterSource.COMMANDLINE:
            raise InputError("--table goes with --json or --latex alone; leave out the rest.")
    from vantrees import rates
    from vantrees.reports import rate

    found = rates.rate_table()
    if as_json:
        rows = [{"problem": title} | rate.as_json(each) for title, each in found.items()]
        output.print_json({"rows": rows})
    else:
        output.print_report(rate.of_table(found), latex)
