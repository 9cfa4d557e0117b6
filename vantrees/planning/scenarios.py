"""Proved floors for a study in which one site changes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from vantrees.bounds.proving import TOL
from vantrees.bounds.results import Series, lower_bound
from vantrees.proofs.checker import check
from vantrees.solvers.neighbours import Neighbours, Optimum
from vantrees.solvers.protocol import NUMERICAL_ERRORS, Stop
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules, Study

MINOR = 0.1  # where a site has a larger share, a fresh start is as quick


class Scenarios:
    """`today` is what `lower_bound` gives. `unproved` gathers the steps that a scenario adds."""

    def __init__(self, study: Study, rules: Rules, progress: Callable[[str], None] | None) -> None:
        self.study, self.rules, self.optimum = study, rules, Optimum()
        self.today = Series(rules, self.optimum).lower_bound(study, progress)
        self.unproved: list[str] = []

    def floor(self, changed: Study, places: Sequence[int]) -> float:
        """The study may differ from today's in the sizes and budgets at these places."""
        with np.errstate(all="ignore"):  # whatever goes wrong fails the comparison
            value = self._nearby(changed, places)
        if value is not None:
            self.unproved += self.today._unproved
            return value
        found = lower_bound(changed, constants=self.rules.constants)
        self.unproved += found._unproved
        return found.value

    def _nearby(self, changed: Study, places: Sequence[int]) -> float | None:
        """What the checker proves from today's optimum, if that is within the usual tolerance."""
        is_minor = not self.today._is_pooled and self.today._share_of(places) < MINOR
        if is_minor and self._neighbours and isinstance(changed, Problem):
            for witness, upper in self._neighbours.proposals(changed, places):
                if not np.isfinite(witness).all():
                    continue
                value = check(changed, witness, self.rules, portable=True).value
                if (1 - TOL) * upper <= value <= (1 + TOL) * upper < np.inf:
                    return value
        return None

    @cached_property
    def _neighbours(self) -> Neighbours | None:
        study, program = self.study, self.optimum.program
        if not (program and isinstance(study, Problem) and self.today.solver == "newton"):
            return None
        if self.rules.is_sharp and any(client.rows_of_score for client in study.clients):
            return None
        with suppress(*NUMERICAL_ERRORS):
            return Neighbours(study, self.rules, program, Stop(0.9 * TOL))
        return None
