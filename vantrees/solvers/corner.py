"""A `MatrixDerivative` in single precision that skips what is zero.

Two shares that are both 0, or both 1, do not respond to each other. The rest of a client's slopes
is a corner, of the shares above 0 against those below 1, and that corner's transpose. With Z = L'Y,
M changes there by [L'D, Z D'] [Z, L']', in which only the corner's short side meets D.
"""

import numpy as np

from vantrees.base.checks import Array
from vantrees.solvers.matrix_blocks import MatrixBlock, MatrixMove, diagonals, slopes_between
from vantrees.solvers.projection import Response


def sides(shares: Array) -> tuple[slice, slice]:
    """Of a corner that serves every row of `shares`, the short side first."""
    rank = shares.shape[1]
    empty, full = (
        int(shares.any(axis=0).argmax()),
        int(np.argmax((shares[:, ::-1] < 1).any(axis=0))),
    )
    used, spare = slice(empty, rank), slice(0, rank - full)
    return (used, spare) if empty >= full else (spare, used)


def is_quicker(move: MatrixMove) -> bool:
    (_, rank, dim), terms = move.block.rows.shape, move.seen.shape[2]
    short, long = (side.stop - side.start for side in sides(move.block.shares))
    work: int = short * (2 * dim * terms + long * (dim + terms))
    return bool(work < rank * terms * (dim + rank))


class CornerDerivative:
    stiffness = 0.0

    def __init__(self, move: MatrixMove, steps: Array) -> None:
        self.move, response = move, move.response(steps)
        shares, rows, seen = move.block.shares, move.block.rows, move.seen
        self.short, self.long = short, long = sides(shares)
        both = slice(max(short.start, long.start), min(short.stop, long.stop))
        # The square that the corner shares with its transpose, to which each gives half.
        down, across = (slice(both.start - s.start, both.stop - s.start) for s in (short, long))
        self.square = slice(None), down, across
        self.slopes = slopes_between(shares, response, steps, 1e-9, short, long).astype(np.float32)
        self.slopes[self.square] /= 2
        normals = [normal[:, both] for normal in response.normals]
        self.response = Response(response.points[:, both], response.slopes[:, both], normals)
        self.rows, self.seen = (
            each[:, short].astype(np.float32).reshape(-1, each.shape[2]) for each in (rows, seen)
        )
        self.far = np.concatenate([seen[:, long], rows[:, long]], axis=2, dtype=np.float32)

    def __call__(self, direction: Array) -> Array:
        return self._gathered(self._shift(self._push(direction)))

    def drift(self) -> Array:
        push = self.move.change[:, self.short, self.long].astype(np.float32)
        return self._gathered(self._shift(push))

    def ahead(self, direction: Array) -> MatrixBlock:
        push, half = self._push(direction), np.zeros(self.move.change.shape, np.float32)
        push += self.move.change[:, self.short, self.long]
        half[:, self.short, self.long] = self._shift(push)
        return self.move.block.led(half + half.mT)

    def _push(self, direction: Array) -> Array:
        single, terms = direction.astype(np.float32), direction.shape[1]
        near = np.empty((len(self.rows), self.far.shape[2]), np.float32)
        np.matmul(self.rows, single, out=near[:, :terms])
        np.matmul(self.seen, single.T, out=near[:, terms:])
        push: Array = near.reshape(len(self.far), -1, near.shape[1]) @ self.far.mT
        return push

    def _shift(self, push: Array) -> Array:
        push *= self.slopes
        self.response.balance(diagonals(push[self.square]))
        return push

    def _gathered(self, shift: Array) -> Array:
        near, terms = (shift @ self.far).reshape(len(self.rows), -1), self.seen.shape[1]
        total: Array = self.rows.T @ near[:, :terms] + near[:, terms:].T @ self.seen
        return total
