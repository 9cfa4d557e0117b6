"""vantrees rate"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

import vantrees as vt
from vantrees.base.errors import InputError
from vantrees.commands import options, output, symbolic
from vantrees.commands.declaring import command, option
from vantrees.commands.kinds import FORMULA, NAME, WHOLE, Choice, Kind


@command("Derive a rate and its regimes.")
@click.argument("name", required=False)
@option("--op", FORMULA, "The operator norm of one observation's information.")
@option("--trace", FORMULA, "The trace of one observation's information, in dimension p.")
@option("--prior", FORMULA, "The trace of the prior's information.")
@option("--l1", FORMULA, "(E|score|)^2, added up over the parameters.")
@option("--scale", FORMULA, "The loss over the parameters' squared error, at least.")
@option("--floor", FORMULA, "A lower bound from another argument, to add.")
@option("--over", NAME, "Another resolution, such as a bandwidth.", multiple=True)
@option(
    "--privacy",
    Choice("zcdp", "pure", "approximate", "none"),
    "The guarantee: in rho, in epsilon, in epsilon and delta, or none.  "
    "[default: zcdp, or none with --bits]",
)
@option("--any-delta", None, "Keep the terms in delta, in place of a condition on it.")
@option("--bits", FORMULA, "All that a client may send, such as b.")
@option("--score-shape", symbolic.SCORE_SHAPES, "What is known of a record's score, for --bits.")
@option("--central-dp", None, "Central DP: one client.")
@option("--local-dp", None, "Local DP: one observation per client.")
@option("--groups", WHOLE, "Groups of clients, with their own m, n and rho.", default="1")
@option("--unlike", None, "Each client has its own n and rho: give a sum over them.")
@option("--per-group", NAME, "A symbol that also differs by group or client.", multiple=True)
@option("--mse", FORMULA, "Find the sample size for this mean squared error.")
@option("--vary", NAME, "The symbol that --mse solves for.  [default: n]")
@options.plot("a phase diagram")
@option("--x", Kind("AXIS"), 'The diagram\'s symbol across, or a range: "1 <= n <= 1e6".')
@option("--y", Kind("AXIS"), "The diagram's symbol upward, or a range.  [default: rho]")
@option("--table", None, "Derive all of the paper's Table 1 instead.")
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
      gaussian-mean        nonparametric-regression      pointwise-regression
      missing-features     analytic-regression           density
      linear-regression    functional-mean-independent   deconvolution
      target-prediction    functional-mean-common        supersmooth-deconvolution
      heavy-tailed-mean

    \b
    Examples:
      vantrees rate nonparametric-regression --set "alpha=2, d=1" --steps
      vantrees rate --op 1 --trace p --prior "p^(2 alpha + 2)"
      vantrees rate gaussian-mean --bits b --privacy zcdp --unlike
    """
    if table:
        _table(as_json, latex)
        return
    if not plot and (x is not None or y is not None):
        raise InputError("--x and --y are the axes of a phase diagram; add --plot PATH.")
    result = vt.rate(assume=assume + values, **model)
    if plot:
        result.plot(plot, x, y)
    symbolic.show(result, steps, as_json, latex)


def _table(as_json: bool, latex: bool) -> None:
    context = click.get_current_context()
    for key in context.params.keys() - {"table", "as_json", "latex"}:
        if context.get_parameter_source(key) is ParameterSource.COMMANDLINE:
            raise InputError("--table goes with --json or --latex alone; leave out the rest.")
    from vantrees.display.json import json_of
    from vantrees.symbolic.rates.report import of_table

    found = vt.rate_table()
    if as_json:
        rows = [{"problem": title} | json_of(replace(x, _steps=())) for title, x in found.items()]
        output.print_json({"rows": rows})
    else:
        output.print_report(of_table(found), latex)
