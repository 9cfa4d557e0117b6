"""vantrees bound"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import vantrees as vt
from vantrees.base.errors import InputError
from vantrees.commands import options, output, saving
from vantrees.commands.declaring import command, option
from vantrees.commands.kinds import NUMBER, SECONDS, Choice
from vantrees.commands.study import takes_study

if TYPE_CHECKING:
    from vantrees.study.rules import Study


@command("Prove a lower bound on the error of every protocol.")
@takes_study
@options.constants
@option(
    "--solver",
    Choice("auto", "newton", "scs", "clarabel"),
    "auto takes a closed form where there is one, and newton otherwise. A table's rows are "
    "searched after any of them.",
    default="auto",
)
@option("--scalar", None, "Give the trace bound (Theorem 3.2) instead, with the chosen constants.")
@option("--tol", NUMBER, "The relative gap to solve to.", default="1e-6")
@option("--time-limit", SECONDS, "Stop solving after this long. The bound is still valid.")
@saving.certificate("the bound")
@option(
    "--comparisons/--no-comparisons",
    None,
    "Also solve with the other constants, a trusted curator, no privacy and no data, and for each "
    "coefficient of a small sum.  [default: on, except with --json]",
    default=None,
)
@option("--each", None, "Also solve for each coefficient as the only target.")
@options.plot("what each client passes on")
@output.forms
def bound(
    study: "Study",
    certificate: Path | None,
    embed_rows: bool,
    comparisons: bool | None,
    each: bool,
    plot: Path | None,
    as_json: bool,
    latex: bool,
    **settings: Any,
) -> None:
    """Prove a lower bound on the mean squared error of every private federated protocol.

    \b
    Examples:
      vantrees init > demo.toml
      vantrees bound demo.toml --certificate proof.json
      vantrees bound demo.toml --each --plot budgets.png
      vantrees bound --model gaussian-mean --dim 10 --sigma 1 --box 1 \\
          --n 100 --count 10 --rho 0.01
    """
    from vantrees.bounds.figure import obstacle
    from vantrees.display.json import json_of
    from vantrees.display.shown import report_of

    saving.check_embedding(certificate, "--certificate")
    if plot and settings["scalar"]:
        raise InputError("--plot draws the matrix bound's allocation. Leave out --scalar.")
    with output.progress() as progress:
        singly = vt.lower_bound_each(study, progress=progress, **settings) if each else None
        result = vt.lower_bound(study, progress=progress, **settings)
        notes = [*result.notes, *(singly._notes if singly else [])]
        if certificate:
            result.certificate.save(certificate, embed_rows=embed_rows)
            notes += saving.notes(certificate, study, embed_rows)
        if plot and (reason := obstacle(result)):
            notes.append(f"{reason.capitalize()}, so {plot} was not drawn.")
        elif plot:
            result.plot(plot)
        result = replace(result, notes=tuple(dict.fromkeys(notes)))
        if as_json:
            content = json_of(result) | ({"each": json_of(singly)} if singly else {})
            content |= {"comparisons": json_of(result.comparisons)} if comparisons else {}
        else:
            report = report_of(result, comparisons=comparisons is not False, each=not each)
            first = report_of(singly).sections[:1] if singly else []
    if as_json:
        output.print_tables(content)
        output.print_notes(result.notes)
    else:
        output.print_report(report._replace(sections=[*first, *report.sections]), latex)
