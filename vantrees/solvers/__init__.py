"""Solvers propose a witness. Nothing that they compute is shown as a bound."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, get_args

import numpy as np

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.numerics.matrices import Diagonal, Indices
from vantrees.proofs.checker import Choices, check
from vantrees.proofs.searched import searched
from vantrees.solvers import (
    clipping,
    closed_form,
    descent,
    isotropic,
    multipliers,
    newton,
    one_client,
    sdp,
    square_root,
)
from vantrees.solvers.memory import Memory
from vantrees.solvers.protocol import FAILED, NUMERICAL_ERRORS, TIME_LIMIT, Proposal, Solver, Stop
from vantrees.solvers.reduction import reduce
from vantrees.solvers.whitened import Unidentified
from vantrees.study import losses
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules

__all__ = ["METHODS", "SOLVERS", "Memory", "Method", "Solution", "Stop", "loss_as_witness", "solve"]

Method = Literal["auto", "newton", "scs", "clarabel"]
METHODS: tuple[Method, ...] = get_args(Method)
SOLVERS: dict[str, Solver] = {
    "closed-form": closed_form.solve,
    "newton": newton.solve,
    "scs": partial(sdp.solve, "scs"),
    "clarabel": partial(sdp.solve, "clarabel"),
}
ROUGH = 0.01  # a gap
# From so many senders times the cube of the loss's rank, even a rough start costs more than the
# search, which then tries a hasty one first.
CROWDED = 2 * 10**6


@dataclass(frozen=True, eq=False)
class Solution:
    """A proposal in the user's units. `blind_spot` is a direction that nothing informs."""

    solver: str
    witness: Array
    upper: float
    trouble: str | None = None
    blind_spot: Array | None = None
    choices: Choices | None = None


def solve(
    problem: Problem,
    rules: Rules,
    method: Method,
    stop: Stop,
    memory: Memory | None = None,
    resolved: bool = False,
) -> Solution:
    """Whatever goes wrong numerically, there is a witness at the end.

    With a `memory`, the newton method starts from where it last ended. `resolved` is `reduce`'s.
    """
    name: str = method
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise", under="ignore"):
            convex = partial(
                from_information, problem, rules, method, memory=memory, resolved=resolved
            )
            places = searched(problem, rules)
            if problem._is_assumed:
                found = _at_assumed(problem, rules, method, stop)
            elif len(places):
                found = _from_rows(problem, rules, places, convex, stop)
            else:
                found = convex(stop)
            if found.blind_spot is None and multipliers.applies(problem, rules):
                found = _within_bits(problem, rules, found, stop)
            if found.blind_spot is None and descent.applies(problem, rules):
                loss = loss_as_witness(problem, as_matrix=found.witness.ndim == 2)
                better = Proposal(found.witness, math.inf, FAILED)
                with suppress(*NUMERICAL_ERRORS):
                    better = descent.solve(problem, rules, found.witness, loss, stop)
                found = Solution("descent", better.witness, better.upper, better.trouble)
        if np.isfinite(found.witness).all():
            # Any multiple of a witness proves the same, and a certificate limits its entries.
            size = max(1.0, 2 * np.abs(found.witness).max() / limits.NUMBER)
            return replace(found, witness=found.witness / size)
        name = found.solver
    except NUMERICAL_ERRORS:
        name = "newton" if method == "auto" else method
    return Solution(name, loss_as_witness(problem), math.inf, FAILED)


def from_information(
    problem: Problem,
    rules: Rules,
    method: Method,
    stop: Stop,
    memory: Memory | None,
    resolved: bool = False,
    is_hasty: bool = False,
) -> Solution:
    """The convex program, which knows each client's Fisher information and its allowance."""
    if method == "auto" and isotropic.applies(problem):
        found, choices = isotropic.solve(problem, rules, stop)
        route = "interior-point" if choices else "closed-form"
        return Solution(route, found.witness, found.upper, found.trouble, None, choices)
    literal = method in get_args(sdp.Backend)
    program = reduce(problem, rules, literal, memory.factors if memory else None, resolved)
    if isinstance(program, Unidentified):
        return Solution("closed-form", program.witness, math.inf, None, program.direction)
    name = method if method != "auto" else "newton" if program.blocks else "closed-form"
    solver = memory.solve if memory and name == "newton" else SOLVERS[name]
    if is_hasty and name == "newton":
        solver = square_root.solve
    if method == "auto" and rules.setting == "curator" and one_client.applies(program):
        solver = one_client.solve
    proposal = solver(program, stop)
    witness = program.restore(proposal.witness)
    return Solution(name, witness, proposal.upper * program.scale, proposal.trouble)


def _from_rows(
    problem: Problem, rules: Rules, places: Indices, convex: Callable[..., Solution], stop: Stop
) -> Solution:
    """A rough start will do for the search, if the rows lift the floor above its allocation's
    value. No floor from the information alone exceeds that."""

    def search(start: Solution) -> clipping.Clipped | None:
        with suppress(*NUMERICAL_ERRORS):
            if start.blind_spot is None:
                return clipping.solve(problem, rules, places, start.witness, stop)
        return None

    rough, clipped = replace(stop, tol=max(stop.tol, ROUGH)), None
    for is_hasty in [True] * is_crowded(problem, len(places)) + [False]:
        start = convex(rough, is_hasty=is_hasty)
        if not (clipped and clipped.value > start.upper):
            clipped = search(start)
        is_enough = start.solver == "closed-form" or bool(clipped and clipped.value > start.upper)
        if is_enough or stop.seconds_left <= 0:
            break
    if start.blind_spot is not None:
        return start
    found = start if is_enough or stop.seconds_left <= 0 else convex(stop)
    if clipped and (found is start or clipped.value > found.upper * (1 - stop.tol)):
        found = Solution("clipping", clipped.witness, clipped.upper, choices=clipped.choices)
    return found if stop.seconds_left > 0 else replace(found, upper=math.inf, trouble=TIME_LIMIT)


def _within_bits(problem: Problem, rules: Rules, start: Solution, stop: Stop) -> Solution:
    """The `start` knew only what the nats imply for the cap and the trace. One that clips a
    table's rows competes, since a sender has the lesser of those two bounds."""
    loss = loss_as_witness(problem, as_matrix=start.witness.ndim == 2)
    better = Proposal(start.witness, math.inf, FAILED)
    with suppress(*NUMERICAL_ERRORS):
        better = multipliers.solve(problem, rules, start.witness, loss, stop)
    found = Solution(multipliers.NAME, better.witness, better.upper, better.trouble)
    if start.solver != "clipping":
        return found
    tried = start, replace(found, solver=start.solver, choices=start.choices)
    values = [check(problem, x.witness, rules, x.choices, widest=1e-4).value for x in tried]
    best = tried[values.index(max(values))]
    return replace(best, upper=max(*values, start.upper, found.upper))


def _at_assumed(problem: Problem, rules: Rules, method: Method, stop: Stop) -> Solution:
    """The paper's witness competes too, so that the sharp floor is never the lower."""
    paper = from_information(problem, replace(rules, constants="published"), method, stop, None)
    if paper.blind_spot is not None:
        return paper
    from vantrees.solvers import assumed

    found, choices = assumed.solve(problem, rules, paper, stop)
    return Solution(assumed.NAME, found.witness, found.upper, found.trouble, None, choices)


def is_crowded(problem: Problem, senders: int) -> bool:
    return senders * problem._terms**3 >= CROWDED


def loss_as_witness(problem: Problem, as_matrix: bool = False) -> Array:
    """Y = C, the witness of the scalar theorem."""
    if problem.is_diagonal and isinstance(problem.loss_weights, Diagonal) and not as_matrix:
        return np.sqrt(problem.loss_weights.diagonal(problem.dim))
    return losses.columns(problem.loss_weights, problem.dim)
