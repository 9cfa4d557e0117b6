"""The clients whose rows a sharp proof may use, and what it then assumes."""

from vantrees.numerics.matrices import Indices
from vantrees.proofs import searched as senders
from vantrees.study.clients import Client
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules

FROM_ROWS = "The sharp bound also uses each site's rows."
RESIZED = (
    "Where a site's n is not its table's, it has whole copies of its people, and the rest are "
    "drawn from them at random. The floor then needs their covariates protected too."
)


def eligible(problem: Problem, rules: Rules) -> list[Client]:
    return _clients(problem, rules, senders.eligible(problem, rules))


def searched(problem: Problem, rules: Rules) -> list[Client]:
    return _clients(problem, rules, senders.searched(problem, rules))


def _clients(problem: Problem, rules: Rules, places: Indices) -> list[Client]:
    if rules.under(problem).setting == "curator" and len(places):
        return list(problem.clients)
    return [problem.clients[place] for place in places.tolist()]


def assumptions(problem: Problem, rules: Rules) -> list[str]:
    is_resized = rules.is_sharp and any(client._drawn for client in problem._roster.unlike)
    return [FROM_ROWS] * bool(searched(problem, rules)) + [RESIZED] * is_resized
