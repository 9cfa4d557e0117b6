"""Draws from the very priors whose information the bound uses."""

from functools import lru_cache

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.optimize import brentq
from scipy.special import jv

from vantrees.base.checks import Array

PRIORS = ("box", "ball", "gaussian", "signs", "point")
RADII = np.linspace(0, 1, 2**14 + 1)


def draw(prior: str, size: int, trials: int, generator: np.random.Generator) -> Array:
    """Trials x `size`, from a standard prior. A box is a product of balls of one dimension."""
    standard = generator.standard_normal((trials, size))
    if prior in ("box", "ball"):
        dim = 1 if prior == "box" else size
        balls = standard.reshape(trials, -1, dim)
        radii = np.interp(generator.random(balls.shape[:2]), _radial_law(dim), RADII)
        standard = (balls * (radii / np.linalg.norm(balls, axis=2))[..., None]).reshape(-1, size)
    elif prior != "gaussian":
        standard = np.sign(standard) * (prior == "signs")
    return standard


def deviation(prior: str, size: int) -> float:
    """The standard deviation of each coordinate."""
    if prior not in ("box", "ball"):
        return float(prior != "point")
    dim = 1 if prior == "box" else size
    return float(np.sqrt(np.trapezoid(RADII**2, _radial_law(dim)) / dim))


@lru_cache(maxsize=16)
def _radial_law(dim: int) -> Array:
    """The distribution function of |u| at RADII. The prior is the square of the unit ball's first
    Dirichlet eigenfunction, so |u| has a density proportional to r J_nu(j r)^2, nu = dim/2 - 1."""
    order = dim / 2 - 1
    beyond = order + 1
    while jv(order, beyond) > 0:  # zeros are about pi apart, and the first is above order + 1
        beyond += 1
    zero = brentq(lambda x: jv(order, x), beyond - 1, beyond)
    radii = np.maximum(RADII, 1e-12)
    totals = cumulative_trapezoid(radii * jv(order, zero * radii) ** 2, initial=0)
    return np.asarray(totals / totals[-1])
