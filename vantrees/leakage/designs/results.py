"""The least distortion at which an attack costs enough, and the frontier of the two."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from vantrees.base import checks, limits, storage
from vantrees.base.errors import InputError
from vantrees.display import shown
from vantrees.display.shown import Shown
from vantrees.leakage.attacks.results import AttackConstants, attack
from vantrees.leakage.audits.results import Audit
from vantrees.leakage.mechanisms import LEVELS, MECHANISMS, Mechanism, grid


class Candidate(NamedTuple):
    """A `mechanism` at the level `epsilon` on `size` parameters, with its `distortion`.

    `cost` is in iterations. An audit that ends before its attack succeeds counts one more.
    """

    mechanism: str
    epsilon: float
    size: int
    distortion: float
    cost: float


@dataclass(frozen=True)
class Design(Shown):
    """`frontier` holds the `candidates` that cost an attacker more than all with less distortion.

    `best` is the first of them that meets the `required` cost of reaching `tau`, or None. Costs are
    `measured` against one attack, or else are lower bounds that hold if the given constants do.
    `bare_cost` is that of the best candidate's model without any noise.
    """

    required: int
    tau: float
    measured: bool
    best: Candidate | None
    bare_cost: float | None
    frontier: tuple[Candidate, ...] = field(repr=False)
    candidates: tuple[Candidate, ...] = field(repr=False)

    def plot(self, path: storage.FilePath | None = None) -> shown.Drawing:
        """Draw every candidate's attack cost against its distortion, with the frontier."""
        return shown.plot(self, path)


def design(
    cost: int,
    audits: Sequence[Audit] | Audit = (),
    *,
    tau: float | None = None,
    constants: AttackConstants | None = None,
    sizes: Sequence[int] | None = None,
    mechanisms: Sequence[str] | None = None,
    levels: Sequence[float] | None = None,
    delta: float = 1e-5,
) -> Design:
    """The candidate of least distortion whose attack needs at least `cost` iterations.

    Give `audits`, one for each model. Or give the attack's `tau`, its `AttackConstants` as
    `constants` and the models' `sizes`; then `mechanisms`, `levels` and `delta` are as for `audit`.
    Neither kind of cost is monotone in the level, so every candidate is evaluated.
    """
    cost = checks.whole("cost", cost)
    runs = [audits] if isinstance(audits, Audit) else checks.listed("audits", audits)
    if runs:
        if any(given is not None for given in (tau, constants, sizes, mechanisms, levels)):
            raise InputError(
                "audits bring their own tau, sizes, mechanisms and levels; omit these."
            )
        bare = dict(_measured(runs, cost))
        tau = runs[0].tau
    elif tau is None or constants is None or sizes is None:
        raise InputError("give audits, or else tau, the attack's constants and the models' sizes.")
    else:
        names = MECHANISMS.keys() if mechanisms is None else mechanisms
        without_noise = attack(tau, 0, constants).at_least
        bare = {
            _candidate(each, attack(tau, each, constants).at_least): without_noise
            for size in _sizes(sizes)
            for each in grid(names, LEVELS if levels is None else levels, size, delta)
        }
    found = sorted(bare, key=lambda candidate: (candidate.distortion, -candidate.cost))
    frontier: list[Candidate] = []
    for candidate in found:
        if candidate.cost > (frontier[-1].cost if frontier else -math.inf):
            frontier.append(candidate)
    best = next((candidate for candidate in frontier if candidate.cost >= cost), None)
    bare_cost = bare[best] if best else None
    return Design(cost, float(tau), bool(runs), best, bare_cost, tuple(frontier), tuple(found))


def _candidate(mechanism: Mechanism, cost: float) -> Candidate:
    return Candidate(mechanism.name, mechanism.epsilon, mechanism.dim, mechanism.distortion, cost)


def _sizes(sizes: object) -> list[int]:
    given = set(checks.array("sizes", sizes).ravel().tolist())
    if len(given) > limits.MODEL_SIZES:
        raise InputError(f"give at most {limits.MODEL_SIZES} sizes; found {len(given):,}.")
    return [checks.whole("each size", size, most=limits.GRADIENT_SIZE) for size in given]


def _measured(audits: Sequence[Audit], cost: int) -> Iterator[tuple[Candidate, float]]:
    """Each candidate, and what its model costs without noise."""
    for audit in audits:
        if not isinstance(audit, Audit) or audit.tau != audits[0].tau:
            raise InputError("audits must be results of `audit`, all with the same tau.")
        if audit.iterations + 1 < cost:
            raise InputError(
                f"an audit of {audit.iterations:,} iterations cannot show a cost of {cost:,}. "
                "Run it for longer."
            )
        costs = [row.complexity or audit.iterations + 1 for row in audit.rows]
        for row, own in zip(audit.rows, costs, strict=True):
            if row.mechanism:
                yield _candidate(row.mechanism, own), costs[0]
