"""Witnesses at assumed coefficients. With one target the problem is convex, and is solved.

Of several, the floors for each alone add up to a floor. A search for one that shares each budget
among them starts from there, and the higher of the two stands.
"""

import math
from typing import Protocol

from vantrees.base.checks import Array
from vantrees.proofs.checker import Choices, check
from vantrees.solvers.assumed import separately, together
from vantrees.solvers.assumed.parts import Parts
from vantrees.solvers.protocol import TIME_LIMIT, Proposal, Stop
from vantrees.study import losses
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules

NAME = "populations"


class Start(Protocol):
    @property
    def witness(self) -> Array: ...


def solve(problem: Problem, rules: Rules, paper: Start, stop: Stop) -> tuple[Proposal, Choices]:
    """`upper` is an estimate here: the value, plus what seems left to gain."""
    loss, parts = losses.columns(problem.loss_weights, problem.dim), Parts(problem, rules)
    best = alone = separately.solve(parts, loss, stop)
    if loss.shape[1] > 1 and any(part.gamma < math.inf or part.is_limited for part in parts.all):
        others = [alone._replace(witness=paper.witness, choices={}, left=0.0)]
        others += together.solve(parts, loss, stop)
        for other in others:
            value = check(problem, other.witness, rules, other.choices, widest=1e-4).value
            best = other._replace(value=value) if value > best.value else best
    if stop.seconds_left <= 0:
        return Proposal(best.witness, math.inf, TIME_LIMIT), best.choices
    return Proposal(best.witness, best.value * (1 + best.left)), best.choices
