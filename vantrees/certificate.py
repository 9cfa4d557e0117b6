"""A proof: a problem, a witness and a claim. Rechecking one needs no solver."""

import math
import sys
from dataclasses import dataclass, field
from typing import Any, Literal

from vantrees import checks, storage
from vantrees.checks import Array
from vantrees.errors import InputError
from vantrees.matrices import Factor
from vantrees.privacy import CONSTANTS, Constants
from vantrees.problem import Problem

Strength = Literal["certified", "numerical"]


@dataclass(frozen=True, eq=False)
class Certificate:
    """The claim that `witness` proves `lower_bound` for `problem`. Only `verify` judges it.

    Take one from `Bound.certificate` or `Certificate.load`. `witness` is the matrix Y of
    docs/mathematics.md, or its diagonal. `lower_bound` is on the mean squared error, and may be
    infinite. `constants` is "published" or "sharp".
    """

    problem: Problem
    witness: Array = field(repr=False)
    lower_bound: float
    constants: Constants

    def save(self, path: storage.FilePath, *, embed_rows: bool = False) -> None:
        """Write JSON to `path`. An existing file is replaced whole or not at all.

        The file refers to a site table by its path and a fingerprint. With `embed_rows`, which is
        for public data, it needs no table, and rows can be read from it.

        Raises `InputError` if the path cannot be written, or the file would be too large to load.
        """
        from vantrees.files import certificates

        certificates.save(self, path, checks.flag("embed_rows", embed_rows))

    @classmethod
    def load(cls, path: storage.FilePath) -> "Certificate":
        """Read the certificate at `path`, and the table that it refers to. No claim is checked.

        Raises `InputError` if a file cannot be read, the certificate is malformed, or the table
        has changed.
        """
        from vantrees.files import certificates

        return certificates.Stored.read(path).opened()


def checked_claim(claim: object) -> float:
    is_infinite = isinstance(claim, float) and claim == math.inf
    return math.inf if is_infinite else checks.number("lower_bound", claim, most=sys.float_info.max)


def well_formed(problem: Problem, witness: Any, claim: object, constants: object) -> Certificate:
    if not isinstance(problem, Problem):
        raise InputError(f"problem must be a Problem; found {checks.shown(problem)}.")
    witness, loss = checks.array("witness", witness), problem.loss_weights
    # The checker starts on matrices as wide as the witness, which a short file could make huge.
    terms = len(loss.values) if isinstance(loss, Factor) else problem.dim
    if witness.ndim == 2 and witness.shape[1] > terms:
        raise InputError(
            f"witness: it has {witness.shape[1]} columns, but the loss has at most {terms} terms."
        )
    chosen = checks.choice("constants", constants, CONSTANTS)
    return Certificate(problem, witness, checked_claim(claim), chosen)
