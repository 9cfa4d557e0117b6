"""A study's default protocol, ready for a plan to measure. It runs on NumPy."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from vantrees.numerics.arrays import Seeded
from vantrees.protocols import whole
from vantrees.simulation import catalogue, cohorts, inference, running
from vantrees.simulation.outcomes import Inference
from vantrees.simulation.preparing import scenario_of
from vantrees.simulation.trials import PUBLIC_SEED, Engine
from vantrees.study.problem import Problem
from vantrees.study.rules import Study, is_assumed

Progress = Callable[[int, int], None] | None
ENGINE = Engine(Seeded)
FIRST_SEED = PUBLIC_SEED + 1  # so that a user's own simulation meets fresh trials
AVERAGED = (
    "The protocol's error is its mean over the floor's own prior, and not its worst case. It "
    "protects {}."
)


class Candidate(ABC):
    """`work` is that of one trial, in numbers handled. One that `has_choice` is several protocols,
    until it is first measured."""

    name: str
    work: float
    assumptions: tuple[str, ...]
    has_choice = False

    @abstractmethod
    def at(self, study: Study) -> "Candidate":
        """The same protocol, tuned to another study."""

    @abstractmethod
    def measured(self, trials: int, seed: int, alpha: float, progress: Progress) -> Inference: ...


class _Whole(Candidate):
    def __init__(self, problem: Problem) -> None:
        self.problem, self.server, self.name = problem, inference.server_of(problem), whole.NAME
        self.work = cohorts.work(self.server, problem)
        self.assumptions = tuple(inference.assumptions(self.server, problem))

    def at(self, study: Study) -> Candidate:
        return candidate(study)

    def measured(self, trials: int, seed: int, alpha: float, progress: Progress) -> Inference:
        seed += FIRST_SEED
        return inference.measured(self.server, self.problem, trials, seed, ENGINE, alpha, progress)


class _WorstCase(Candidate):
    """The first measurement picks the best of the defaults."""

    def __init__(self, study: Study, names: list[str] | None = None) -> None:
        self.scenario = scenario_of(study, "sharp")
        self.wanted = catalogue.wanted(self.scenario, names, None, None)
        self.name, self.work = self.wanted[0].name, running.work(self.scenario, self.wanted)[1]
        protects = "whole records" if self.scenario.protects == "records" else "responses only"
        self.assumptions, self.has_choice = (AVERAGED.format(protects),), len(self.wanted) > 1

    def at(self, study: Study) -> Candidate:
        return _WorstCase(study, [self.name] if self.wanted[0].kind else None)

    def measured(self, trials: int, seed: int, alpha: float, progress: Progress) -> Inference:
        seed += FIRST_SEED
        rows = running.measured(self.scenario, self.wanted, trials, seed, ENGINE, progress)
        best, one = min(zip(rows, self.wanted, strict=True), key=lambda pair: pair[0].risk)
        self.name, self.wanted, self.has_choice = one.name, [one], False
        return Inference(best.risk, best.standard_error)


def candidate(study: Study) -> Candidate:
    """Raises InputError if no protocol applies."""
    return _Whole(study) if isinstance(study, Problem) and is_assumed(study) else _WorstCase(study)
