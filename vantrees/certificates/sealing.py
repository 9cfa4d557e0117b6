"""A table's witness and choices under AES-SIV, keyed by its rows.

The witness's row for a parameter that one person alone informs, such as their site's intercept or a
rare level, is linear in their covariates. A site's choices come from its rows, and so does whether
it has any. So they are padded to a length that no row affects.
"""

import base64
import json
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from vantrees.base import checks
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.certificates import references, rows
from vantrees.proofs.claims import Claim
from vantrees.study.populations import Population
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules

Content = TypeVar("Content")
WIDEST = 26  # characters in a float or a place, with what separates it from the next


def sealed(claim: Claim) -> dict[str, Any]:
    """The keys `witness` and `choices` of a file."""
    problem, witness = claim.problem, claim.witness
    numbers = _sealed(witness.astype("<f8").tobytes(), problem)
    content: dict[str, Any] = {"witness": {"shape": witness.shape, "sealed": numbers}}
    if claim._choices or claim.constants == "sharp":
        terms = witness.shape[-1]
        splits = len(rows.searched(problem, Rules(claim.constants))) * 2 * terms**2
        splits += sum(_most_choices(own, terms) for c in problem.clients if (own := c.population))
        room = WIDEST * (splits + 3 * len(problem.clients) + 4)
        text = json.dumps(claim._choices).encode()
        content["choices"] = _sealed(text + b" " * (-len(text) % room), problem)
    return content


def _most_choices(population: Population, terms: int) -> int:
    """A site's own witness, and two clips for each deviation or else two matrices."""
    clips = 2 * len(population.deviations[1]) + 2 * terms
    return (len(population.varying) + clips) * terms + 1


def witness(given: object, problem: Problem) -> Array:
    with inside("witness"):
        entries = checks.table(given, ("shape", "sealed"), required=("shape", "sealed"))
        shape = entries["shape"]
        return _opened(entries["sealed"], problem, lambda x: np.frombuffer(x, "<f8").reshape(shape))


def choices(given: object, problem: Problem) -> object:
    with inside("choices"):
        return _opened(given, problem, json.loads) if given else {}


def _cipher(problem: Problem) -> Any:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

    source = references.source_of(problem)
    assert source
    return AESSIV(source.secret)


def _sealed(content: bytes, problem: Problem) -> str:
    return base64.b64encode(_cipher(problem).encrypt(content, None)).decode()


def _opened(text: Any, problem: Problem, read: Callable[[bytes], Content]) -> Content:
    from cryptography.exceptions import InvalidTag

    try:
        return read(_cipher(problem).decrypt(base64.b64decode(text), None))
    except (InvalidTag, TypeError, ValueError):
        raise InputError("it is damaged. Save the certificate again.") from None
