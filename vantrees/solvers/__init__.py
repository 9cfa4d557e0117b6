"""Solvers propose a witness. Nothing that they compute is shown as a bound."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Literal, get_args

import numpy as np

from vantrees import checks, losses
from vantrees.checks import Array
from vantrees.matrices import Diagonal
from vantrees.problem import Problem
from vantrees.rules import Rules
from vantrees.solvers import closed_form, newton, one_client, sdp, water_filling
from vantrees.solvers.factors import factorise
from vantrees.solvers.memory import Memory
from vantrees.solvers.protocol import FAILED, NUMERICAL_ERRORS, Limits, Solver
from vantrees.solvers.reduction import Unidentified, reduce

__all__ = [
    "METHODS",
    "SOLVERS",
    "Limits",
    "Memory",
    "Method",
    "Solution",
    "loss_as_witness",
    "solve",
]

Method = Literal["auto", "newton", "scs", "clarabel"]
METHODS: tuple[Method, ...] = get_args(Method)
SOLVERS: dict[str, Solver] = {
    "closed-form": closed_form.solve,
    "newton": newton.solve,
    "scs": partial(sdp.solve, "scs"),
    "clarabel": partial(sdp.solve, "clarabel"),
}


@dataclass(frozen=True, eq=False)
class Solution:
    """A proposal in the user's units. `blind_spot` is a direction that nothing informs."""

    solver: str
    witness: Array
    upper: float
    trouble: str | None = None
    blind_spot: Array | None = None


def solve(
    problem: Problem,
    rules: Rules,
    method: Method,
    limits: Limits,
    memory: Memory | None = None,
    resolved: bool = False,
) -> Solution:
    """Whatever goes wrong numerically, there is a witness at the end.

    With a `memory`, the newton method starts from where it last ended. `resolved` is `reduce`'s.
    """
    name: str = method
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise", under="ignore"):
            if method == "auto" and water_filling.applies(problem):
                return Solution("closed-form", *water_filling.solve(problem, rules))
            literal = method in get_args(sdp.Backend)
            factors = memory.factors if memory else factorise
            program = reduce(problem, rules, literal, factors, resolved)
            if isinstance(program, Unidentified):
                return Solution("closed-form", program.witness, math.inf, None, program.direction)
            if method == "auto":
                name = "newton" if program.blocks else "closed-form"
            solver = memory.solve if memory and name == "newton" else SOLVERS[name]
            if method == "auto" and rules.setting == "curator" and one_client.applies(program):
                solver = one_client.solve
            proposal = solver(program, limits)
            witness = program.restore(proposal.witness)
        if np.isfinite(witness).all():
            # Any multiple of a witness proves the same, and a certificate limits its entries.
            witness /= max(1.0, 2 * np.abs(witness).max() / checks.LARGEST)
            return Solution(name, witness, proposal.upper * program.scale, proposal.trouble)
    except NUMERICAL_ERRORS:
        pass
    return Solution(name, loss_as_witness(problem), math.inf, FAILED)


def loss_as_witness(problem: Problem) -> Array:
    """Y = C, the witness of the scalar theorem."""
    if problem.is_diagonal and isinstance(problem.loss_weights, Diagonal):
        return np.sqrt(problem.loss_weights.diagonal(problem.dim))
    return losses.columns(problem.loss_weights, problem.dim)
