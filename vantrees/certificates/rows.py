"""When a sharp proof may use a table's rows. No covariate decides that, so it can be shown."""

from vantrees.base import limits
from vantrees.proofs.clipping import Clipping
from vantrees.proofs.senders import Senders
from vantrees.study import losses
from vantrees.study.clients import Client
from vantrees.study.problem import Problem
from vantrees.study.rules import Rules

FROM_ROWS = "The sharp bound also uses each site's rows, as they are weighted in floating point."
RESIZED = (
    "Where a site's n is not its table's, it has whole copies of its people, and the rest are "
    "drawn from them at random. The floor then needs their covariates protected too."
)


def eligible(problem: Problem, rules: Rules) -> list[Client]:
    """The clients whose rows the clipping bound covers."""
    if not (rules.is_sharp and any(client.rows_of_score for client in problem.clients)):
        return []
    covered = filter(Clipping().applies, Senders(problem.clients, problem.dim, rules))
    return [client for sender in covered for client in sender.clients]


def searched(problem: Problem, rules: Rules) -> list[Client]:
    """All that are eligible, or none if their splits would be too many numbers."""
    clients = eligible(problem, rules)
    numbers = clients and len(clients) * losses.terms(problem.loss_weights, problem.dim) ** 2
    return clients if numbers and numbers <= limits.SPLIT_NUMBERS else []


def assumptions(problem: Problem, rules: Rules) -> list[str]:
    is_resized = rules.is_sharp and any(client._drawn for client in problem.clients)
    return [FROM_ROWS] * bool(searched(problem, rules)) + [RESIZED] * is_resized
