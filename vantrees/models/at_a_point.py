"""A function of a Holder class on [0, 1], at one point: a regression curve, or a density."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

from flint import arb

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside
from vantrees.models import common, one_direction
from vantrees.models.bumps import bump
from vantrees.models.model import Reader
from vantrees.models.one_direction import Line, Lines
from vantrees.numerics import balls
from vantrees.privacy import Score
from vantrees.proofs import residuals
from vantrees.study.schema import Document
from vantrees.study.score_splits import Split

CLIPS = 0.0, *(2 ** (step / 4) for step in range(-12, 7))  # of the noise, in deviations


@dataclass(frozen=True, eq=False)
class Holder(Lines):
    smoothness: float
    radius: float
    density_bound: float

    def height(self, width: arb) -> arb:
        """Of the highest bump K((x - x0) / width) whose Holder constant is within the radius."""
        return self.radius * width**self.smoothness / bump(self.smoothness).constant


@dataclass(frozen=True, eq=False)
class Curves(Holder):
    """f = theta K((x - x0) / h). A record's score is K xi / sigma, for a standard Gaussian xi."""

    parameter, widest, has_reach = "value", 8, False

    def line(self, width: arb, reach: arb) -> Line:
        _, mass, energy = bump(self.smoothness)
        first, second = ((self.density_bound * width * x).min(1) for x in (mass, energy))
        height = balls.down(self.height(width).min(self.radius))
        splits = [
            Split._make(map(balls.up, [*(second * x for x in squares), first * size]))
            for *squares, size in _clipped_noise()
        ]
        words = f"a bump of half-width {float(width):.3g}, with a height of up to {height:.3g}"
        tails = Score("fourth_moment", balls.up(3 / second))
        return Line(height, balls.up(second), splits, tails, words)


@dataclass(frozen=True, eq=False)
class Densities(Holder):
    """f = 1 + theta (K - mu) / (1 - mu), where mu is the mass of K((x - x0) / h) on [0, 1].

    The reach is how far f may fall below 1. As K has a mass of at most 1, mu is at most 1/2.
    A bump needs h <= 1/2. Past that, a class that holds every parabola has one of those instead.
    """

    parameter, widest = "density", 0

    def line(self, width: arb, reach: arb) -> Line:
        if width > 0.5 and self.smoothness > 2:
            return self._parabola(reach.min(self.density_bound - arb(1)))
        return self._bump(width.min(0.5), reach)

    def _parabola(self, reach: arb) -> Line:
        """f = 1 + theta phi, with phi(x0) = 1, |phi| <= sqrt(10), and mean squares up to 5/4."""
        largest, square = arb(10).sqrt(), arb(5) / 4
        information = balls.up(square * one_direction.swelling(reach))
        words = f"the uniform density plus a parabola, which stays within {float(reach):.3g} of it"
        tails = Score("radius", balls.up(largest * ((1 + reach) / square).sqrt() / (1 - reach)))
        splits = [Split(0.0, 0.0, information, balls.up(square.sqrt()))]
        return Line(balls.down(reach / largest), information, splits, tails, words)

    def _bump(self, width: arb, reach: arb) -> Line:
        _, mass, energy = bump(self.smoothness)
        mu = width * mass
        sag = mu / (1 - mu)  # how far the rest of f falls, as the bump rises by 1
        height = (self.height(width) * (1 - mu)).min(self.density_bound - arb(1))
        down, up = height.min(reach), height.min(reach / sag)
        half_width, lowest_centre = (up + down) / 2, 1 - sag * (up - down) / 2
        variance = width * energy / (1 - mu) ** 2
        swelling = one_direction.swelling((half_width / lowest_centre).min(1))
        information = balls.up(variance * swelling / lowest_centre)
        words = (
            f"the uniform density with a bump of half-width {float(width):.3g}, whose height is "
            f"from {-float(down):.3g} to {float(up):.3g}"
        )
        tails = Score("radius", balls.up(((1 + up) / variance).sqrt() / (1 - down.max(up * sag))))
        splits = [Split(0.0, 0.0, information, balls.up(2 * mu))]
        return Line(balls.down(half_width), information, splits, tails, words)


class PointwiseRegression(Reader):
    def study(self, document: Document) -> Curves:
        model, clients = _settings(document, ["sigma"], 1), []
        for index in document.client_indices():
            with document.client_table(index, ["sigma"]) as entries:
                own = {"scale": common.noise_precision(entries, model)}
                if own["scale"] > limits.NUMBER:
                    raise InputError(f"sigma must be above {1 / limits.SCALE:g}.")
                shape = "gaussian-noise"
                clients.append(one_direction.client(document, entries, **own, score_shape=shape))
        sentences = [
            _error("the regression function", model) + f", and |f| <= {model['radius']:g}.",
            f"The design is random, with a density of at most {model['density_bound']:g}. The "
            "noise is Gaussian, with the stated sigma. The guarantee protects whole records.",
        ]
        numbers = model["smoothness"], model["radius"], model["density_bound"]
        return Curves(clients, *numbers, **document.remarks(sentences))


class Density(Reader):
    def study(self, document: Document) -> Densities:
        model, clients = _settings(document, [], limits.NUMBER), []
        if (most := model["density_bound"]) == 1:
            with inside("model"):
                raise InputError(
                    "density_bound must be above 1: only the uniform density is at most 1."
                )
        for index in document.client_indices():
            with document.client_table(index, ()) as entries:
                clients.append(one_direction.client(document, entries))
        sentence = _error("the density", model) + f", and f <= {most:g}" * (most < limits.NUMBER)
        remarks = document.remarks([f"{sentence}."])
        return Densities(clients, model["smoothness"], model["radius"], most, **remarks)


def _settings(document: Document, more: list[str], density_bound: float) -> dict[str, Any]:
    required = "smoothness", "radius"
    model = common.settings(document, (*required, "density_bound", *more), required)
    reason = "this model brings its own prior, and its loss is the squared error at one point"
    common.refuse(document, ("prior", "loss", "parameters"), reason)
    with inside("model"):
        checks.scale("smoothness", model["smoothness"])
        given = model.get("density_bound", density_bound)
        return model | {
            "smoothness": checks.number("smoothness", model["smoothness"], most=limits.SMOOTHNESS),
            "radius": checks.scale("radius", model["radius"]),
            "density_bound": checks.number("density_bound", given, 1),
        }


def _error(subject: str, model: dict[str, Any]) -> str:
    order: int = math.ceil(model["smoothness"]) - 1
    f = "f" + ("'" * order if order < 3 else f"^({order})")
    power: float = model["smoothness"] - order
    return (
        f"The error is that of {subject} at any one point of [0, 1], in the worst case over all f "
        f"with |{f}(x) - {f}(y)| <= {model['radius']:g} |x - y|" + f"^{power:g}" * (power < 1)
    )


@cache
def _clipped_noise() -> list[tuple[arb, arb, arb, arb]]:
    """The moments of a Split for a standard Gaussian, at each of the CLIPS."""
    moments = [(t, *residuals.of_chi(1, t)) for t in CLIPS]
    return [(kept, t * size, square, size) for t, size, square, kept in moments]
