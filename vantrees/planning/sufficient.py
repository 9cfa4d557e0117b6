"""The other side of a plan: a multiple at which a real protocol reached the target.

A search on one set of trials proposes it. Fresh trials then have to confirm it, with their Monte
Carlo error on the safe side.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from vantrees.base.errors import InputError
from vantrees.base.rounding import rounded_up
from vantrees.bounds.results import lower_bound
from vantrees.models.model import Member
from vantrees.planning.dials import Dial
from vantrees.planning.goals import Goal
from vantrees.simulation.candidates import Candidate, candidate
from vantrees.simulation.outcomes import Inference
from vantrees.study.bits import REAL_NUMBERS, has_bits
from vantrees.study.problem import Problem
from vantrees.study.rules import Study, is_assumed

SAFE = 2.33  # standard errors: each confirmation is wrong about once in 100
AIM = 1.6  # times that margin, so that most proposals are confirmed
SEARCHES, CONFIRMATIONS = 4, 4
WORK, TRIALS, MOST_WORK = 1e8, (1000, 8000), 5e9  # for a confirmation, in numbers handled
QUICK = 20_000  # numbers in a trial
ASK = "To find where a real protocol reaches the target, add --simulate. That can take a minute."
LEAP, FLATTEST, NEAR = 30, 0.02, 0.1


@dataclass(frozen=True, eq=False)
class Sufficient:
    """At `factor` times today's values, which is the `study`, the `protocol` had this `rmse` in so
    many fresh `trials`. At assumed coefficients it has the `coverage` of its 95% interval, the
    share that were `withheld` and count as covered, and for one target its `power`. Otherwise those
    are None."""

    factor: float
    rmse: float
    protocol: str
    trials: int
    power: float | None
    coverage: float | None
    withheld: float | None
    study: Study = field(repr=False)


class Search(NamedTuple):
    """What was `found` to be enough, or else the `last` try and the `notes` on why.

    That try `is_close` if it met the target, but not by the margin.
    """

    found: Sufficient | None = None
    last: Sufficient | None = None
    assumptions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    is_close: bool = False


def search(
    study: Study,
    dial: Dial | None,
    least: float,
    goal: Goal,
    is_asked: bool,
    say: Callable[[str], None] | None,
) -> Search:
    """Among the multiples from `least` on. Without a `dial`, only the study as it stands.

    Unless it `is_asked` for, a search over a prior runs only if it is quick.
    """
    if has_bits(study):
        return Search(notes=(f"No protocol was simulated: {REAL_NUMBERS}",))
    is_patient = is_asked or is_assumed(study)
    if not is_patient and not _is_quick(study, least or 1):
        return Search(notes=(ASK,) * isinstance(study.clients[0], Member))
    searcher = _Searcher(study, dial, least, goal, say)
    first = None
    try:
        return searcher.run(first := candidate(searcher.at(least or 1)))
    except InputError as error:
        if not (first or is_assumed(study)):
            return Search()  # most such studies have nothing to draw records from
        return Search(notes=(f"No protocol was simulated: {error}",))


def _is_quick(study: Study, factor: float) -> bool:
    """A regression's protocols take seconds to tune, at every try."""
    models = {client.model.name if isinstance(client, Member) else "" for client in study.clients}
    if not (isinstance(study, Problem) and models == {"gaussian-mean"}):
        return False
    return factor * study.dim * sum(client.n * client.count for client in study.clients) <= QUICK


@dataclass(frozen=True)
class _Searcher:
    study: Study
    dial: Dial | None
    least: float
    goal: Goal
    say: Callable[[str], None] | None

    def at(self, factor: float) -> Study:
        return self.dial.times(self.study, Fraction(repr(factor))) if self.dial else self.study

    def run(self, tried: Candidate) -> Search:
        factor, seed = self.least or 1.0, 0
        for _ in range(SEARCHES if self.dial else 0):
            found, trials = self._measured(tried, factor, seed, 4)
            excess = self.goal.excess(found, trials // 4, AIM * SAFE / 2)
            if (moved := self._moved(factor, excess)) == factor:
                break
            factor, tried = moved, tried.at(self.at(moved))
            if abs(excess) < NEAR:
                break
        for seed in range(1, 1 + (CONFIRMATIONS if self.dial else 1)):
            if tried.has_choice:  # which the trials that confirm must not make
                self._measured(tried, factor, 0, 4)
            found, trials = self._measured(tried, factor, seed, 1)
            shares = found.power, found.coverage, found.withheld
            root, study = math.sqrt(found.risk), self.at(factor)
            last = Sufficient(factor, root, tried.name, trials, *shares, study)
            if self.goal.excess(found, trials, SAFE) <= 0:
                return Search(last, last, tried.assumptions)
            excess = self.goal.excess(found, trials, AIM * SAFE)
            if not self.dial or (moved := self._moved(factor, excess)) == factor:
                break
            factor, tried = moved, tried.at(self.at(moved))
        is_close = self.goal.excess(found, trials, 0) <= 0
        return Search(None, last, tried.assumptions, (), is_close)

    def _measured(
        self, tried: Candidate, factor: float, seed: int, part: int
    ) -> tuple[Inference, int]:
        """On one `part` in so many of the trials that confirm."""
        trials = 100 * round(min(max(WORK / tried.work, TRIALS[0]), TRIALS[1]) / 100)
        if trials * tried.work > MOST_WORK:
            raise InputError(f"{trials:,} trials would take minutes. `simulate` can run fewer.")
        what = f"{factor:g} times {self.dial.quantity}" if self.dial else "the study as stated"
        progress = partial(self._report, what) if self.say else None
        return tried.measured(trials // part, seed, self.goal.alpha, progress), trials

    def _report(self, what: str, done: int, total: int) -> None:
        assert self.say
        self.say(f"Simulating {what}: {done:,} of {total:,} trials")

    def _moved(self, factor: float, excess: float) -> float:
        """Newton's step on the logarithms, with the floor's slope for the protocol's. It stays put
        where the floor has levelled off."""
        low, high = (lower_bound(self.at(x * factor), tol=1e-3).value for x in (1, 2))
        if (slope := math.log2(low / high)) < FLATTEST and excess > 0:
            return factor
        step = min(max(excess / max(slope, FLATTEST), -math.log(LEAP)), math.log(LEAP))
        return max(float(rounded_up(factor * math.exp(step), 3)), self.least)
