"""The best clips for one part, and its term's Hessian. Arrays run over targets and deviations.

With s = z'v xi and the stiffness k = (1 + gamma) / (4 gamma (n - 1)), duality gives

    D / n = E s^2 - min [E (s - a)_+^2 + E (-s - b)_+^2 + k (a + b)^2] / (1 + gamma).

The minimum is over the ends a and -b. There both tails have the mean k (a + b), so that E f = 0.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vantrees.base.checks import Array
from vantrees.proofs.each_target import thresholds
from vantrees.solvers.assumed.parts import Part
from vantrees.study.outcomes import Excess

STEPS, ACCURACY = 60, 1e-12
SOFTEST = 1e-13  # thinner tails are lost in rounding


class Clipped(NamedTuple):
    """For each target: D, the rows F with D = |F v|^2 and the Hessian 2 F'F, and the `ends` (a, b).

    `elasticity` is -d log(a + b) / d log k.
    """

    value: Array
    root: Array
    ends: Array
    elasticity: Array


def unclipped(part: Part, v: Array, passed: float) -> Clipped:
    root = np.sqrt(part.n * passed * part.variances)[:, None] * part.rows
    value = np.square(root @ v.T).sum(axis=0)
    ends = np.zeros((2, len(v), len(part.law.variance)))
    return Clipped(value, np.broadcast_to(root, (len(v), *root.shape)), ends, np.ones(len(v)))


def clipped(part: Part, v: Array, others: Array, ends: Array) -> Clipped:
    """Newton's method from these `ends`. `others` stands for n - 1, by target."""
    scores, masses, states = v @ part.rows.T, part.masses, part.population.deviations[1]
    k = np.maximum((1 + part.gamma) / (4 * part.gamma * others), SOFTEST)[:, None]
    whole = scores**2 @ (part.law.variance * masses).T
    for _ in range(STEPS):
        slopes, low, high = thresholds(scores, np.stack([ends[0], -ends[1]]))
        below, above = part.law.beyond(low, high)
        by_end = partial(_by_end, slopes > 0)
        chances = np.maximum(by_end(below.chance, above.chance) @ masses, 1e-6 * np.minimum(k, 1))
        means = by_end(below.mean, above.mean) * np.abs(slopes) @ masses
        width, both = ends.sum(axis=0), chances.sum(axis=0)
        loss = (below.square + above.square) * slopes**2 @ masses + k * width**2
        determinant = chances.prod(axis=0) + k * both
        steps = (chances[::-1] * (means - k * width) + k * (means - means[::-1])) / determinant
        gain = (steps * (means - k * width)).sum(axis=0)
        value, ends = whole - (loss - gain) / (1 + part.gamma), ends + steps
        ends -= np.minimum(ends.sum(axis=0), 0) / 2
        if (gain <= ACCURACY * value + 1e-15 * whole).all():
            break
    value = np.maximum(value, 1e-16 * whole)  # at the tightest budgets it cancels
    firsts, seconds = zip(_moments(part, below, -low), _moments(part, above, high), strict=True)
    inside = np.maximum(part.law.variance - sum(seconds) / (1 + part.gamma), 0)
    upper, lower = by_end(-firsts[0], firsts[1]) * masses @ part.rows
    scale = np.sqrt(states / (both * (1 + part.gamma)))[..., None]
    across = chances[1, ..., None] * upper - chances[0, ..., None] * lower
    rows = np.sqrt(states @ inside * masses)[..., None] * part.rows
    root = np.hstack(
        [rows, scale * (upper + lower), scale * across / np.sqrt(determinant)[..., None]]
    )
    return Clipped(
        part.n * value @ states, part.n**0.5 * root, ends, (k * both / determinant) @ states
    )


def _by_end(rises: NDArray[np.bool], lower: Array, upper: Array) -> Array:
    """From the residual's two tails to those of the score, beyond a and beyond -b."""
    return np.stack([np.where(rises, upper, lower), np.where(rises, lower, upper)])


def _moments(part: Part, excess: Excess[Array], t: Array) -> tuple[Array, Array]:
    """E xi and E xi^2 over a tail. Far out it holds all or nothing, and the formulas cancel."""
    is_far, first = t * t > 1e10 * part.law.variance, excess.mean + t * excess.chance
    second = excess.square + t * (first + excess.mean)
    return np.where(is_far, 0, first), np.where(is_far, (t < 0) * part.law.variance, second)
