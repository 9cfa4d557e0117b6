"""Warm starts: what one solve leaves for the next. A poor memory costs time, and nothing else."""

from collections.abc import Sequence
from dataclasses import replace

from vantrees.base.checks import Array
from vantrees.numerics.matrices import Matrix, are_same
from vantrees.solvers import newton
from vantrees.solvers.factors import Compact, factorise
from vantrees.solvers.program import Allotment, Program
from vantrees.solvers.protocol import Proposal, Stop


class Memory:
    """The last factors, allocations by place, and witness in the user's units."""

    def __init__(self) -> None:
        self.stacks: list[Compact] = []
        self.states: dict[int, Allotment] = {}
        self.witness: Array | None = None
        self._factorised: tuple[Sequence[Matrix], int] = (), 0

    def factors(self, matrices: Sequence[Matrix], dim: int) -> list[Compact]:
        known, known_dim = self._factorised
        if (dim, len(matrices)) != (known_dim, len(known)) or not all(
            map(are_same, known, matrices)
        ):
            self.stacks, self._factorised = factorise(matrices, dim), (matrices, dim)
        return self.stacks

    def solve(self, program: Program, stop: Stop) -> Proposal:
        proposal = None
        if self.witness is not None and self.witness.shape == program.restore(program.loss).shape:
            proposal = self._resumed(replace(program, start=program.express(self.witness)), stop)
        if proposal is None or proposal.trouble:
            self.states = {}
            proposal = self._resumed(program, stop)
        self.witness = program.restore(proposal.witness)
        self.states = {
            place: state
            for block in proposal.blocks
            for place, state in zip(block.places.tolist(), block.states(), strict=True)
        }
        return proposal

    def _resumed(self, program: Program, stop: Stop) -> Proposal:
        blocks = [
            block.resumed([self.states.get(place) for place in block.places.tolist()])
            for block in program.blocks
        ]
        return newton.solve(replace(program, blocks=blocks), stop)
