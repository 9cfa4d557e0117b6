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


@command("Find the budgets or sizes that cannot work, and ones that do.")
@takes_study
@option("--rmse", NUMBER, "The target root mean squared error or standard error.")
@option("--power", NUMBER, "With [assume], the target power to detect the assumed effect, as 0.8.")
@options.alpha
@option(
    "--vary",
    Choice(*options.QUANTITIES),
    "Find the multiple of today's values up to which the target is ruled out. "
    "budget stands for whichever kind of guarantee each client has.",
)
@options.at
@options.constants
@option(
    "--simulate/--no-simulate",
    None,
    "Also find where a real protocol reaches the target.  "
    "[default: on with [assume], and for a small gaussian-mean]",
    default=None,
)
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
    """Say whether a target is ruled out for every private protocol, and whether one reaches it.

    \b
    Examples:
      vantrees init linear-regression > demo.toml
      vantrees plan demo.toml --rmse 0.6 --vary rho
      vantrees plan demo.toml --rmse 0.6 --vary n --at north
      vantrees init logistic-regression > demo.toml
      vantrees plan demo.toml --power 0.8 --vary n
    """
    saving.check_embedding(certificate, "--certificate")
    with output.progress() as progress:
        result = vt.plan(study, progress=progress, **question)
        result.sufficient  # noqa: B018, it is simulated on first use, while progress is shown
    if certificate and result.certificate:
        result.certificate.save(certificate, embed_rows=embed_rows)
    output.show(result, as_json, latex)
    output.print_notes(saving.notes(certificate, study, embed_rows and bool(result.certificate)))
    if certificate and not result.certificate:
        output.print_notes([f"Nothing is ruled out, so {certificate} was not written."])
