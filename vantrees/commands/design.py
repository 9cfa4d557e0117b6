"""vantrees design"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vantrees.commands import leakage_options as shared
from vantrees.commands import output
from vantrees.commands.lists import NUMBERS
from vantrees.errors import InputError

if TYPE_CHECKING:
    from vantrees.leakage.audits import Audit


@click.command(short_help="The least distortion that makes an attack costly enough.")
@click.option("--cost", type=float, required=True, help="The iterations that an attack must need.")
@click.option("--tau", type=float, help="The mean error that the attack aims for.")
@shared.candidates
@shared.listed("--sizes", NUMBERS, "Numbers of parameters, to bound the cost from the constants.")
@shared.constants
@shared.listed("--hidden", NUMBERS, "Or numbers of hidden units, to measure it.  [default: 16]")
@shared.simulation
@shared.plot("Draw the frontier")
@shared.forms
def design(
    cost: Any,
    sizes: Any,
    hidden: Any,
    plot: Path | None,
    as_json: bool,
    latex: bool,
    **settings: Any,
) -> None:
    """Search mechanisms, levels and model sizes for the least distortion at a given attack cost.

    \b
    Examples:
      vantrees design --cost 30 --hidden 0,8 --mechanisms privunit2 --iterations 40 --trials 8
      vantrees design --cost 99 --tau 1 --c-a 1 --c-b 2 --c-0 3 --c-2 4 --exponent 0.5 --sizes 1e4
    """
    from vantrees import checks, plots
    from vantrees.leakage import designs
    from vantrees.leakage.attacks import AttackConstants
    from vantrees.reports.design import design_json, of_design

    output.check_forms(as_json, latex)
    if plot:
        plots.check_path(plot)
    constants = {key: settings.pop(key) for key in shared.CONSTANTS}
    if sizes is None and not shared.given(constants):
        cost = checks.whole("cost", cost)
        result = designs.design(cost, _audits(cost, hidden, shared.given(settings)))
    else:
        simulated = {key: settings.pop(key) for key in ("data", "trials", "iterations")}
        if unused := shared.given(simulated | {"hidden": hidden}):
            raise InputError(f"--{next(iter(unused))} is for an audit, not for given constants.")
        del settings["seed"], settings["device"]
        known = AttackConstants(**constants)
        result = designs.design(cost, constants=known, sizes=sizes, **settings)
    if plot:
        result.plot(plot)
    if as_json:
        output.print_json(design_json(result))
    else:
        output.print_report(of_design(result), latex)


def _audits(cost: int, hidden: Any, settings: dict[str, Any]) -> list["Audit"]:
    from vantrees import checks
    from vantrees.leakage.audits import HIDDEN, ITERATIONS, audit

    given = checks.array("hidden", HIDDEN if hidden is None else hidden).ravel().tolist()
    widths = [checks.whole("hidden", width, 0) for width in dict.fromkeys(given)]
    iterations = settings.setdefault("iterations", max(ITERATIONS, cost))
    checks.whole(f"--iterations, to show a cost of {cost:,},", iterations, cost - 1)
    audits = []
    for width in widths:
        with output.progress_bar(f"Attacking {width} hidden units") as bar:
            audits.append(audit(width, progress=bar, **settings))
    return audits
