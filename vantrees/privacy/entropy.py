"""Noise for real records, read from the operating system's cryptographic generator.

There is no seed to search and no state to record, infer from a release, or share after a fork.
PyTorch's CPU generator keeps 32 bits of its seed, and NumPy's can be predicted from its output.
"""

import math
import os

import numpy as np
from scipy import special

from vantrees.base.checks import Array

Size = int | tuple[int, ...]

FULL = 2.0**-11  # below this, a fraction of 64 bits has fewer than a float's 53


class Entropy:
    """The part of a NumPy generator that releases need. Each law inverts its distribution."""

    def random(self, size: Size) -> Array:
        """Uniform on (0, 1], at full precision however small, so that no law's tail is cut off."""
        words = np.frombuffer(os.urandom(8 * int(np.prod(size))), np.uint64)
        draws = (words + 0.5) * 2.0**-64
        if count := int(np.count_nonzero(small := draws < FULL)):
            draws[small] = FULL * self.random(count)
        return draws.reshape(size)

    def normal(self, *, size: Size) -> Array:
        return self._signed(special.ndtri(self.random(size) / 2))

    def exponential(self, *, size: Size) -> Array:
        return -np.log(self.random(size))

    def laplace(self, *, size: Size) -> Array:
        return self._signed(self.exponential(size=size))

    def gamma(self, shape: float, *, size: Size) -> Array:
        return special.gammainccinv(shape, self.random(size)) if shape else np.zeros(size)

    def _signed(self, draws: Array) -> Array:
        signs = np.frombuffer(os.urandom(draws.size), np.int8)  # half of them are negative
        return np.copysign(draws, signs.reshape(draws.shape), out=draws)


def with_noise(values: Array, scale: float, draws: Array) -> Array:
    """values + scale draws, rounded to about 2^-24 of the scale.

    The last bits of a floating-point sum tell which terms could have given it.
    """
    step = 2.0 ** (math.frexp(scale)[1] - 24)
    # Adding zero turns -0.0 into 0.0.
    return np.asarray(np.rint((values + scale * draws) / step) * step + 0.0)
