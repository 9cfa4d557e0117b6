"""From a study to a certificate: a solver proposes a witness, and the checker decides."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from vantrees import solvers
from vantrees.certificates.certificate import Certificate
from vantrees.numerics import singular
from vantrees.numerics.matrices import Dense
from vantrees.proofs.checker import KINDS, ROUGH, Proof, check
from vantrees.proofs.clipping import Clipping
from vantrees.proofs.trace import Trace
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules, Study, problem_of

TOL = 1e-6


@dataclass(frozen=True)
class Request:
    study: Study
    rules: Rules
    solver: solvers.Method = "auto"
    scalar: bool = False
    tol: float = TOL
    time_limit: float = math.inf
    progress: Callable[[str], None] | None = None

    def __post_init__(self) -> None:
        vars(self).update(rules=self.rules.under(self.study))

    def say(self, line: str) -> None:
        if self.progress:
            self.progress(line)


class Seconds(NamedTuple):
    """The time that it took to `solve` and to `check`."""

    solve: float
    check: float


@dataclass(frozen=True, eq=False)
class Attempt:
    """`from_rounding` is the share of the value that rests on a singular matrix's last digits."""

    certificate: Certificate
    solution: solvers.Solution
    proof: Proof
    seconds: Seconds
    from_rounding: float = 0.0

    @property
    def value(self) -> float:
        return self.certificate.lower_bound

    @property
    def gap(self) -> float:
        return _apart(self.value, self.solution.upper)


def prove(request: Request, deadline: float, memory: solvers.Memory | None = None) -> Attempt:
    """A solver takes rounding error for no information, and the checker counts it.

    Where they disagree for that reason, the solver tries again and counts it too.
    """
    start = time.perf_counter()
    problem = problem_of(request.study, request.rules)
    first = _attempt(request, problem, start, deadline, memory)
    is_solved = first.solution.upper < math.inf and not first.solution.trouble
    if not (is_solved and first.gap > request.tol and _has_singular_matrix(problem)):
        return first
    second = _attempt(request, problem, time.perf_counter(), deadline, resolved=True)
    seconds = Seconds(*map(sum, zip(first.seconds, second.seconds, strict=True)))
    if second.gap >= first.gap:
        return replace(first, seconds=seconds)
    shift = _apart(first.solution.upper, second.solution.upper)
    return replace(second, seconds=seconds, from_rounding=shift * (second.gap <= request.tol))


def _attempt(
    request: Request,
    problem: Problem,
    start: float,
    deadline: float,
    memory: solvers.Memory | None = None,
    resolved: bool = False,
) -> Attempt:
    rules, say = request.rules, request.say
    if request.scalar:
        solution = solvers.Solution("closed-form", solvers.loss_as_witness(problem), math.inf)
    else:
        say("Solving")
        # The checker needs a little of the tolerance for its own rounding.
        stop = solvers.Stop(0.9 * request.tol, deadline, lambda g: say(f"Solving: gap {g:.0e}"))
        solution = solvers.solve(problem, rules, request.solver, stop, memory, resolved)
    solved = time.perf_counter()
    proof = check(
        problem,
        solution.witness,
        rules,
        solution.choices,
        kinds=[Trace()] if request.scalar else KINDS,
        widest=ROUGH if solution.solver == Clipping.name else request.tol / 20,
        portable=True,
        on_client=lambda number: say(f"Proving: client {number} of {len(problem.clients)}"),
    )
    certificate = Certificate(
        problem, solution.witness, proof.value, rules.constants, proof.choices
    )
    seconds = Seconds(solved - start, time.perf_counter() - solved)
    return Attempt(certificate, solution, proof, seconds)


def _has_singular_matrix(problem: Problem) -> bool:
    information = problem.prior_information, *(client.fisher for client in problem.clients)
    return any(isinstance(matrix, Dense) and singular.parts(matrix) for matrix in information)


def _apart(one: float, other: float) -> float:
    """An upper value below the proved one is rounding's doing, and no more exact than that."""
    return 0.0 if one == other else 1 - min(one, other) / max(one, other)
