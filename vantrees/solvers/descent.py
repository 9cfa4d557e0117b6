"""Any bounds on the clients, by their values and gradients alone: L-BFGS on the witness.

The floor is the maximum of 2 <Y, C> - Tr(Y' J_pi Y) - sum_l D_l(Y). The other solvers know the
kinds that are `SOLVED`. This one starts from their witness where another kind applies.
"""

from collections.abc import Sequence

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics import matrices
from vantrees.proofs.added_noise import AddedNoise
from vantrees.proofs.checker import KINDS
from vantrees.proofs.clipping import Clipping
from vantrees.proofs.draws import PopulationBound
from vantrees.proofs.senders import Sender, Senders
from vantrees.proofs.top_k import TopK
from vantrees.solvers.protocol import TIME_LIMIT, Proposal, Stop
from vantrees.solvers.quasi_newton import minimum
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules

SOLVED = TopK, AddedNoise, Clipping, PopulationBound


def applies(problem: Problem, rules: Rules) -> bool:
    others = (kind for kind in KINDS if not isinstance(kind, SOLVED))
    return any(
        Senders(problem.clients, problem.dim, rules).each(kind.applies).any() for kind in others
    )


def solve(problem: Problem, rules: Rules, start: Array, loss: Array, stop: Stop) -> Proposal:
    """`upper` is an estimate here: the value, plus what seems left to gain."""
    everyone = Senders(problem.clients, problem.dim, rules)

    def denominator(y: Array) -> tuple[float, Array]:
        gradient = 2 * problem.prior_information.times(y)
        value = float(np.vdot(y, gradient)) / 2
        for term, slope in (_least(sender, y) for sender in everyone):
            value, gradient = value + term, gradient + slope
        return value, gradient

    start = start * float(np.vdot(start, loss) / denominator(start)[0])
    size = float(np.vdot(start, loss))
    units = _whitening(problem, everyone, start) * size**0.5
    shape = start.shape if start.ndim == 1 else (units.shape[1], start.shape[1])

    def witness(step: Array) -> Array:
        return np.asarray(
            start + (units * step if start.ndim == 1 else units @ step.reshape(shape))
        )

    def objective(step: Array) -> tuple[float, Array]:
        value, gradient = denominator(y := witness(step))
        gradient = gradient - 2 * loss
        slope = units * gradient if y.ndim == 1 else units.T @ gradient
        return (value - 2 * float(np.vdot(y, loss))) / size, slope.ravel() / size

    found = minimum(objective, np.zeros(shape).ravel(), stop)
    trouble = TIME_LIMIT if stop.seconds_left <= 0 else None
    return Proposal(witness(found.point), size * (found.left - found.value), trouble)


def _least(sender: Sender, y: Array) -> tuple[float, Array]:
    terms = (kind.value(sender, y) for kind in KINDS if kind.applies(sender))
    return min(filter(None, terms), key=lambda term: term[0])


def _whitening(problem: Problem, everyone: Sequence[Sender], y: Array) -> Array:
    """Of the information that passes at Y, if each sender passes an equal share of all of its."""
    identity = np.ones(len(y)) if y.ndim == 1 else np.eye(len(y))
    total = problem.prior_information.times(identity)
    for sender in everyone:
        if available := np.vdot(y, sender.times(y)):
            total = total + _least(sender, y)[0] / available * sender.times(identity)
    return matrices.reciprocal(np.sqrt(total)) if y.ndim == 1 else matrices.whitening(total)
