"""vantrees plan"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import vantrees as vt
from vantrees.commands import options, output, saving
from vantrees.commands.declaring import command, option
from vantrees.commands.kinds import NUMBER, Choice
from vantrees.commands.study import takes_study

if TYPE_CHECKING:
    from vantrees.study.rules import Study


@command("Find the budgets or sizes that rule a target error out.")
@takes_study
@option("--rmse", NUMBER, "The target root mean squared error or standard error.", required=True)
@option(
    "--vary",
    Choice(*options.QUANTITIES),
    "Find the multiple of today's values up to which the target is ruled out. "
    "budget stands for whichever kind of guarantee each client has.",
)
@options.at
@options.constants
@saving.certificate("the last ruled-out value")
@output.forms
def plan(
    study: "Study",
    certificate: Path | None,
    embed_rows: bool,
    as_json: bool,
    latex: bool,
    **question: Any,
) -> None:
    """Say whether a target error is ruled out for every private federated protocol.

    \b
    Examples:
      vantrees init linear-regression > demo.toml
      vantrees plan demo.toml --rmse 0.6 --vary rho
      vantrees plan demo.toml --rmse 0.6 --vary n --at north
    """
    saving.check_embedding(certificate, "--certificate")
    with output.progress() as progress:
        result = vt.plan(study, progress=progress, **question)
    if certificate and result.certificate:
        result.certificate.save(certificate, embed_rows=embed_rows)
    output.show(result, as_json, latex)
    output.print_notes(saving.notes(certificate, study, embed_rows and bool(result.certificate)))
    if certificate and not result.certificate:
        output.print_notes([f"Nothing is ruled out, so {certificate} was not written."])
