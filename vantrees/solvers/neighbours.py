"""The optimum when a few clients change, from today's program and its last allocations.

Among many clients one step of Newton's is enough, in which the others respond as today's
derivatives say. One move of all the allocations then gives the upper value.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from vantrees.base.checks import Array
from vantrees.solvers import bold, newton
from vantrees.solvers.allowed import regions_of
from vantrees.solvers.factors import EPSILON
from vantrees.solvers.matrix_blocks import MatrixBlock
from vantrees.solvers.memory import Memory
from vantrees.solvers.program import RIDGE, Block, Derivative, Program
from vantrees.solvers.protocol import NUMERICAL_ERRORS, Proposal, Stop
from vantrees.solvers.proximal import ROUNDING, Point, Proximal
from vantrees.study.clients import Client
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules

LENGTH, LONGEST = 200, 1e5  # over the natural step: of a move, and of a changed client's first
SMALL = 1e-2  # the error that one step may remove
ACCURACY = 0.003


class Optimum(Memory):
    """It solves just as without a memory. If all clients have matrices, it keeps the `program`,
    with the last allocations as its blocks and the witness as its start."""

    program: Program | None = None

    def solve(self, program: Program, stop: Stop) -> Proposal:
        proposal = newton.solve(program, stop)
        if bold.applies(program) and not proposal.trouble:
            self.program = replace(program, blocks=proposal.blocks, start=proposal.witness)
        return proposal


class Neighbour(NamedTuple):
    """In the user's units: a witness that nobody has judged, and an allocation's value."""

    witness: Array
    upper: float


class Neighbours:
    """Of the `problem`, whose `program` an `Optimum` kept."""

    def __init__(self, problem: Problem, rules: Rules, program: Program, stop: Stop) -> None:
        assert program.start is not None
        self.problem, self.rules, self.program, self.stop = problem, rules, program, stop
        self.basis = program.restore(np.eye(len(program.fixed)))
        sends = regions_of(problem.clients, problem.dim, rules, program.loss.shape[1])[0] > 0
        self.places = np.cumsum(sends) * sends  # as the blocks count them
        self.today = search = Proximal(program, stop, map)
        tops = search.judge(program.start)
        multiple = search.lower / float(np.vdot(program.start, program.loss))
        self.witness, search.upper = multiple * program.start, search.lower
        search.steps = [LENGTH * s for s in search.natural_steps([multiple**2 * t for t in tops])]
        self.point = search.at(self.witness, RIDGE)

    @cached_property
    def derivatives(self) -> list[Derivative]:
        return self.today.derivatives(self.point, self.today.steps)

    def proposals(self, changed: Problem, places: Sequence[int]) -> Iterator[Neighbour]:
        """For other sizes or budgets at these places. The second takes longer than the first."""
        with suppress(*NUMERICAL_ERRORS):
            search = self._exchanged(places, [changed.clients[place] for place in places])
            point, enough = self._point(search.program, self.witness), self.stop.tol / 2
            if enough < point.error / self.today.lower < SMALL:
                point = search.at(self._stepped(point), RIDGE)
            if point.error / self.today.lower < 2 * enough:
                yield self._neighbour(self._stepped(point), point)
            blocks = [move.block for move in point.moves] or search.blocks
            program = replace(search.program, blocks=blocks, start=point.witness)
            found = newton.solve(program, self.stop)
            # Its own upper value blends in today's even allocation, which may be gone.
            point = self._point(replace(program, blocks=found.blocks), found.witness)
            yield self._neighbour(found.witness, point)

    def _exchanged(self, places: Sequence[int], clients: Sequence[Client]) -> Proximal:
        """Today's allocations, and these clients' best for today's witness."""
        fixed, steps = self.program.fixed, []
        blocks: list[Block] = []
        left = {place for place in places if self.places[place]}
        for move, own in zip(self.point.moves, self.today.steps, strict=True):
            block = cast(MatrixBlock, move.block)
            left -= {place for place in left if self.places[place] in block.places}
            if (stay := ~np.isin(block.places, self.places[places])).any():
                blocks.append(
                    MatrixBlock(block.rows[stay], block.regions[stay], block.shares[stay])
                )
                steps.append(own[stay])
        for place in left:  # privacy did not constrain them
            fixed = fixed - self._whole(self.problem.clients[place]).information()
        for block in map(self._whole, clients):
            if block.regions.even(block.rows.shape[1]) == 1:
                fixed = fixed + block.information()
            elif block.size:
                step = block.pace / np.maximum(block.top(self.witness), ROUNDING * self.today.lower)
                empty = replace(block, shares=0 * block.shares)
                blocks.append(empty.move(self.witness, LONGEST * step).block)
                steps.append(LENGTH * step)
        search = Proximal(replace(self.program, fixed=fixed, blocks=blocks), self.stop, map)
        search.steps = steps
        return search

    def _whole(self, client: Client) -> MatrixBlock:
        """With every share at 1, whatever its region allows."""
        terms, basis = self.program.loss.shape[1], self.basis
        largest, regions = regions_of([client], self.problem.dim, self.rules, terms)
        weight = float(largest[0]) * client.count * client.n * client.scale
        values, vectors = np.linalg.eigh(weight * basis.T @ client.fisher.times(basis))
        kept = values > len(values) * EPSILON * abs(values[-1])
        rows = (vectors[:, kept] * np.sqrt(values[kept])).T
        return MatrixBlock(rows[None], regions.freed(terms), np.ones((1, len(rows))))

    def _point(self, program: Program, witness: Array) -> Point:
        """The allocations stay as they are."""
        information = sum((block.information() for block in program.blocks), program.fixed)
        return Point(witness, (), information, program.loss - information @ witness, 0, RIDGE)

    def _stepped(self, point: Point) -> Array:
        floor = 0.01 * self.stop.tol * self.today.lower
        step = self.today.direction(point, self.derivatives, point.residual, ACCURACY, floor)
        return point.witness + step

    def _neighbour(self, witness: Array, point: Point) -> Neighbour:
        program = self.program
        return Neighbour(program.restore(witness), point.upper(program.loss) * program.scale)
