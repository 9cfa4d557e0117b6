"""A study at multiples of one quantity, against a target error."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from vantrees import solvers
from vantrees.base.limits import COUNT
from vantrees.bounds.proving import TOL
from vantrees.bounds.results import Bound, Series, lower_bound
from vantrees.planning import search
from vantrees.planning.dials import Dial
from vantrees.planning.forecasts import Forecast
from vantrees.privacy import Constants
from vantrees.study.problem import Problem
from vantrees.study.rules import Study

GUESSES = 7  # after so many, a forecast is given up
NEAR = 1e-2  # from an excess below this, a forecast most often hits the threshold


class Solved(NamedTuple):
    study: Study
    bound: Bound


Trial = search.Probe[Solved]


@dataclass(frozen=True)
class Target:
    """A root mean squared error, and the way to solve for it."""

    rmse: float
    constants: Constants
    progress: Callable[[str], None] | None

    def say(self, what: str, line: str) -> None:
        if self.progress:
            self.progress(f"Trying {what}. {line}")

    def solved(self, study: Study, what: str) -> Bound:
        return lower_bound(study, constants=self.constants, progress=partial(self.say, what))

    def is_below(self, floor: float) -> bool:
        return floor > Fraction(self.rmse) ** 2

    def excess(self, floor: float) -> float:
        return math.log(floor) - 2 * math.log(self.rmse) if floor else -math.inf


@dataclass(frozen=True)
class Trials:
    """Each trial is ruled out just if `lower_bound` says so."""

    study: Study
    dial: Dial
    target: Target

    def judged(self, factor: Fraction, study: Study, bound: Bound) -> Trial:
        verdict = self.target.is_below(bound.value), self.target.excess(bound.value)
        return search.Probe(factor, *verdict, Solved(study, bound))

    def at(self, factor: Fraction, series: Series | None = None) -> Trial:
        """The `series` answers only if an allocation keeps every floor from the target."""
        study, what = self.dial.times(self.study, factor), self._what(factor)
        if series:
            bound = series.lower_bound(study, partial(self.target.say, what))
            is_tight = bound.solver == "newton" and bound.gap <= TOL
            if is_tight and not self.target.is_below(bound.value / (1 - bound.gap - TOL / 100)):
                return self.judged(factor, study, bound)
        return self.judged(factor, study, self.target.solved(study, what))

    def at_next_copy(self, factor: Fraction) -> Trial | None:
        """A limit on bits is tightest at whole copies of a table, so the floor may rise again
        where the largest site that has one next gets there."""
        varied = (self.study.clients[place] for place in self.dial.fields)
        sites = [c for c in varied if c.bits and c._copy_size > 1]
        if self.dial.quantity != "n" or not sites:
            return None
        site = max(sites, key=attrgetter("n"))
        step = Fraction(site._copy_size, site.n)
        copy = step * (factor // step + 1)
        return self.at(copy) if copy * max(self.dial.values(self.study).values()) < COUNT else None

    def guided(self, today: Trial, multiples: search.Multiples) -> search.Ends[Solved]:
        """The nearest trials on either side that a forecast leads to. Most often they are next to
        each other, and the only ones that were proved."""
        low, high = (today, None) if today.ruled_out else (None, today)
        bound = today.evidence.bound
        if not (isinstance(self.study, Problem) and Forecast.applies(bound)):
            return low, high
        forecast = Forecast(bound, self.dial, today.excess)
        series = Series(bound._request.rules) if bound.solver == "newton" else None
        for _ in range(GUESSES):
            guess = forecast.last_ruled_out(multiples)
            if guess is None or (high and high.factor <= multiples.least):
                break
            factor = search.between(guess, low, high, multiples)
            if series and abs(forecast.known) > NEAR and guess != forecast.factor:
                forecast.learn(guess, self._estimate(guess, series))
                continue
            found = self.at(factor, series if factor > guess else None)
            low, high = (found, high) if found.ruled_out else (low, found)
            if low and high and multiples.after(low.factor) >= high.factor:
                break
            forecast.learn(factor, found.excess)
        return low, high

    def _estimate(self, factor: Fraction, series: Series) -> float:
        """The solver's own value, with no proof. Sizes can lie a tolerance apart."""
        study = self.dial.times(self.study, factor)
        assert isinstance(study, Problem)
        self.target.say(self._what(factor), "Solving")
        found = solvers.solve(study, series.rules, "auto", solvers.Stop(TOL / 4), series.memory)
        return self.target.excess(found.upper)

    def _what(self, factor: Fraction) -> str:
        return f"{float(factor):.5g} times {self.dial.quantity}"
