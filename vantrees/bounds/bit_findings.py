"""What a proof shows of limits on bits: where they bind, and where the bound cannot use them."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from vantrees.base.checks import Array, some
from vantrees.bounds.findings import SLIGHT_COST, ClientResult, Limit
from vantrees.certificates import rows
from vantrees.privacy import Public
from vantrees.proofs.bit_limits import limits
from vantrees.proofs.checker import check
from vantrees.proofs.senders import Sender
from vantrees.solvers import Solution
from vantrees.study.bits import has_bits
from vantrees.study.clients import Client, place_of
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules, is_trusting
from vantrees.study.score_rows import GAUSSIAN

BY_THE_PAPER = "This bound does not count the limit on bits. Only the sharp matrix bound does."
UNDER_TRUST = (
    "Under trust this floor does not count the limit on bits: it lets the curator see every "
    "record. The floor with the limit on bits alone holds too, so take the higher of the two."
)
WEAK = (
    "For {}, the summed score is not known to be Gaussian, so b bits count as 2^b - 1 whole "
    "directions. {}Real messages may carry far less."
)
IDLE = "That covers all that the loss counts, so the limit on bits does not raise the floor. "
APART = (
    "Where privacy clips a site's records, the floor counts either that or the site's bits, "
    "whichever costs more. Together they may cost more still."
)


def limited(
    clients: tuple[ClientResult, ...], problem: Problem, rules: Rules, solution: Solution
) -> tuple[ClientResult, ...]:
    """The clients, each with the limit that binds: the one that alone lets as little pass."""
    if not (rules.counts_bits and has_bits(problem)):
        return clients

    def passed(alone: Rules) -> Array:
        proof = check(problem, solution.witness, alone, solution.choices, widest=1e-6)
        return np.asarray(proof.passed / np.maximum(proof.available, 1e-300))

    by_privacy = passed(replace(rules, with_bits=False))
    by_bits = passed(replace(rules, setting="no-privacy"))
    results = []
    for result, own, *alone in zip(clients, problem.clients, by_privacy, by_bits, strict=True):
        limit: Limit | None = result.limit
        if limit == "privacy" and own.bits is not None:
            privacy, bits = (x <= (result.passed or 0) * (1 + SLIGHT_COST) for x in alone)
            is_open = isinstance(own.privacy, Public)
            limit = "privacy and bits" if privacy == bits else "privacy" if privacy else "bits"
            limit = "bits" if is_open else limit
        results.append(replace(result, limit=limit, bits=own.bits))
    return tuple(results)


def warnings(problem: Problem, rules: Rules) -> Iterator[str]:
    if not has_bits(problem):
        return
    if not rules.counts_bits:
        yield UNDER_TRUST if rules.constants == "sharp" and is_trusting(problem) else BY_THE_PAPER
        return
    roster, terms = problem._roster, problem._terms
    if weak := np.flatnonzero(roster.each(lambda client: _is_weak(client, terms))).tolist():
        is_idle = not any(may_cost(roster[place], terms) for place in weak)
        names = some([place_of(place, roster[place].name) for place in weak])
        yield WEAK.format(names, IDLE * is_idle)
    has_both = any(may_cost(c, terms) and not isinstance(c.privacy, Public) for c in roster.unlike)
    if has_both and (problem._is_assumed or rows.searched(problem, rules)):
        yield APART


def may_cost(client: Client, terms: int) -> bool:
    """Whether its bits alone can hold back information, under a loss of this rank."""
    cap, trace, nats, _ = limits(Sender([client], math.inf, Rules(setting="no-privacy")), terms)
    return cap < 1 - SLIGHT_COST or trace < terms or nats < -terms * math.log(SLIGHT_COST)


def _is_weak(client: Client, terms: int) -> bool:
    """Of one direction, it is enough that the score is Gaussian given the covariates."""
    is_gaussian = client._has_gaussian_sum or (terms == 1 and client.score_shape in GAUSSIAN)
    return bool(client.bits) and not is_gaussian
