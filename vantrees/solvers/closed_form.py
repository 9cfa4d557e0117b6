"""Programs with nothing left to allocate."""

from vantrees.solvers.program import Program, divider
from vantrees.solvers.protocol import Proposal, Stop


def solve(program: Program, stop: Stop) -> Proposal:
    """Y = K^-1 C at the even allocation.

    That is optimal when the reduction has left no client constrained. For a loss of rank one it
    gives C'(J_pi + sum min(1, k_l) J_l)^-1 C. Otherwise it is a valid first guess.
    """
    information = sum((block.information() for block in program.blocks), program.fixed)
    return Proposal(divider(information, ridge=0)(program.loss), program.upper(information))
