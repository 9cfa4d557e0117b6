"""vantrees compare"""

import os
from pathlib import Path
from typing import Any

import vantrees as vt
from vantrees.commands import federated, long_runs, options, output
from vantrees.commands.data import takes_data
from vantrees.commands.declaring import command, option
from vantrees.commands.kinds import NAMES, WHOLE


@command("Benchmark training methods, equally tuned.")
@takes_data
@option("--methods", NAMES, f"Any of {federated.METHODS}. gd always runs.  [default: all]")
@federated.conditions
@options.seed
@option("--candidates", WHOLE, "How many settings to draw and try, for each method.", default="32")
@option("--tune-at", WHOLE, "Judge the candidates after round N.  [default: the last]")
@option("--seeds", WHOLE, "How many fresh runs each best setting gets.", default="5")
@long_runs.options("beside the plot or in this folder")
@output.forms
def compare(
    data: "vt.Dataset",
    plot: Path | None,
    journal: Path | None,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    latex: bool,
    **question: Any,
) -> None:
    """Tune each method on a validation split, then compare them on fresh seeds.

    This is a benchmark, and its output is not private: tuning is not charged, and the methods
    share seeded noise.

    \b
    Examples:
      vantrees compare --methods ema,sofim --epsilon 10 --rounds 20 \\
          --candidates 8 --seeds 3 --plot curves.pdf
    """
    with long_runs.resumable(journal, beside=plot or _here(data, question)) as kept:
        with (
            long_runs.executor(jobs, scheduler) as executor,
            output.progress_bar("Comparing") as bar,
        ):
            result = vt.compare(data, executor=executor, journal=kept, progress=bar, **question)
        if plot:
            result.plot(plot)
    if result.resumed:
        output.print_notes([f"{result.resumed:,} runs were resumed from {kept}."])
    output.show(result, as_json, latex)


def _here(data: "vt.Dataset", question: dict[str, Any]) -> Path | None:
    """A name in this folder for this comparison alone, so that others can run beside it."""
    from vantrees.base.journals import fingerprint

    name = f"vantrees-compare-{fingerprint(data, sorted(question.items()))[:8]}"
    return Path(name) if os.access(".", os.W_OK) else None
