"""A sample of a table's rows, on which the search can find its way."""

from collections.abc import Iterator, Sequence

import numpy as np

from vantrees.numerics.matrices import whitening
from vantrees.proofs.row_batches import Piece

# Rows in a sample: for each entry of the witness, and at each site for each entry of its choices.
FOR_A_PARAMETER, FOR_A_CHOICE = 4000, 500


def sampled(whole: Sequence[Piece], terms: int) -> list[Piece] | None:
    """A weighted sample of the rows, or None if it would not be much smaller.

    A row's chance follows its leverage, so all that are rare or far out are kept. Chances are
    powers of 2, and the rows of one chance make a piece.
    """
    heights = np.array([len(piece.values) for piece in whole])
    share = FOR_A_PARAMETER * terms * max(len(piece.places) for piece in whole) / heights.sum()
    sizes = np.maximum(share * heights, FOR_A_CHOICE * terms**2)
    is_thinned = (2 * sizes < heights) & [piece.people is None for piece in whole]
    if 3 * np.where(is_thinned, sizes, heights).sum() > heights.sum():
        return None
    random, found = np.random.default_rng(0), list[Piece]()
    for piece, size, thin in zip(whole, sizes, is_thinned, strict=True):
        found += _strata(piece, size, random) if thin else [piece]
    return found


def _strata(piece: Piece, size: float, random: np.random.Generator) -> Iterator[Piece]:
    values = piece.values
    basis = whitening(values.T @ values)
    parts = (values[at : at + 2048] @ basis for at in range(0, len(values), 2048))
    leverages = np.concatenate([np.einsum("ij,ij->i", part, part) for part in parts])
    chances = size * (0.9 * leverages / max(basis.shape[1], 1) + 0.1 / len(values))
    halvings = np.maximum(np.rint(-np.log2(chances)), 0).astype(np.intp)
    for k in np.flatnonzero(np.bincount(halvings)).tolist():
        at = np.flatnonzero(halvings == k)
        kept = random.choice(at, -(-len(at) >> k), replace=False)
        weight, spare = (x * len(at) / len(kept) for x in (piece.weight, piece.spare))
        yield piece._replace(values=values[kept], weight=weight, spare=spare)
