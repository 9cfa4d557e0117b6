"""What a proof shows beyond its number: limits, weak directions and warnings."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from vantrees.base import limits
from vantrees.base.checks import Array, some
from vantrees.base.rounding import rounded_down, rounded_up
from vantrees.bounds import design_notes
from vantrees.certificates import rows
from vantrees.numerics.matrices import Dense
from vantrees.privacy import Public, Renyi, Score
from vantrees.privacy.overlaps import gamma
from vantrees.proofs.checker import Proof
from vantrees.solvers import Solution
from vantrees.study import losses
from vantrees.study.clients import Client, RowsClient, place_of
from vantrees.study.function_priors import FunctionPrior, Unseen
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules, Submodel, is_trusting
from vantrees.study.score_rows import SCALAR

Limit = Literal["privacy", "bits", "privacy and bits", "sample size", "grid", "irrelevant"]
COSTLY: tuple[Limit, ...] = "privacy", "bits", "privacy and bits"
SLIGHT_COST = 1e-4  # a client that loses less of its information is not limited by privacy
POOLED = "all sites together"


class Note(str):
    """A note whose numbers differ from one study to the next. Its `topic` does not."""

    topic = ""

    @classmethod
    def on(cls, topic: str, text: str) -> "Note":
        (note := cls(text)).topic = topic
        return note


@dataclass(frozen=True)
class ClientResult:
    """One entry of the problem's clients, seen along the directions that decide the bound.

    Privacy, and its `bits` if the bound counts them, let the fraction `passed` of the client's
    information through, and that is the fraction `share` of all information, the prior's included.
    `budget` is the paper's k = kappa n, with the chosen constants. The sharp bound passes less than
    k allows. At a small site of a table, whatever is computed from the covariates is None.
    """

    name: str
    n: int
    count: int
    budget: float | None
    passed: float | None
    share: float | None
    limit: Limit | None
    bits: int | None = None

    @property
    def worth(self) -> float | None:
        """The number of open records that tell as much as its `n` private ones: n `passed`."""
        return None if self.passed is None else self.n * self.passed


@dataclass(frozen=True)
class Direction:
    """A unit vector by its largest entries, and the fraction of the bound that lies along it."""

    entries: dict[str, float]
    share: float


def clients(problem: Problem, proof: Proof) -> tuple[ClientResult, ...]:
    is_relevant = proof.available > 1e-15
    shares = np.divide(proof.passed, proof.available, out=0 * proof.passed, where=is_relevant)
    unused: Limit = "grid" if isinstance(problem.prior, Unseen) else "irrelevant"
    kinds: tuple[Limit, ...] = unused, "privacy", "sample size"
    columns = (
        np.asarray(proof.budgets),
        np.minimum(shares, 1),
        proof.passed,
        is_relevant * (1 + (shares > 1 - SLIGHT_COST)),
    )
    results = []
    for ((name, n, count), is_small, has_radius), k, passed, share, kind in zip(
        _senders(problem), *(column.tolist() for column in columns), strict=True
    ):
        if is_small:
            results.append(
                ClientResult(name, n, count, None if has_radius else k, None, None, None)
            )
        else:
            results.append(ClientResult(name, n, count, k, passed, share, kinds[kind]))
    return tuple(results)


def _senders(problem: Problem) -> Iterator[tuple[tuple[str, int, int], bool, bool]]:
    """The name, n and count of each; whether it is small; and whether it has its own radius."""
    listed, radii = problem.clients, problem._roster.each(_has_own_radius).tolist()
    if is_trusting(problem):
        sizes = {c.site or place: c.n * c.count for place, c in enumerate(listed)}
        yield (POOLED, sum(sizes.values()), 1), all(c._is_small for c in listed), any(radii)
        return
    for place, (c, has_radius) in enumerate(zip(listed, radii, strict=True)):
        yield (c.name or place_of(place, None), c.n, c.count), c._is_small, has_radius


def records_lost(clients: Sequence[ClientResult]) -> float:
    paying = (client for client in clients if client.limit in COSTLY)
    return sum((c.count * (c.n - (c.worth or 0)) for c in paying), 0.0)


def _has_own_radius(client: Client) -> bool:
    """Whether the budget rests on the radius of the client's scores."""
    score = getattr(client.privacy, "score", None)
    return isinstance(score, Score) and score.kind == "radius"


def directions(problem: Problem, solution: Solution, most: int = 3) -> tuple[Direction, ...]:
    """The top eigenvectors of C'K^-1 C, which C'Y is proportional to."""
    witness, names = solution.witness, problem.parameters
    if would_tell_a_row(problem, solution.blind_spot):
        return ()
    if solution.blind_spot is not None:
        return (_direction(solution.blind_spot, 1.0, names),)
    if isinstance(problem.prior, FunctionPrior):
        return ()  # the error is spread over the frequencies, and the resolution says how far
    if witness.ndim == 1:
        errors = np.abs(witness) * np.sqrt(problem.loss_weights.values)
        worst = np.argsort(-errors, kind="stable")[:most]
        vectors = [np.arange(problem.dim) == place for place in worst]
    else:
        columns = losses.columns(problem.loss_weights, problem.dim)
        cross = columns.T @ witness
        errors, turns = np.linalg.eigh(cross + cross.T)
        worst = np.argsort(-errors, kind="stable")[:most]
        vectors = [columns @ turns[:, place] for place in worst]
    if errors.max() <= 1.01 * errors.sum() / max(np.count_nonzero(errors), 1):
        return ()  # no direction stands out
    return tuple(
        _direction(vector.astype(float), float(errors[place] / np.abs(errors).sum()), names)
        for place, vector in zip(worst, vectors, strict=True)
        if errors[place] > 0 and vector.any()
    )


def would_tell_a_row(problem: Problem, blind_spot: Array | None) -> bool:
    """A direction is one row's covariates if that row dominates it, or has a parameter in it."""
    if any(client._is_small for client in problem.clients):
        return True
    if not problem._exposed:
        return False
    columns = losses.columns(problem.loss_weights, problem.dim)
    used = np.abs(columns).sum(axis=1) if blind_spot is None else blind_spot
    return not problem._exposed.isdisjoint(compress(problem.parameters, used))


def _direction(vector: Array, share: float, names: Sequence[str]) -> Direction:
    largest = np.argsort(-np.abs(vector), kind="stable")[:6]
    vector = vector / vector[largest[0]]
    vector /= np.linalg.norm(vector)
    return Direction({names[j]: float(vector[j]) for j in largest if vector[j]}, share)


def warnings(problem: Problem, rules: Rules, proof: Proof, own_prior: bool) -> list[str]:
    notes = list(problem.notes) if isinstance(problem, Submodel) else []
    notes += [*problem.warnings(), *(design_notes.of(problem) if problem._is_assumed else ())]
    roster = problem._roster
    is_whole = rules.is_sharp and problem._terms == 1
    counts = "counts only one direction at a time" if rules.is_sharp else "does not count"
    is_whole |= problem._is_assumed and rules.is_sharp  # the model gives the score's law
    is_open = roster.each(lambda c: not (is_whole or (rules.is_sharp and c.score_shape in SCALAR)))
    unknown_tails = _places(roster, is_open & roster.each(lambda c: c.privacy.lacks_score))
    low_orders = _places(roster, is_open & roster.each(lambda c: _has_low_orders(c, rules)))
    given = [getattr(problem.prior, "matrix", None), *(client.fisher for client in roster)]
    is_raised = [isinstance(matrix, Dense) and matrix.raised for matrix in given]
    if raised := ["the prior"] * is_raised[0] + _places(roster, is_raised[1:]):
        notes.append(
            f"For {some(raised)}, the matrix has a slightly negative eigenvalue, as happens when "
            "entries are rounded. It was raised to zero."
        )
    if unknown_tails:
        notes.append(
            f"For {some(unknown_tails)}, delta > 0 and the score's tails are unknown, so privacy "
            f"{counts}. "
            'Give score = "gaussian", { radius = R } or { fourth_moment = M }; '
            "or give mu, if the noise is Gaussian."
        )
    if low_orders:
        notes.append(
            f"For {some(low_orders)}, the Renyi curve has only low orders, so privacy {counts}. "
            "It needs an order of at least 2, or 4 under add-remove adjacency."
        )
    may_draw = not problem.caveats and any(client._drawn for client in roster.unlike)
    if may_draw and any(client._drawn for client in rows.searched(problem, rules)):
        notes.append(
            "A site whose n is no multiple of its table's draws people at random, and may get more "
            "of the rare ones. So its floor can be below that of a larger site of whole copies."
        )
    if own_prior and 0 < proof.value < math.inf and (data := proof.passed.sum()) < 0.1:
        notes.append(_set_by_the_prior(data))
    return [*notes, *_unused_rows(problem, rules), *_pooled_with_public(problem)]


def _has_low_orders(client: Client, rules: Rules) -> bool:
    is_renyi = isinstance(client.privacy, Renyi)
    return is_renyi and rules.budgets([client], 1) == [math.inf]


def _places(clients: Sequence[Client], marks: ArrayLike) -> list[str]:
    return [place_of(place, clients[place].name) for place in np.flatnonzero(marks).tolist()]


def _pooled_with_public(problem: Problem) -> Iterator[str]:
    if is_trusting(problem) and not problem._is_assumed:
        are_public = problem._roster.each(lambda client: isinstance(client.privacy, Public))
        if are_public.any() and not are_public.all():
            yield (
                f"The data of {some(_places(problem.clients, are_public))} are public. Under trust "
                "the floor pools all budgets, so it counts no cost of privacy at any site. It is "
                "valid, but may be far below what a protocol can reach."
            )


def _unused_rows(problem: Problem, rules: Rules) -> Iterator[str]:
    start = "The table's rows were not used, so the sharp floor is lower than it could be"
    sites = (c for c in problem.clients if isinstance(c, RowsClient) and not c._score_rows)
    if rules.is_sharp and any(
        c.privacy.unit == "record" and 0 < gamma(c.privacy) < math.inf for c in sites
    ):
        yield (
            f"{start}: the design has over {limits.CLIPPED_CELLS:,} cells. Give a random sample of "
            "the rows, and set each site's n."
        )
    elif rows.eligible(problem, rules) and not rows.searched(problem, rules):
        yield (
            f"{start}: the sites times the square of the loss's rank are over "
            f"{limits.SPLIT_NUMBERS:,}. Name fewer targets."
        )


def _set_by_the_prior(data: float) -> Note:
    return Note.on(
        "prior",
        f"The data supply only {data:.0%} of the information in the directions that decide "
        "this bound, so the prior's range sets it. Check that the range is in the parameters' "
        "own units, and that some client informs each of the weakest directions.",
    )


def numerical_rank(proved: float) -> str:
    return (
        "the bound is infinite only because the information is singular to within rounding. "
        f"What the certificate proves is {rounded_down(proved)}."
    )


def rounded_singular(share: float) -> Note:
    return Note.on(
        "rounding",
        "The rounding error in a singular matrix counts as information, and moves this bound by "
        f"{rounded_up(share)} of its value. Give such a matrix as a factor to avoid that.",
    )


def wide_gap(solution: Solution, gap: float) -> Note:
    cause = f"The solver {solution.trouble}" if solution.trouble else "Accuracy ran out"
    return Note.on(
        f"gap {solution.trouble}",
        f"{cause} at a relative gap of {rounded_up(gap)}. The bound is valid, but the "
        "theorem's exact value may be higher. The same may hold for any comparisons.",
    )
