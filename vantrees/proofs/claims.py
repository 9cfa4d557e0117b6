"""A claim of a lower bound, and the verdict on it."""

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from vantrees.base import checks
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.display.shown import Shown
from vantrees.numerics.matrices import Factor
from vantrees.privacy import CONSTANTS, Constants
from vantrees.proofs.assumptions import assumptions
from vantrees.proofs.checker import ROUGH, WIDEST, Choices, check
from vantrees.proofs.differences import differences, places
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules, Study, is_trusting, problem_of

Strength = Literal["certified", "numerical"]
Origin = Literal["certificate", "table", "study"]
WIDTHS = ROUGH, WIDEST, 0  # each decides a claim that the one before leaves open


@dataclass(frozen=True, eq=False)
class Claim:
    """That `witness` proves `lower_bound` for `problem`."""

    problem: Problem
    witness: Array = field(repr=False)
    lower_bound: float
    constants: Constants
    _choices: Choices = field(default_factory=dict, repr=False)


@dataclass(frozen=True, repr=False)
class Verification(Shown):
    """`lower_bound` is the claim if that is verified, and otherwise what the witness does prove.

    `problem` is what it was checked on, with information that came from the "certificate", from its
    "table" or from the "study": `checked` says which. If the proof is about another table or study,
    `mismatch` says how, `problem` is None and `lower_bound` is 0. `exact` tells whether Arb alone
    checked it.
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
    exact: bool = False

    def __bool__(self) -> bool:
        return self.verified

    def __repr__(self) -> str:
        return f"Verification(verified={self.verified}, lower_bound={self.lower_bound!r})"


def judge(claim: Claim, study: Study | None, origin: Origin, exact: bool) -> Verification:
    """With a `study`, the check runs on that study's own numbers. With `exact`, only in Arb."""
    claim = well_formed(*vars(claim).values())
    problem, claimed, rules = claim.problem, claim.lower_bound, Rules(claim.constants)
    choices = claim._choices
    if study is not None:
        problem, origin = problem_of(study, rules), "study"
        if difference := next(differences(claim.problem, problem), None):
            return mismatch(claimed, rules.constants, origin, difference)
        if choices and is_trusting(problem):
            problem = _reordered(problem, places(claim.problem, problem))
        elif choices:
            choices = _moved(choices, places(claim.problem, problem))
    with inside("witness"):
        for widest in (0,) if exact else WIDTHS:
            proof = check(problem, claim.witness, rules, choices, widest=widest)
            if not 0 < claimed - proof.value <= 3 * proof.width * proof.value:
                break
    proved = proof.value
    return Verification(
        claimed <= proved,
        min(proved, claimed),
        claimed,
        "numerical" if problem.caveats else "certified",
        rules.constants,
        assumptions(problem, rules.constants, problem.caveats),
        origin,
        problem,
        exact=not widest,
    )


def _moved(choices: Choices, to: Mapping[int, int]) -> Choices:
    """A study may list the clients in another order, and their choices go with them."""
    return {
        kind: {str(new): own.get(str(old), ()) for old, new in to.items()}
        for kind, own in choices.items()
    }


def _reordered(problem: Problem, to: Mapping[int, int]) -> Problem:
    """A curator has one list of choices, which follows the order of the proof's clients."""
    return replace(problem, clients=[problem.clients[to[old]] for old in sorted(to)])


def mismatch(claimed: float, constants: Constants, origin: Origin, how: str) -> Verification:
    return Verification(False, 0.0, claimed, "numerical", constants, (), origin, None, how)


def checked_claim(claim: object) -> float:
    is_infinite = isinstance(claim, float) and claim == math.inf
    return math.inf if is_infinite else checks.number("lower_bound", claim, most=sys.float_info.max)


def well_formed(
    problem: Problem, witness: Any, claim: object, constants: object, choices: object
) -> Claim:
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
    return Claim(problem, witness, checked_claim(claim), chosen, _checked_choices(choices))


def _checked_choices(given: object) -> Choices:
    if not (isinstance(given, Mapping) and all(isinstance(x, Mapping) for x in given.values())):
        raise InputError("choices must be a table of tables. Save the certificate again.")
    return {
        kind: {place: checks.array("choices", x).ravel().tolist() for place, x in own.items()}
        for kind, own in given.items()
    }
