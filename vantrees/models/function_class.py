"""What the models of an unknown function share."""

import heapq
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from flint import arb

from vantrees.base import checks, limits
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.models import common, resolution
from vantrees.models.model import Model, Truth
from vantrees.models.records import Design
from vantrees.numerics import balls
from vantrees.numerics.regions import Regions
from vantrees.privacy import Score
from vantrees.solvers.allowed import allowed
from vantrees.solvers.water_filling import Senders
from vantrees.study.clients import Client
from vantrees.study.function_priors import Sobolev
from vantrees.study.problem import Problem
from vantrees.study.rules import Family, Rules, Study, Submodel
from vantrees.study.schema import Document
from vantrees.study.score_rows import ScoreShape

LOSS = "The error is that of the whole function: its square, integrated over the domain."
CUT_SHORT = (
    "The search stops at resolution {:,}, where the bound is still rising. The bound is valid, "
    "but the theorem may give more at a finer resolution."
)


@dataclass(frozen=True, eq=False)
class FunctionClass(Family):
    """Submodels spanned by the first p basis functions, where a sample has information <= i I."""

    space: Sobolev
    density_bound: float

    @abstractmethod
    def design(self, place: int, precision: float, basis: Array) -> Design:
        """For a client whose measurements have this `precision`, points / sigma^2."""

    @abstractmethod
    def envelopes(self, p: int) -> list[float]:
        """Each client's i, rounded up."""

    @abstractmethod
    def rough_envelopes(self, p: int, scales: Array) -> Array:
        """The same in plain floats, for the search, from the clients' own scales."""

    def score(self, p: int) -> Score:
        """Given the design, the whitened score is Gaussian with E|w|^2 <= p + 1."""
        return Score("fourth_moment", 3 * (p + 1) ** 2)

    def hardest(self, rules: Rules) -> Problem:
        return self.submodel(self.search(rules))

    def search(self, rules: Rules, finest: float = math.inf) -> resolution.Resolution:
        sizes, counts, scales = np.array([(c.n, c.count, c.scale) for c in self.clients], float).T
        regions = self._regions(rules)

        def senders(p: int) -> Senders:
            return Senders.of(counts * sizes * self.rough_envelopes(p, scales), *regions(p))

        return resolution.best(self.space, senders, finest, rules.is_sharp)

    def _regions(self, rules: Rules) -> Callable[[int], tuple[Array, Regions]]:
        """The senders' regions at any resolution. An allowance grows with that, if at all, and is
        not computed again once it has stopped."""
        groups = [self.clients] if rules.setting == "curator" else [[c] for c in self.clients]

        def allowances(places: Iterable[int], p: int) -> Array:
            return allowed(self._scored([c for at in places for c in groups[at]], p), p, rules, p)

        final = allowances(range(len(groups)), limits.RESOLUTION)
        at_last, settled = Regions.scaled(*final), np.full(len(groups), limits.RESOLUTION)

        def regions(p: int) -> tuple[Array, Regions]:
            if not len(growing := np.flatnonzero(settled > p)):
                return at_last
            own = final.copy()
            own[:, growing] = allowances(growing.tolist(), p)
            settled[(settled > p) & (own == final).all(axis=0)] = p
            return Regions.scaled(*own)

        return regions

    def submodel(self, choice: resolution.Resolution) -> Problem:
        p, space = choice.resolution, self.space
        pairs = zip(self._scored(self.clients, p), self.envelopes(p), strict=True)
        last = len(resolution.rough_weights(space.smoothness, space.dim))
        return Submodel(
            [replace(client, scale=envelope) for client, envelope in pairs],
            space,
            parameters=p,
            assumptions=self.assumptions,
            caveats=self.caveats,
            notes=[CUT_SHORT.format(last)] if choice.cut_short else [],
        )

    def _scored(self, clients: Sequence[Client], p: int) -> list[Client]:
        return [client.with_score(self.score(p)) for client in clients]


def settings(
    document: Document, required: Sequence[str], optional: Sequence[str]
) -> tuple[dict[str, Any], Sobolev]:
    """The [model] table, with `density_bound` filled in, and the class that it states."""
    required = ("smoothness", "radius", *required)
    model = common.settings(document, (*required, "sigma", "density_bound", *optional), required)
    common.refuse(
        document,
        ("prior", "loss", "parameters"),
        "this model brings its own prior, and its loss is the integrated squared error",
    )
    with inside("model"):
        # A density on the unit cube has mean 1, so no smaller bound can hold.
        model["density_bound"] = checks.number("density_bound", model.get("density_bound", 1), 1)
        return model, Sobolev(model["smoothness"], model["radius"], model.get("dim", 1))


class FunctionModel(Model):
    """Its study is a FunctionClass. A simulation draws the measurement points uniformly."""

    def measuring(
        self,
        document: Document,
        entries: Mapping[str, Any],
        model: Mapping[str, Any],
        points: int = 1,
        shape: ScoreShape = "gaussian-noise",
    ) -> Client:
        """A client whose scale is c_1 points / sigma^2: what a sample's measurements can tell."""
        with balls.precision():
            precision = arb(common.noise_precision(entries, model))
            scale = balls.up(precision * model["density_bound"] * points)
        if scale > limits.NUMBER:
            raise InputError(f"one sample has information above {limits.NUMBER:g}. Raise sigma.")
        client = self.client(document, entries, fisher=1, scale=scale, score_shape=shape)
        if getattr(client.privacy, "score", None) is not None:
            raise InputError(
                "score does not apply: the tails change with the resolution, and the model "
                "supplies them. Remove it."
            )
        return client

    def design(self, study: Study, problem: Problem, place: int) -> Design:
        assert isinstance(study, FunctionClass)
        if not isinstance(problem.prior, Sobolev):  # no grid sees this submodel
            return Design(design="identity", factor=np.zeros((0, 1)), points=0)
        precision = study.clients[place].scale / study.density_bound
        return study.design(place, precision, fourier_basis(problem.prior.dim, problem.dim))

    def truth(self, study: Study, problem: Problem) -> Truth:
        if not isinstance(study, FunctionClass):
            raise InputError("this is the submodel of a function class. Simulate the study itself.")
        return super().truth(study, problem)


@lru_cache(maxsize=1)
def fourier_basis(domain: int, count: int) -> Array:
    """The first rows (nu, phase) by |nu|: the constant, then each cosine next to its sine."""
    origin = (0,) * domain
    waiting, met, rows = [(0, origin)], {origin}, list[tuple[float, ...]]()
    while len(rows) < count:
        square, nu = heapq.heappop(waiting)
        rows += [(*nu, 0.0), (*nu, 0.25)] if square else [(*nu, 0.0)]
        for axis in range(domain):
            for step in -1, 1:
                other = (*nu[:axis], nu[axis] + step, *nu[axis + 1 :])
                if other > origin and other not in met:  # one of nu and -nu
                    met.add(other)
                    heapq.heappush(waiting, (square + 2 * step * nu[axis] + 1, other))
    return np.array(rows[:count])
