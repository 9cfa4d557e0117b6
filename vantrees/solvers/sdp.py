"""The theorem as a semidefinite program, through CVXPY: min Tr T with [[K, C], [C', T]] >= 0."""

import math
import time
import warnings
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from vantrees.base import limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError
from vantrees.numerics.regions import Regions
from vantrees.solvers import child, closed_form, projection
from vantrees.solvers.matrix_blocks import MatrixBlock
from vantrees.solvers.program import Program, divider
from vantrees.solvers.protocol import FAILED, TIME_LIMIT, Proposal, Stop

Backend = Literal["scs", "clarabel"]

# Non-zeros in the constraints, and in Clarabel's dense blocks: a few gigabytes at the limit.
# Above either, setting the program up takes longer than starting a process.
SLOW_SYSTEM, SLOW_CLIENTS = 10**6, 100
# A back end's own tolerance, as a share of the gap wanted. Each is tried until the gap is met.
ACCURACIES = (1e-1, 1e-3)
SCS_INTERRUPTED = -5


def solve(backend: Backend, program: Program, stop: Stop) -> Proposal:
    """A back end sees neither the clock nor Ctrl-C while it sets up, or within an iteration."""
    best = closed_form.solve(program, stop)
    if not program.blocks:
        return best
    clients = _clients(program)
    dim, columns = program.loss.shape
    entries = sum((len(rows) * dim) ** 2 for rows, _ in clients) + (dim + columns) ** 4 / 4
    if entries > limits.SDP_NUMBERS or len(clients) > limits.SDP_CLIENTS:
        raise InputError(
            f"{len(clients)} clients with {dim} parameters are too many for solver {backend}. "
            "Use solver newton."
        )
    if entries <= SLOW_SYSTEM and len(clients) <= SLOW_CLIENTS:
        return _improved(backend, program, best, stop)
    # The change of units stays here: it is a closure, which cannot be sent.
    sent = replace(program, restore=np.asarray, express=np.asarray)
    return child.solve(partial(_improved, backend, sent, best), stop, best)


def _clients(program: Program) -> list[tuple[Array, Regions]]:
    return [
        (rows, block.regions[[place]])
        for block in program.blocks
        if isinstance(block, MatrixBlock)
        for place, rows in enumerate(block.rows)
    ]


def _improved(backend: Backend, program: Program, best: Proposal, stop: Stop) -> Proposal:
    model = ConicProgram(program, backend)
    witnesses, upper, trouble = [best.witness], best.upper, None
    for accuracy in ACCURACIES:
        if stop.seconds_left <= 0:
            break
        if (found := model.solve(accuracy * stop.tol, stop.seconds_left)) is None:
            trouble = FAILED
            break
        witnesses.append(found.witness)
        upper = min(upper, found.upper)
        stop.on_gap(gap := 1 - model.lower(found.witness) / upper)
        if gap <= stop.tol:
            break
    trouble = TIME_LIMIT if stop.seconds_left <= 0 else trouble
    return Proposal(max(witnesses, key=model.lower), upper, trouble)


class ConicProgram:
    """A client of full rank has A = L B L' as its variable, which keeps the constraints sparse."""

    def __init__(self, program: Program, backend: Backend) -> None:
        self.program, self.backend, self.clients = program, backend, _clients(program)
        import cvxpy as cp

        self.allocations: list[Any] = []
        terms, constraints = [], []
        for rows, region in self.clients:
            rank, dim = rows.shape
            variable = cp.Variable((rank, rank), PSD=True)
            trace, budget, bend = region.traces.item(), region.budgets.item(), region.bends.item()
            if rank == dim and not bend and np.linalg.cond(rows) < 1e3:
                size = np.linalg.norm(rows, 2)
                cap, unmix = rows.T @ rows / size**2, np.linalg.inv(rows / size)
                terms.append(size**2 * variable)
            else:
                cap = unmix = np.eye(rank)
                terms.append(rows.T @ variable @ rows)
            constraints.append(cp.sum(cp.multiply(unmix @ unmix.T, variable)) <= trace)
            if trace > 1:
                constraints.append(variable << cap)
            if bend:  # B (I - bend B)^-1 is B plus the least of these H
                excess, side = cp.Variable((rank, rank), symmetric=True), bend**0.5 * variable
                constraints.append(cp.bmat([[excess, side], [side, cap - bend * variable]]) >> 0)
                constraints.append(cp.trace(variable + excess) <= budget)
            self.allocations.append((variable, unmix))
        loss = program.loss
        error = cp.Variable((loss.shape[1],) * 2, symmetric=True)
        self.schur = cp.bmat([[program.fixed + cp.sum(terms), loss], [loss.T, error]]) >> 0
        self.sdp = cp.Problem(cp.Minimize(cp.trace(error)), [self.schur, *constraints])

    def solve(self, accuracy: float, seconds: float) -> Proposal | None:
        """The better of two witnesses: K^-1 C, and the Schur block's dual variable."""
        import cvxpy as cp

        deadline = time.monotonic() + seconds
        data, chain, inverse = self.sdp.get_problem_data(self.backend.upper(), solver_opts={})
        seconds = max(deadline - time.monotonic(), 1e-3)
        if self.backend == "scs":
            options = {"eps_abs": accuracy, "eps_rel": accuracy}
            options["time_limit_secs"] = seconds if seconds < math.inf else 0
        else:
            options = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), accuracy)
            options["time_limit"] = seconds
        try:
            with warnings.catch_warnings(action="ignore"):  # the gap tells how accurate it is
                raw = chain.solve_via_data(self.sdp, data, warm_start=True, solver_opts=options)
                if self.backend == "scs" and raw["info"]["status_val"] == SCS_INTERRUPTED:
                    raise KeyboardInterrupt  # SCS took the signal, and CVXPY calls that a failure
                self.sdp.unpack_results(raw, chain, inverse)
        except cp.SolverError:
            return None
        if self.schur.dual_value is None or any(v.value is None for v, _ in self.allocations):
            return None
        information = self.program.fixed.copy()
        for (rows, region), (variable, unmix) in zip(self.clients, self.allocations, strict=True):
            # The back end's point may be slightly infeasible, so it is projected.
            shares, vectors = np.linalg.eigh(unmix.T @ variable.value @ unmix)
            points = projection.mirror(region, np.clip(shares[None], 0, 1))
            shares = projection.project(region, points).shares
            turned = vectors.T @ rows
            information += turned.T * shares @ turned
        dim = len(information)
        witnesses = divider(information)(self.program.loss), -self.schur.dual_value[:dim, dim:]
        return Proposal(max(witnesses, key=self.lower), self.program.upper(information))

    def lower(self, witness: Array) -> float:
        return self.program.lower(witness, sum(b.top(witness).sum() for b in self.program.blocks))
