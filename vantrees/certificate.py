"""Self-contained proofs: a problem, a witness and a claim. Rechecking one needs no solver."""

import json
import math
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Literal

from vantrees import checks, schema, storage
from vantrees.assumptions import assumptions
from vantrees.checker import check
from vantrees.checks import Array
from vantrees.errors import InputError, inside
from vantrees.privacy import CONSTANTS, Constants
from vantrees.problem import Problem
from vantrees.rules import Rules
from vantrees.schema.reading import check_format

FORMAT = 1
KEYS = ("format", "lower_bound", "constants", "problem", "witness")

Strength = Literal["certified", "numerical"]


@dataclass(frozen=True, eq=False)
class Certificate:
    """The claim that `witness` proves `lower_bound` for `problem`."""

    problem: Problem
    witness: Array
    lower_bound: float
    constants: Constants

    def save(self, path: storage.FilePath) -> None:
        """Write JSON. An existing file is replaced whole or not at all."""
        content = {
            "format": FORMAT,
            "lower_bound": schema.json_number(self.lower_bound),
            "constants": self.constants,
            "problem": schema.problem_table(self.problem),
            "witness": self.witness.tolist(),
        }
        with storage.replacing(path) as draft:
            draft.write_text(json.dumps(content, allow_nan=False) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: storage.FilePath) -> "Certificate":
        """Read a certificate, without checking its claim."""
        with inside(path):
            content = storage.read_document(Path(path), "JSON")
            if not isinstance(content, dict) or "format" not in content:
                raise InputError("not a certificate. Make one with `vantrees bound --certificate`.")
            check_format(content["format"], FORMAT)
            entries = checks.table(content, KEYS, required=KEYS)
            with inside("problem"):
                document = schema.Document(entries["problem"])
                if "model" in document.tables:
                    raise InputError("a certificate states each client's information, not a model.")
                problem = document.explicit_problem()
            claim = entries["lower_bound"]
            return cls(
                problem,
                checks.array("witness", entries["witness"]),
                math.inf if claim == "inf" else checks.number("lower_bound", claim, most=math.inf),
                checks.choice("constants", entries["constants"], CONSTANTS),
            )


@dataclass(frozen=True)
class Verification:
    """`lower_bound` is the claim if that is verified, and otherwise what the witness does prove."""

    verified: bool
    lower_bound: float
    claimed: float
    strength: Strength
    constants: Constants
    assumptions: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.verified


def verify(certificate: Certificate | storage.FilePath) -> Verification:
    """Recompute the budgets, the prior's information and the bound, in ball arithmetic."""
    if isinstance(certificate, str | PathLike):
        certificate = Certificate.load(certificate)
    if not isinstance(certificate, Certificate):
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
