"""Records drawn from a population, with one noise for all targets.

See docs/mathematics/assumed.md.
"""

import math
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics.enclosures import Balls
from vantrees.numerics.special import near
from vantrees.proofs.clipping import noise
from vantrees.proofs.draws import Draw, PopulationBound, gamma_of
from vantrees.proofs.row_sums import Sums
from vantrees.proofs.senders import Sender

SHORTEST = 1e-140


class AllTargets(PopulationBound):
    """The bound of `Clipping`, for f = phi(z) xi with the weight sqrt(gamma) w(z) |xi|.

    That f is centred given the covariates z, which is what the theorem asks of a vector. The
    choices are the radius, Turn and Metric of a `Shrinkage`.
    """

    name = "all-targets"

    def applies(self, sender: Sender) -> bool:
        """What is drawn for whole sites would tie a curator's records together."""
        return all(
            client.population
            and (client.population.is_fixed or not sender.is_pooled)
            and 0 < gamma_of(client, sender.rules) < math.inf
            for client, _ in sender.alike
        )

    def passes(self, sender: Sender, draws: list[Draw], choices: Array) -> Balls:
        terms = draws[0].y.shape[1]
        if len(choices) != 1 + 2 * terms**2:
            return draws[0].balls.of(math.inf)
        each = [_sums(draw, choices[0], *choices[1:].reshape(2, terms, terms)) for draw in draws]
        if sender.is_pooled:
            each = [reduce(lambda one, other: Sums(*map(add, one, other)), each)]
        pairs = zip(each, draws, strict=False)
        return reduce(add, ((sums.signal + noise(sums)).dot(draw.states) for sums, draw in pairs))


class Shrinkage(NamedTuple):
    """phi = `kept` x and w = `kept` |x Metric|, for x = z'V Turn. For a given price of the weight,
    the best share to keep is (1 - radius |x Metric| / |x|^2)_+."""

    x: Array
    measured: Array
    lengths: Array
    squares: Array
    kept: Array

    @classmethod
    def of(cls, scores: Array, radii: Array, turn: Array, metric: Array) -> "Shrinkage":
        measured = (x := scores @ turn) @ metric
        lengths = np.sqrt(np.vecdot(measured, measured)) + SHORTEST
        squares = np.vecdot(x, x) + SHORTEST**2
        return cls(x, measured, lengths, squares, np.maximum(1 - radii * lengths / squares, 0))


def _sums(draw: Draw, radius: float, turn: Array, metric: Array) -> Sums:
    """For each deviation. Variances are bounded by mean squares."""
    balls, terms, states = draw.balls, len(turn), draw.states.near()
    sizes = draw.law.above(np.zeros(draw.variances.shape)).mean * draw.masses * 2  # E|xi|
    radii = radius * math.sqrt(draw.gamma) * (states @ near(sizes))
    radii /= states @ near(draw.variances) + SHORTEST**2
    split = Shrinkage.of(draw.scores.near(), radii, turn, metric)
    phi = balls.of(split.kept[:, None] * split.x)
    weights = balls.of(np.where(split.kept > 0, split.kept * split.lengths, 0))
    inverse = balls.of(np.where(split.kept > 0, weights.near(), 1)).inverse()
    records, rest = draw.n * draw.copies, draw.scores - phi
    first, second = records * balls.of(draw.gamma).sqrt(), records * draw.gamma
    sway = draw.variances.dot((phi.dot(phi) * inverse).square()) * second
    return Sums(
        signal=draw.variances.dot(rest.dot(rest)) * records,
        size=sizes.dot(weights) * first,
        wobble=draw.variances.dot(weights.square()) * second,
        sway=sway,
        scatter=sway * (terms - 1) / terms,
        spread=(phi.mT[None] * (sizes * inverse)[:, None]) @ phi * first,
        misread=sway * 0,
    )
