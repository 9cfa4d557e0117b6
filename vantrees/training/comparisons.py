"""Methods side by side: tuned alike on a validation split, and then run on fresh seeds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from vantrees.base import checks, executors, journals, limits, storage
from vantrees.base.errors import InputError, inside, needs_extra
from vantrees.datasets import Dataset
from vantrees.display import shown
from vantrees.display.shown import Shown
from vantrees.training import tasks
from vantrees.training.conditions import Conditions
from vantrees.training.federation import Federation
from vantrees.training.outcomes import Outcome, outcome
from vantrees.training.remarks import no_gain, on_outcome, uphill
from vantrees.training.settings import DIALS, NEED_FEATURES, completed
from vantrees.training.tasks import Task
from vantrees.training.tuning import Search

with needs_extra("train"):
    import torch

if TYPE_CHECKING:
    from vantrees.display.report import Report


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Shown):
    """The `outcomes` of the methods, gd first. `comparison["sofim"]` picks one.

    Each had `candidates` settings, judged after round `tune_at`, and then a run for each of the
    `seeds`, all under the same `conditions`. `resumed` counts the tasks from the journal.
    """

    outcomes: tuple[Outcome, ...]
    candidates: int
    tune_at: int
    seeds: tuple[int, ...]
    conditions: Conditions
    resumed: int
    notes: tuple[str, ...]

    def __getitem__(self, method: str) -> Outcome:
        by_method = {found.method: found for found in self.outcomes}
        return by_method[checks.choice("method", method, by_method)]

    def __iter__(self) -> Iterator[Outcome]:
        return iter(self.outcomes)

    def plot(self, path: storage.FilePath | None = None) -> shown.Drawing:
        """Draw the learning curves."""
        from vantrees.training import figure  # noqa: F401  # TRANSITION

        return shown.plot(self, path)

    def __repr__(self) -> str:
        return f"<Comparison: {len(self.outcomes)} methods on {len(self.seeds)} seeds, not private>"

    def _report(self) -> "Report":
        from vantrees.training.comparison_report import of_comparison

        return of_comparison(self)


@torch.inference_mode(False)  # as for train
def compare(
    data: storage.FilePath | Dataset = "digits",
    methods: Sequence[str] | None = None,
    *,
    epsilon: float,
    delta: float = 1e-5,
    rounds: int = 70,
    clip: float = 10.0,
    clients: int = 20,
    dirichlet: float | None = None,
    start: str | None = None,
    model: torch.nn.Module | None = None,
    candidates: int = 32,
    tune_at: int | None = None,
    seeds: int = 5,
    seed: int = 0,
    device: str | torch.device = "auto",
    executor: Executor | None = None,
    journal: storage.FilePath | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Comparison:
    """Compare gd and the `methods`, by default all that apply, after equal tuning.

    Each method gets `candidates` settings, trained on nine tenths of the training records with
    `seed` and judged on the rest after round `tune_at`, by default the last. Its best then trains
    on all of them with the next `seeds` seeds. `progress` counts tasks.

    It is a benchmark, and its result is not private: `epsilon` only sets the noise of each run.

    `data`, `epsilon`, `delta`, `rounds`, `clip`, `clients`, `dirichlet`, `start` and `model` are as
    for `train`.
    """
    candidates = checks.whole("candidates", candidates, most=limits.CANDIDATES)
    seeds = checks.whole("seeds", seeds, 2, limits.SEEDS)
    seed = checks.whole("seed", seed, 0, limits.SEED)
    whole = Federation.of(
        data, epsilon=epsilon, delta=delta, rounds=rounds, clip=clip, clients=clients,
        dirichlet=dirichlet, start=start, model=model, device=device,
    )  # fmt: skip
    at = whole.rounds if tune_at is None else checks.whole("tune_at", tune_at, most=whole.rounds)
    names, part = _methods(whole, methods), whole.for_tuning(seed)
    fresh = tuple((seed + count) % (limits.SEED + 1) for count in range(1, seeds + 1))
    splits = []
    for each in fresh:  # an empty client is refused before any training
        with inside(f"with the seed {each}"):
            splits.append(whole.scales(each))
    noisiest = max(splits, key=lambda split: split.noise)
    with inside("with a tenth of the records held out for tuning"):
        scales = part.scales(seed)
    searches = {name: Search(name, candidates, scales, whole.clients, seed) for name in names}
    tuning = {name: search.tasks for name, search in searches.items()}
    kept = None if journal is None else journals.Journal(journal, whole.content())
    stages = _Stages(executor, kept, progress, sum(map(len, tuning.values())) + len(names) * seeds)

    tried, held_out = stages.run(part, tuning), len(part.data.test_labels)
    choices = {name: searches[name].best(tried[name], at, held_out) for name in names}
    chosen = {name: completed(name, scales, {}, choices[name].multiples) for name in names}
    finals = {name: [Task(name, (chosen[name],), each, True) for each in fresh] for name in names}
    rows, tests = stages.run(whole, finals), len(whole.data.test_labels)

    outcomes = tuple(outcome(name, choices[name], chosen[name], rows, tests, at) for name in names)
    notes = [line for name in names for line in uphill(name, chosen[name], noisiest)]
    notes += [line for found in outcomes for line in on_outcome(found)]
    best = max(found.accuracy[-1] for found in outcomes)
    notes += [*no_gain("Every method", best, whole.data), *whole.data.notes]
    return Comparison(
        outcomes, candidates, at, fresh, whole.conditions(seed), stages.resumed, (*notes,)
    )


@dataclass
class _Stages:
    """Lists of tasks that run one after another, under one count of progress."""

    executor: Executor | None
    journal: journals.Journal | None
    progress: Callable[[int, int], None] | None
    total: int
    done: int = 0
    resumed: int = 0

    def run(
        self, federation: Federation, by_method: Mapping[str, Sequence[Task]]
    ) -> dict[str, list[executors.Row]]:
        found, resumed = executors.run(
            partial(tasks.rows, federation),
            [task for group in by_method.values() for task in group],
            executor=self.executor,
            journal=self.journal,
            batch=1,
            progress=self._show,
        )
        self.done, self.resumed, rows = self.done + len(found), self.resumed + resumed, iter(found)
        return {method: [next(rows) for _ in group] for method, group in by_method.items()}

    def _show(self, done: int, _: int) -> None:
        if self.progress:
            self.progress(self.done + done, self.total)


def _methods(federation: Federation, given: Sequence[str] | None) -> list[str]:
    if given is None:
        given = [name for name in DIALS if federation.module is None or name not in NEED_FEATURES]
    names = [federation.checked_method(name) for name in checks.listed("methods", given)]
    if not names:
        raise InputError("methods is empty. Name at least one, or leave it out for all.")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"methods lists {repeated[0]} twice; keep one.")
    return list(dict.fromkeys(["gd", *names]))
