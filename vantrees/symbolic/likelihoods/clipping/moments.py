"""From cells to the moments of a clipped score.

The cells hold a part of the law. The rest has what is left of the chance 1 and of the information,
and no more is known of it.
"""

import math
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.base.errors import InputError

# It covers the rounding in sums of up to a million positive terms, and in what is made of them.
UP = 1 + 1e-9
FAR = 2.0 ** (np.arange(-40, 121) / 2)  # thresholds, in deviations of the score
LARGEST = 1e100


class Side:
    """Masses at values x >= 0, and sums over them at any thresholds t >= 0. No sum cancels."""

    def __init__(self, values: Array, masses: Array) -> None:
        order = np.flatnonzero(values > 0)
        order = order[np.argsort(-values[order])]
        self.values = np.concatenate([[LARGEST], values[order], [0]])
        masses = np.concatenate([[0], masses[order], [0]])
        steps, self.mass = -np.diff(self.values), masses.cumsum()
        self.first = np.append(0, self.mass[:-1] * steps).cumsum()
        self.second = np.append(0, (self.first[:-1] + self.first[1:]) * steps).cumsum()
        self.below = (masses * self.values**2)[::-1].cumsum()[::-1]

    def at(self, t: Array) -> tuple[Array, Array, Array]:
        """The sums of (x - t)_+, of its square, and of min(x, t)^2."""
        k = (-self.values).searchsorted(-t) - 1  # the last that is above t
        step, mass, first = self.values[k] - t, self.mass[k], self.first[k]
        cut = first + mass * step
        return cut, self.second[k] + (first + cut) * step, self.below[k + 1] + mass * t * t


class Bounds(NamedTuple):
    """The score's positive or negative part, at its `least` and its `most` in each cell."""

    least: Side
    most: Side


class Enclosed:
    """The law of a score whose mean is 0, and whose variance is at most `information`."""

    def __init__(self, mass: Array, low: Array, high: Array, information: float) -> None:
        known = (mass > 1e-280) & (np.maximum(-low, high) < LARGEST)
        mass, low, high = mass[known] * (1 - 1e-14), low[known], high[known]
        self.sides = [Bounds(Side(a, mass), Side(b, mass)) for a, b in ((low, high), (-high, -low))]
        self.information = information
        total, held = float(mass.sum()), sum(side.least.second[-1] for side in self.sides)
        if total > 1 or held > UP * information:
            raise InputError("the cells hold more than the whole law.")
        self.open_mass = 1 - total + (len(mass) + 4) * 2.0**-52
        self.open_square = max(information - held / UP, 1e-15 * information)
        rest = math.sqrt(self.open_mass * self.open_square)
        sizes = [float(side.most.first[-1]) + rest for side in self.sides]
        # A formula that forgets a rare event's -t has a mass of 1 to many digits, but fails here.
        if max(side.least.first[-1] for side in self.sides) > UP * min(sizes):
            raise InputError("the score's mean is not 0.")
        # At least E|s|, which is twice the mean of either part.
        self.size = UP * min(sum(sizes) - rest, 2 * min(sizes), math.sqrt(information))

    def clipped(self, levels: Array) -> Array:
        """A row (E h^2, E hf, E f^2, E|f|) for each level, rounded up. The clip is the one that
        cuts half of the level from the mean of either part, or all of a part that has less."""
        kept, cross, square, lost, top = np.zeros((5, len(levels)))
        for side in self.sides:
            low, high = self._thresholds(side, levels / 2)
            cut, beyond, _ = side.least.at(high)
            kept, lost = kept + side.most.at(high)[2], lost + beyond + 2 * high * cut
            cross, square = cross + high * levels / 2, square + side.most.at(low)[1]
            top = np.maximum(top, high)
        kept += np.minimum(self.open_square, self.open_mass * top**2)
        kept = np.minimum(kept, self.information - lost / UP).clip(0)
        whole = self.information
        rows: Array = (
            UP * np.c_[kept, np.minimum(cross, whole / 4), (square + self.open_square), levels]
        )
        rows[:, 2] = np.minimum(rows[:, 2], whole)
        rows[top >= LARGEST] = whole, 0, 0, 0  # no clip is known to cut so little
        rows[levels >= self.size] = 0, 0, whole, self.size
        return rows

    def _thresholds(self, side: Bounds, amounts: Array) -> tuple[Array, Array]:
        """Below and above the t with E(x - t)_+ = amount. Each guess is checked."""

        def most(t: Array) -> Array:
            # The rest does worst with all its square at one value, which is at least 2t.
            x = np.maximum(math.sqrt(self.open_square / self.open_mass), 2 * t)
            return np.asarray(UP * (side.most.at(t)[0] + self.open_square * (x - t) / x**2))

        low = np.interp(amounts * UP**2, side.least.first[1:], side.least.values[1:])
        knots = np.sort(np.append(side.most.values[1:], FAR * math.sqrt(self.information)))[::-1]
        high = np.interp(amounts / UP**2, most(knots), knots)
        return (
            np.where(side.least.at(low)[0] >= UP * amounts, low, 0),
            np.where(most(high) <= amounts, high, LARGEST),
        )
