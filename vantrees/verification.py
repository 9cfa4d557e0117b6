"""Rechecking a proof, alone or against a study."""

from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Literal

from vantrees import checks, files, storage
from vantrees.assumptions import assumptions
from vantrees.certificate import Certificate, Strength, well_formed
from vantrees.checker import check
from vantrees.differences import differences
from vantrees.errors import InputError, inside
from vantrees.files import references
from vantrees.files.certificates import Stored
from vantrees.privacy import Constants
from vantrees.problem import Problem
from vantrees.rules import Rules, Study, problem_of
from vantrees.shown import Shown

if TYPE_CHECKING:
    from vantrees.reports.render import Report

Origin = Literal["certificate", "table", "study"]


@dataclass(frozen=True, repr=False)
class Verification(Shown):
    """`lower_bound` is the claim if that is verified, and otherwise what the witness does prove.

    `problem` is what it was checked on, with information that came from the "certificate", from its
    "table" or from the "study": `checked` says which. If the proof is about another table or study,
    `mismatch` says how, `problem` is None and `lower_bound` is 0.
    """

    verified: bool
    lower_bound: float
    claimed: float
    strength: Strength
    constants: Constants
    assumptions: tuple[str, ...]
    checked: Origin
    problem: Problem | None
    mismatch: str | None = None

    def __bool__(self) -> bool:
        return self.verified

    def __repr__(self) -> str:
        return f"Verification(verified={self.verified}, lower_bound={self.lower_bound!r})"

    def _report(self) -> "Report":
        from vantrees.reports.verification import of_verification

        return of_verification(self)


def verify(
    certificate: Certificate | storage.FilePath, study: Study | files.Source | None = None
) -> Verification:
    """Recheck a proof in ball arithmetic, with no solver.

    `certificate` is a `Certificate`, or the path of a saved one. The budgets, the prior's
    information and that of a table's sites are recomputed. With a `study`, or whatever `load`
    takes, the proof must be about that study, whose own numbers and caveats then count.

    Returns a result that is true only if the claim holds. It has `verified`, `claimed`,
    `lower_bound` (the claim if it holds, and otherwise what the witness does prove), `strength`,
    `constants`, `assumptions`, `checked`, `problem` and `mismatch`.

    Raises `InputError` if a file is unreadable or malformed. A false claim is no error.
    """
    if isinstance(certificate, Certificate):  # it may have been made by hand
        return _checked(well_formed(*vars(certificate).values()), _loaded(study), "certificate")
    if not isinstance(certificate, str | PathLike):
        raise InputError(
            f"verify takes a path or a bound's .certificate; found {checks.shown(certificate)}."
        )
    stored, study = Stored.read(certificate), _loaded(study)
    origin: Origin = "table" if "table" in stored.entries else "certificate"
    try:
        return _checked(stored.opened(study), study, origin)
    except references.OtherTableError as error:
        return _mismatch(stored.claim, stored.constants, study, error.reason)


def _loaded(study: Study | files.Source | None) -> Study | None:
    return study if isinstance(study, Study | None) else files.load(study)


def _checked(certificate: Certificate, study: Study | None, origin: Origin) -> Verification:
    problem, claim, rules = (
        certificate.problem,
        certificate.lower_bound,
        Rules(certificate.constants),
    )
    if study is not None:
        problem = problem_of(study, rules)
        if difference := next(differences(certificate.problem, problem), None):
            return _mismatch(claim, rules.constants, study, difference)
    with inside("witness"):
        proved = check(problem, certificate.witness, rules).value
    return Verification(
        claim <= proved,
        min(proved, claim),
        claim,
        "numerical" if problem.caveats else "certified",
        rules.constants,
        assumptions(problem, rules.constants, problem.caveats),
        "study" if study else origin,
        problem,
    )


def _mismatch(claim: float, constants: Constants, study: Study | None, how: str) -> Verification:
    checked: Origin = "study" if study else "table"
    return Verification(False, 0.0, claim, "numerical", constants, (), checked, None, how)
