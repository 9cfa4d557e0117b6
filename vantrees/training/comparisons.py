"""Methods side by side: tuned alike on a validation split, and then run on fresh seeds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import torch

from vantrees.base import checks, executors, journals, limits, storage
from vantrees.base.errors import InputError, inside
from vantrees.datasets import Dataset
from vantrees.display import shown
from vantrees.display.shown import Shown
from vantrees.training import tasks
from vantrees.training.federation import Conditions, Experiment
from vantrees.training.outcomes import Difference, Outcome, early_round, outcome
from vantrees.training.remarks import no_gain, on_outcome, uphill
from vantrees.training.settings import DIALS, NEED_FEATURES, completed
from vantrees.training.tasks import Task
from vantrees.training.tuning import Search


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

    @property
    def _early_round(self) -> int:
        return early_round(self.conditions.rounds, self.tune_at)

    @property
    def _leader(self) -> tuple[str, Difference] | None:
        """The largest clear lead at the round tuned for. Elsewhere a lead may be an accident."""
        leads = [(o.method, o.over_gd[self.tune_at == self.conditions.rounds]) for o in self]
        clear = [(method, lead) for method, lead in leads if lead.mean > lead.margin]
        return max(clear, key=lambda pair: pair[1].mean, default=None)

    def _time_ratios(self, found: Outcome) -> tuple[float, float]:
        """Of its round to gd's, and of its server's step to its round."""
        seconds = found.round_seconds
        return seconds / self["gd"].round_seconds, found.server_seconds / seconds

    def plot(self, path: storage.FilePath | None = None) -> shown.Drawing:
        """Draw the learning curves."""
        return shown.plot(self, path)

    def __repr__(self) -> str:
        return f"<Comparison: {len(self.outcomes)} methods on {len(self.seeds)} seeds, not private>"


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
    whole = Experiment.of(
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
    first, show = sum(map(len, tuning.values())), progress or (lambda done, total: None)

    def stage(
        federation: Experiment, by_method: Mapping[str, Sequence[Task]], before: int
    ) -> tuple[dict[str, list[executors.Row]], int]:
        """Each method's rows, and how many were resumed. `before` tasks are done already."""
        found, resumed = executors.run(
            partial(tasks.rows, federation),
            [task for group in by_method.values() for task in group],
            executor=executor,
            journal=kept,
            batch=1,
            progress=lambda done, _: show(before + done, first + len(names) * seeds),
        )
        rows = iter(found)
        return {name: [next(rows) for _ in group] for name, group in by_method.items()}, resumed

    (tried, resumed), held_out = stage(part, tuning, 0), len(part.data.test_labels)
    choices = {name: searches[name].best(tried[name], at, held_out) for name in names}
    chosen = {name: completed(name, scales, {}, choices[name].multiples) for name in names}
    finals = {name: [Task(name, (chosen[name],), each, True) for each in fresh] for name in names}
    (rows, more), tests = stage(whole, finals, first), len(whole.data.test_labels)

    outcomes = tuple(outcome(name, choices[name], chosen[name], rows, tests, at) for name in names)
    notes = [line for name in names for line in uphill(name, chosen[name], noisiest)]
    notes += [line for found in outcomes for line in on_outcome(found)]
    best = max(found.accuracy[-1] for found in outcomes)
    notes += [*no_gain("Every method", best, whole.data), *whole.data.notes]
    conditions = whole.conditions(seed)
    return Comparison(outcomes, candidates, at, fresh, conditions, resumed + more, (*notes,))


def _methods(federation: Experiment, given: Sequence[str] | None) -> list[str]:
    if given is None:
        given = [name for name in DIALS if federation.module is None or name not in NEED_FEATURES]
    names = [federation.checked_method(name) for name in checks.listed("methods", given)]
    if not names:
        raise InputError("methods is empty. Name at least one, or leave it out for all.")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"methods lists {repeated[0]} twice; keep one.")
    return list(dict.fromkeys(["gd", *names]))
