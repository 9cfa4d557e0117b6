"""Where the many tasks of sweep and compare run, and how they resume."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from vantrees.base.errors import InputError
from vantrees.commands import interrupts, output
from vantrees.commands.declaring import Decorator, option, together
from vantrees.commands.kinds import PATH, WHOLE, Kind

if TYPE_CHECKING:
    from concurrent.futures import Executor


def options(usual_journal: str) -> Decorator:
    return together(
        option(
            "--journal",
            PATH,
            "Keep finished work here, and resume from it.  "
            f"[default: {usual_journal}, until all is done]",
        ),
        option("--jobs", WHOLE, "Run on N local processes.  [default: 1]"),
        option("--scheduler", Kind("ADDRESS"), "Run on the Dask cluster at this address."),
    )


@contextmanager
def executor(jobs: int | None, scheduler: str | None) -> Iterator["Executor | None"]:
    """The one that --jobs or --scheduler asks for. None stands for this process."""
    from vantrees.base import checks, limits, pools

    if jobs is not None and scheduler is not None:
        raise InputError("--jobs and --scheduler are two places to run; keep one.")
    place: AbstractContextManager[Executor | None] = nullcontext()
    if scheduler is not None:
        place = pools.cluster(checks.label("--scheduler", scheduler))
    elif jobs is not None and checks.whole("--jobs", jobs, most=limits.JOBS) > 1:
        place = pools.processes(jobs)
    with place as chosen:
        interrupts.block()
        yield chosen


@contextmanager
def resumable(journal: Path | None, beside: Path | None) -> Iterator[Path | None]:
    """The `journal`; or else one `beside` an output, which is removed if the block succeeds."""
    path = journal or (beside and beside.with_name(f"{beside.name}.journal"))
    try:
        yield path
    except KeyboardInterrupt:
        if not path:
            output.print_notes(["Nothing was kept. Give --journal to be able to resume."])
        elif path.exists():
            output.print_notes(
                [f"Finished rows are kept in {path}. Run the same command to resume."]
            )
        raise
    if path and not journal:
        path.unlink(missing_ok=True)
