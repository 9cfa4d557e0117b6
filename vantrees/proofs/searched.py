"""Whose rows a sharp proof may use. No covariate decides that, so it can be shown."""

import numpy as np

from vantrees.base import limits
from vantrees.numerics.matrices import Indices
from vantrees.proofs.clipping import Clipping
from vantrees.proofs.senders import Senders
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules


def eligible(problem: Problem, rules: Rules) -> Indices:
    """The places of the senders that the clipping bound covers."""
    if not (rules.is_sharp and any(client.rows_of_score for client in problem._roster.unlike)):
        return np.arange(0)
    senders = Senders(problem.clients, problem.dim, rules.under(problem))
    return np.flatnonzero(senders.each(Clipping().applies))


def searched(problem: Problem, rules: Rules) -> Indices:
    """All that are eligible, or none if their splits would be too many numbers."""
    places = eligible(problem, rules)
    numbers = len(places) and len(places) * problem._terms**2
    return places if numbers <= limits.SPLIT_NUMBERS else places[:0]
