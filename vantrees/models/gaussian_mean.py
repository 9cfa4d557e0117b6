"""X ~ N(theta, sigma^2 I), of which a client may see only some coordinates."""

import numpy as np

from vantrees.base import checks
from vantrees.base.errors import InputError, inside
from vantrees.base.spelling import spelt
from vantrees.models import common
from vantrees.models.laws import Shift
from vantrees.models.model import Model, check_fourth_moment
from vantrees.privacy import Score
from vantrees.study.clients import Client
from vantrees.study.problem import Problem, parameter_names
from vantrees.study.schema import Document


class GaussianMean(Model, Shift):
    def study(self, document: Document) -> Problem:
        """One observation has information P / sigma^2, where P projects on what is observed."""
        model = common.settings(document, ("dim", "sigma"))
        with inside("model"):
            if "dim" not in model and "parameters" not in document.tables:
                raise InputError(f"{spelt('dim')} is missing. Give the number of coordinates.")
            dim = checks.whole("dim", model["dim"]) if "dim" in model else None
        names = parameter_names(document.tables.get("parameters"), [("model: dim", dim)])
        clients = []
        for index in document.client_indices():
            with document.client_table(index, ("sigma", "observes")) as entries:
                observed: checks.Array = np.ones(())
                if "observes" in entries:
                    observed = np.zeros(len(names))
                    wanted = checks.listed("observes", entries["observes"])
                    observed[checks.positions("observes", wanted, names)] = 1
                scale = common.noise_precision(entries, model)
                is_scalar = observed.ndim and observed.sum() == 1
                shape = "gaussian-scalar" if is_scalar else "gaussian"
                client = self.client(
                    document, entries, fisher=observed, scale=scale, score_shape=shape
                )
                clients.append(client.with_score(Score("gaussian")))
        return document.problem(clients, names, ["The noise is Gaussian, with the stated sigma."])

    def check_score(self, score: Score, client: Client, rank: int) -> None:
        if score.kind != "gaussian":
            check_fourth_moment(score, rank * (rank + 2))
