"""Self-contained proofs: a problem, a witness and a claim. Rechecking one needs no solver."""

import json
import math
import sys
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from vantrees import checks, schema, storage
from vantrees.assumptions import assumptions
from vantrees.checker import check
from vantrees.checks import Array
from vantrees.errors import InputError, inside
from vantrees.matrices import Factor
from vantrees.privacy import CONSTANTS, Constants
from vantrees.problem import Problem
from vantrees.rules import Rules
from vantrees.schema.reading import check_format
from vantrees.shown import Shown

if TYPE_CHECKING:
    from vantrees.reports.render import Report

FORMAT = 1
KEYS = ("format", "lower_bound", "constants", "problem", "witness")

Strength = Literal["certified", "numerical"]


@dataclass(frozen=True, eq=False)
class Certificate:
    """The claim that `witness` proves `lower_bound` for `problem`. Only `verify` judges it.

    Take one from `Bound.certificate` or `Certificate.load`. `problem` has every matrix written
    out, so a certificate is not private. `witness` is the matrix Y of docs/mathematics.md, or its
    diagonal. `lower_bound` is on the mean squared error, and may be infinite. `constants` is
    "published" or "sharp".
    """

    problem: Problem
    witness: Array
    lower_bound: float
    constants: Constants

    def save(self, path: storage.FilePath) -> None:
        """Write JSON to `path`. An existing file is replaced whole or not at all.

        Raises `InputError` if the path cannot be written, or the file would be too large to load.
        """
        numbers = self.witness.size + sum(c.fisher.values.size for c in self.problem.clients)
        if numbers > storage.MOST_VALUES or not storage.is_readable_json(text := self._json()):
            raise InputError(
                f"cannot write {path}: a certificate has at most {storage.MOST_VALUES:,} values "
                "and 1 GiB. In Python, verify(bound.certificate) needs no file."
            )
        with storage.replacing(path) as draft:
            draft.write_text(text, encoding="utf-8")

    def _json(self) -> str:
        content = {
            "format": FORMAT,
            "lower_bound": schema.json_number(self.lower_bound),
            "constants": self.constants,
            "problem": schema.problem_table(self.problem),
            "witness": self.witness.tolist(),
        }
        return json.dumps(content, allow_nan=False) + "\n"

    @classmethod
    def load(cls, path: storage.FilePath) -> "Certificate":
        """Read the certificate at `path`, without checking its claim. No other file is read.

        Raises `InputError` if the file cannot be read or is not a well-formed certificate.
        """
        with inside(path):
            is_toml = Path(path).suffix.lower() == ".toml"
            content = None if is_toml else storage.read_document(Path(path), "JSON")
            if not isinstance(content, dict) or "format" not in content or "clients" in content:
                raise InputError("not a certificate. Make one with `vantrees bound --certificate`.")
            check_format(content["format"], FORMAT)
            entries = checks.table(content, KEYS, required=KEYS)
            with inside("problem"):
                document = schema.Document(entries["problem"])
                if "model" in document.tables:
                    raise InputError("a certificate states each client's information, not a model.")
                problem = document.explicit_problem()
            claim = entries["lower_bound"]
            claim = math.inf if claim == "inf" else _finite_claim(claim)
            return _well_formed(problem, entries["witness"], claim, entries["constants"])


def _finite_claim(claim: object) -> float:
    return checks.number("lower_bound", claim, most=sys.float_info.max)


def _well_formed(problem: Problem, witness: Any, claim: float, constants: object) -> Certificate:
    if not isinstance(problem, Problem):
        raise InputError(f"problem must be a Problem; found {checks.shown(problem)}.")
    witness, loss = checks.array("witness", witness), problem.loss_weights
    # The checker starts on matrices as wide as the witness, which a short file could make huge.
    terms = len(loss.values) if isinstance(loss, Factor) else problem.dim
    if witness.ndim == 2 and witness.shape[1] > terms:
        raise InputError(
            f"witness: it has {witness.shape[1]} columns, but the loss has at most {terms} terms."
        )
    claim = claim if claim == math.inf else _finite_claim(claim)
    return Certificate(problem, witness, claim, checks.choice("constants", constants, CONSTANTS))


@dataclass(frozen=True, repr=False)
class Verification(Shown):
    """`lower_bound` is the claim if that is verified, and otherwise what the witness does prove."""

    verified: bool
    lower_bound: float
    claimed: float
    strength: Strength
    constants: Constants
    assumptions: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.verified

    def __repr__(self) -> str:
        return f"Verification(verified={self.verified}, lower_bound={self.lower_bound!r})"

    def _report(self) -> "Report":
        from vantrees.reports.verification import of_verification

        return of_verification(self)


def verify(certificate: Certificate | storage.FilePath) -> Verification:
    """Recheck a proof in ball arithmetic, with no solver.

    `certificate` is a `Certificate`, or the path of a saved one. The budgets and the prior's
    information are recomputed from the problem in it, so read that problem too.

    Returns a result that is true only if the claim holds. It has `verified`, `claimed`,
    `lower_bound` (the claim if it holds, and otherwise what the witness does prove), `strength`,
    `constants` and `assumptions`.

    Raises `InputError` if the certificate is unreadable or malformed. A false claim is no error.
    """
    if isinstance(certificate, str | PathLike):
        certificate = Certificate.load(certificate)
    elif isinstance(certificate, Certificate):  # it may have been made by hand
        certificate = _well_formed(*vars(certificate).values())
    else:
        raise InputError(
            f"verify takes a path or a bound's .certificate; found {checks.shown(certificate)}."
        )
    problem, claim = certificate.problem, certificate.lower_bound
    with inside("witness"):
        proved = check(problem, certificate.witness, Rules(certificate.constants)).value
    strength: Strength = "numerical" if problem.caveats else "certified"
    rests_on = assumptions(problem, certificate.constants, problem.caveats)
    return Verification(
        claim <= proved, min(proved, claim), claim, strength, certificate.constants, rests_on
    )
