"""vantrees sweep"""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import vantrees as vt
from vantrees.base.errors import InputError
from vantrees.commands import long_runs, options, output
from vantrees.commands.declaring import command, given, option
from vantrees.commands.kinds import Kind
from vantrees.commands.study import takes_study

if TYPE_CHECKING:
    from vantrees.study.rules import Study

QUICK = 2e6  # numbers handled in one trial, of which 1,000 take some 20 seconds


@command("Tabulate or plot the floor over budgets or sizes.")
@takes_study
@option(
    "--vary",
    Kind("NAME[=VALUES]"),
    f"One of {', '.join(options.QUANTITIES)}. VALUES is LOW:HIGH[:POINTS], spaced by ratios, "
    "or a list with commas; 2x is twice today's value. Two make a grid.",
    multiple=True,
    required=True,
)
@options.at
@options.constants
@option(
    "--simulate/--no-simulate",
    None,
    "Also run real protocols at each point.  [default: on for a --plot with [assume], if quick]",
    default=None,
)
@options.alpha
@options.trials
@options.seed
@options.device
@options.csv("point")
@options.plot("the floors")
@long_runs.options("beside the CSV or the plot")
@output.forms
def sweep(
    study: "Study",
    vary: tuple[str, ...],
    simulate: bool | None,
    csv: Path | None,
    plot: Path | None,
    journal: Path | None,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    latex: bool,
    **question: Any,
) -> None:
    """Compute the floor over a range, beside the paper's, a trusted curator's and no privacy's.

    \b
    Examples:
      vantrees init linear-regression > demo.toml
      vantrees sweep demo.toml --vary rho=1e-4:0.1:7 --plot floor.pdf
      vantrees sweep demo.toml --vary rho=0.001,0.01 --vary n=1x,2x --csv grid.csv
      vantrees sweep --model frequencies --categories 4 --n 30 --count 5 \\
          --rho 0.01 --vary rho=1x,10x --simulate --trials 100
    """
    values = {name: text if sign else None for name, sign, text in (v.partition("=") for v in vary)}
    if len(values) < len(vary):
        raise InputError("--vary names one quantity twice; keep one.")
    settings = {key: question.pop(key) for key in ("alpha", "trials", "seed", "device")}
    if simulate or (simulate is None and plot and _has_protocol(study)):
        question["simulate"] = partial(vt.simulate if simulate else _unasked, **settings)
    elif flags := given(*settings):
        raise InputError(f"{flags[0]} is for a simulation. Add --simulate.")
    with long_runs.resumable(journal, beside=csv or plot) as kept:
        with (
            long_runs.executor(jobs, scheduler) as executor,
            output.progress_bar("Sweeping") as bar,
        ):
            result = vt.sweep(
                study, values, executor=executor, journal=kept, progress=bar, **question
            )
        if csv:
            result.to_csv(csv)
        if plot:
            result.plot(plot)
    if result.resumed:
        done = f"{result.resumed:,} of {len(result.rows):,} rows"
        output.print_notes([f"{done} were resumed from {kept}."])
    output.show(result, as_json, latex)


def _unasked(study: "Study", **settings: Any) -> object:
    """`simulate`, for someone who only asked for a plot."""
    try:
        return vt.simulate(study, **settings)
    except InputError as error:
        raise InputError(f"{error} Add --no-simulate to plot the floors alone.") from None


def _has_protocol(study: "Study") -> bool:
    """At assumed coefficients, and one that is quick enough to run unasked."""
    from vantrees.simulation.candidates import candidate
    from vantrees.study.rules import is_assumed

    with suppress(InputError):
        return is_assumed(study) and candidate(study).work < QUICK
    return False
