"""All that a page says of a study, before it is put into words."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from vantrees.base.errors import InputError
from vantrees.bounds.readings import Reading
from vantrees.bounds.results import Bound
from vantrees.planning import dials
from vantrees.planning.dials import Dial
from vantrees.planning.plans import Plan
from vantrees.planning.site_values import SiteValues
from vantrees.planning.sweeps import Sweep, sweep
from vantrees.simulation.candidates import candidate
from vantrees.simulation.results import simulate
from vantrees.study.clients import Client, site_names
from vantrees.study.rules import Study
from vantrees.tables.audit import TableProblem

WORK, TRIALS = 1e8, (200, 1000)  # for all points of the figure, in numbers handled


@dataclass(frozen=True, eq=False, repr=False)
class Dossier:
    """The page at `path` was written from these results.

    `bound` is the floor of the study as planned. `plan` varies n, and is None without a goal.
    `sweep` is the figure's, and `sites` has each site's part. All three are None if the floor is
    infinite.
    """

    path: Path
    bound: Bound
    plan: Plan | None = None
    sweep: Sweep | None = None
    sites: SiteValues | None = None
    _study: Study = field(kw_only=True)
    _source: Sequence[str] = field(kw_only=True)

    @property
    def notes(self) -> tuple[str, ...]:
        planned = (*self.plan.notes, *self.plan._search.notes) if self.plan else ()
        return tuple(dict.fromkeys([*self.bound.notes, *planned]))

    @property
    def _target(self) -> Reading | None:
        """The only one, at assumed coefficients, unless it would tell a row."""
        is_one = self.bound.problem._terms == 1
        return next(iter(self.bound.targets.values()), None) if is_one else None

    @property
    def _members(self) -> list[tuple[str, Client]]:
        """Each site's name and first entry."""
        study, names = self._study, site_names(self._study.clients)
        entries = dials.by_site(study, range(len(names)))
        return [(names[place], study.clients[place]) for place, *_ in entries]

    @property
    def _total(self) -> int:
        return sum(client.n * client.count for _, client in self._members)

    @property
    def _noun(self) -> str:
        """What n counts."""
        study = self._study
        has_people = isinstance(study, TableProblem) and study.audit.sites[0].people is not None
        return "people" if has_people else "records"

    def __repr__(self) -> str:
        return f"<Dossier: {self.path}>"


def trade_off(
    study: Study, bound: Bound, alpha: float | None, simulates: bool, say: Callable[[str], None]
) -> Sweep:
    """From a tenth to ten times the budgets, or the sizes where there is no budget."""
    quantity = "budget" if Dial.among(study, "budget").positive(study) else "n"
    is_slow = bound.problem._terms > 1 and (isinstance(study, TableProblem) or bound.targets)
    points = 5 if is_slow else 13
    run = partial(
        sweep,
        study,
        {quantity: f"0.1x:10x:{points}"},
        constants=bound.certificate.constants,
        progress=lambda done, total: say(f"The figure: {done} of {total} points"),
    )
    if simulates and bound.targets:
        with suppress(InputError):  # no protocol applies, so the floors stand alone
            trials = min(100 * math.floor(WORK / points / candidate(study).work / 100), TRIALS[1])
            if trials >= TRIALS[0]:
                return run(simulate=partial(simulate, alpha=alpha, trials=trials, device="cpu"))
    return run()
