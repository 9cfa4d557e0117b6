"""The probabilities of K categories, in an orthonormal basis of the plane where they sum to 1."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from flint import arb

from vantrees.base import checks, limits
from vantrees.base.errors import inside
from vantrees.models import common
from vantrees.models.laws import Categorical
from vantrees.models.model import Model, Truth, stated_score
from vantrees.models.records import Design
from vantrees.numerics import balls, grids
from vantrees.privacy import Score
from vantrees.solvers.allowed import regions_of
from vantrees.study.clients import Client
from vantrees.study.priors import Ball, PriorInformation, eigenvalue_of_ball
from vantrees.study.problem import Problem
from vantrees.study.rules import Family, Rules, Study
from vantrees.study.schema import Document

# Radii, as log-odds of the share of the largest ball inside the simplex: -40 to 20.
GRID_PER_UNIT = 4096
LOSS = "The loss adds the squared errors of all {} probabilities."


@dataclass(frozen=True, eq=False)
class AroundUniform(Family):
    """Balls of radius R around the uniform law.

    Within one, every probability is at least q = 1/K - R sqrt(1 - 1/K). So the information is at
    most I / q, and the score, whitened by that, has squared norm at most (1 - 1/K) / q.
    """

    categories: int

    def hardest(self, rules: Rules) -> Problem:
        dim, sizes = self.categories - 1, np.array([c.count * c.n for c in self.clients], float)

        def radius_at(step: int) -> float:
            return 1 / math.sqrt(dim * self.categories) / (1 + math.exp(40 - step / GRID_PER_UNIT))

        def information(step: int) -> float:
            envelope, clients = self._within(radius_at(step))
            prior = eigenvalue_of_ball(dim) / radius_at(step) ** 2
            largest, regions = regions_of(clients, dim, rules, dim)
            return prior + envelope * float((sizes * largest * regions.even(dim)).sum())

        radius = radius_at(grids.valley(information, 60 * GRID_PER_UNIT))
        ball = f"The prior is the hardest ball around the uniform law, of radius {radius:.3g}."
        return self._problem(radius, Ball(radius), assumptions=[ball])

    def at_uniform_law(self) -> Problem:
        local = (
            "this is the local, asymptotic value at the uniform law. With few samples the true "
            "error can be lower."
        )
        return self._problem(0.0, PriorInformation(0), caveats=[local])

    def _problem(
        self,
        radius: float,
        prior: Ball | PriorInformation,
        assumptions: Sequence[str] = (),
        caveats: Sequence[str] = (),
    ) -> Problem:
        envelope, clients = self._within(radius)
        return Problem(
            [replace(client, scale=envelope) for client in clients],
            prior,
            parameters=self.categories - 1,
            assumptions=[LOSS.format(self.categories), *assumptions, *self.assumptions],
            caveats=[*caveats, *self.caveats],
        )

    def _within(self, radius: float) -> tuple[float, list[Client]]:
        """1 / q, and the clients with the score's radius where they need one."""
        with balls.precision():
            rest = 1 - 1 / arb(self.categories)
            envelope = balls.up(self.categories / (1 - self.categories * rest.sqrt() * radius))
            score = Score("radius", balls.up((rest * envelope).sqrt()))
        return envelope, [client.with_score(score) for client in self.clients]


class Frequencies(Model, Categorical):
    """A simulation has all K probabilities as its parameters."""

    def study(self, document: Document) -> Study:
        model = common.settings(document, ("categories", "local"), required=["categories"])
        common.refuse(
            document,
            ("prior", "loss", "parameters"),
            "the frequencies model brings its own prior, and its loss counts all the probabilities",
        )
        with inside("model"):
            categories = checks.whole("categories", model["categories"], 2, limits.PARAMETERS)
            local = checks.flag("local", model.get("local", False))
        clients = []
        for index in document.client_indices():
            with document.client_table(index, ()) as entries:
                clients.append(self.client(document, entries, fisher=1))
        family = AroundUniform(clients, categories, **document.remarks())
        return family.at_uniform_law() if local else family

    def design(self, study: Study, problem: Problem, place: int) -> Design:
        client, categories = problem.clients[place], problem.dim + 1
        if score := stated_score(client):
            self.check_score(score, client, categories)
        return Design(design="identity", factor=np.eye(categories), points=categories)

    def check_score(self, score: Score, client: Client, rank: int) -> None:
        """The client's scale is 1 / q."""
        square = (1 - 1 / rank) * client.scale
        if score.kind != "radius" or (score.size or 0) ** 2 < square * (1 - 1e-12):
            super().check_score(score, client, rank)

    def truth(self, study: Study, problem: Problem) -> Truth:
        from scipy.linalg import helmert  # a bound loads no SciPy

        categories = problem.dim + 1
        uniform, plane = np.full(categories, 1 / categories), helmert(categories).T
        if isinstance(problem.prior, Ball):
            return Truth("ball", uniform, problem.prior.radius * plane, np.eye(categories))
        return Truth("point", uniform, plane, np.eye(categories))
