"""What every solver takes and returns."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from numpy.linalg import LinAlgError

from vantrees.base.checks import Array
from vantrees.solvers.program import Block, Program

TIME_LIMIT = "reached the time limit"
FAILED = "failed"
NUMERICAL_ERRORS = (ArithmeticError, LinAlgError)


@dataclass(frozen=True)
class Stop:
    """Stop at a relative gap of `tol`, or when `time.monotonic()` passes `deadline`."""

    tol: float = 1e-6
    deadline: float = math.inf
    on_gap: Callable[[float], None] = lambda gap: None

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()


@dataclass(frozen=True, eq=False)
class Proposal:
    """A witness, and the value of a feasible allocation. `trouble` says why it stopped early.

    `blocks` hold the last allocation, if the solver keeps one.
    """

    witness: Array
    upper: float
    trouble: str | None = None
    blocks: Sequence[Block] = ()


class Solver(Protocol):
    def __call__(self, program: Program, stop: Stop, /) -> Proposal: ...
