"""vantrees run"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vantrees.base.errors import InputError
from vantrees.commands import output
from vantrees.commands.declaring import command, option
from vantrees.commands.kinds import CELLS, NAME, NUMBER, PATH, WHOLE, Kind
from vantrees.commands.study import takes_study

if TYPE_CHECKING:
    from vantrees.study.rules import Study

FIXED = "The site's own, fixed at the ledger's first use"


@click.group(short_help="Run a planned study between real sites, by files.")
def run() -> None:
    """Run the protocol that `plan` simulated, by passing small files through a folder or by e-mail.

    The coordinator starts. In each round every site answers, and the coordinator collects.

    \b
    Examples:
      vantrees init logistic-regression > demo.toml
      vantrees run start demo.toml --dir demo
      vantrees run collect demo
    """


@command("Write the first requests. For the coordinator.")
@takes_study
@option("--dir folder", Kind("FOLDER"), "Where the run's files go.", required=True)
@output.forms
def start(study: "Study", folder: str, as_json: bool, latex: bool) -> None:
    """Start a run of a study with [assume], and write a request for each site."""
    from vantrees.exchange import coordinator

    output.show(coordinator.start(study, Path(folder)), as_json, latex)


@command("Answer a request from your own table. For each site.")
@click.argument("exchange", type=Path)
@option("--site", NAME, "This site's name in the study.", required=True)
@option("--data", PATH, "The site's own table, in any format that is read.", required=True)
@option(
    "--ledger", PATH, "The record of what was spent.  [default: ledger-SITE.json, beside the table]"
)
@option("--dry-run", None, "Show what is asked and what it costs. Spend nothing.")
@option("--rho", NUMBER, "The budget for all studies, in zero-concentrated DP.", FIXED)
@option("--epsilon", NUMBER, "The budget in pure DP.", FIXED)
@option("--delta", NUMBER, "With --epsilon, the budget in approximate DP.", FIXED)
@option("--mu", NUMBER, "The budget in Gaussian DP.", FIXED)
@option("--n", WHOLE, "The size to declare.  [default: the planned one]", FIXED)
@option("--subject", NAME, "The column that names people, if one may have several rows.", FIXED)
@option("--sheet", NAME, "The workbook's sheet.", FIXED)
@option("--missing-codes", CELLS, "Cells that mean missing: 999,-99 or age=999.", FIXED)
@output.forms
def answer(
    exchange: Path,
    site: str,
    data: Path,
    ledger: Path | None,
    dry_run: bool,
    n: int | None,
    as_json: bool,
    latex: bool,
    **own: Any,
) -> None:
    """Answer the latest request in the folder EXCHANGE, or the request in that file.

    Only noisy sums leave the site, and the ledger refuses what would pass its budget. This needs
    the extra `site`.
    """
    from vantrees.base import checks
    from vantrees.exchange import site as guard
    from vantrees.exchange.rows import Reading

    levels = {key: own.pop(key) for key in ("rho", "mu", "epsilon", "delta")}
    budget = {
        key: checks.scale(key, x)
        for key, x in levels.items()
        if x is not None and (x or key != "delta")
    }
    if list(budget) not in ([], ["rho"], ["mu"], ["epsilon"], ["epsilon", "delta"]):
        raise InputError("give one budget: --rho, --mu, or --epsilon with or without --delta.")
    if "delta" in budget:
        checks.probability("delta", budget["delta"])
    size = None if n is None else checks.whole("n", n)
    stated = guard.Stated(budget or None, size, Reading(**{k: x or None for k, x in own.items()}))
    output.show(guard.answer(exchange, site, data, ledger, stated, dry_run), as_json, latex)


@command("Read the answers, and write the next requests or the result.")
@click.argument("exchange", type=Path)
@option(
    "--without", Kind("SITE", list, is_list=True), "Go on without this site, for good. Repeatable."
)
@output.forms
def collect(exchange: Path, without: list[str] | None, as_json: bool, latex: bool) -> None:
    """Collect the answers in the folder EXCHANGE. Once all are in, go on to the next round."""
    from vantrees.exchange import coordinator

    output.show(coordinator.collect(exchange, without or ()), as_json, latex)


run.commands = {"start": start, "answer": answer, "collect": collect}
