"""Y = Z'theta + noise, for a random design Z."""

from vantrees import matrices
from vantrees.models import common
from vantrees.problem import Problem
from vantrees.schema import Document


def read_linear(document: Document) -> Problem:
    """One observation has information E[ZZ'] / sigma^2. That second moment is `covariance`."""
    model = common.settings(document, ("sigma", "covariance"))
    clients = []
    for index in document.client_indices():
        with document.client_table(index, ("sigma", "covariance")) as entries:
            moments = common.inherited("covariance", entries, model)
            fisher = matrices.semidefinite("covariance", moments)
            scale = common.noise_precision(entries, model)
            clients.append(document.client(entries, fisher=fisher, scale=scale))
    noise = "The model is linear, with Gaussian noise of the stated sigma."
    return document.problem(clients, assumptions=[noise])
