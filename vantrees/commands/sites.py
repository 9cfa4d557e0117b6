"""vantrees sites"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import vantrees as vt
from vantrees.commands import options, output
from vantrees.commands.declaring import command, option
from vantrees.commands.kinds import NUMBER, WHOLE
from vantrees.commands.study import takes_study

if TYPE_CHECKING:
    from vantrees.study.rules import Study


@command("Show what each site's data and budget are worth.")
@takes_study
@option("--times", NUMBER, "The factor by which a site recruits or loosens.", default="2")
@options.at
@option(
    "--solve",
    WHOLE,
    "Solve afresh for the N sites that supply most. All get their marginal values.  "
    "[default: all of up to 30, and otherwise 5]",
)
@options.constants
@options.csv("site")
@output.forms
def sites(study: "Study", csv: Path | None, as_json: bool, latex: bool, **question: Any) -> None:
    """Show how the floor moves if each site leaves, recruits more, or loosens its budget.

    \b
    Examples:
      vantrees init linear-regression > demo.toml
      vantrees sites demo.toml --csv site-values.csv
    """
    with output.progress() as progress:
        result = vt.sites(study, progress=progress, **question)
    if csv:
        result.to_csv(csv)
    output.show(result, as_json, latex)
