"""Records drawn from a population, target by target. See docs/mathematics/assumed.md."""

import math
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from vantrees.base.checks import Array
from vantrees.numerics import threads
from vantrees.numerics.enclosures import Balls
from vantrees.proofs.allowances import allowance, largest_shares
from vantrees.proofs.draws import Draw, PopulationBound
from vantrees.proofs.senders import Sender
from vantrees.proofs.spectra import Spectra

LEAST = 1e-15  # a smaller score, as a share of the clips, is split as if it had this size


class EachTarget(PopulationBound):
    """For each column of the witness, with a record's score s and any f with E f = 0,

        D = n E (s - f)^2 + gamma [n (n - 1) (E|f|)^2 + n E f^2].

    The part f is what lies outside [low, high], over 1 + gamma, less its mean. The choices are
    those two ends, for each draw, target and deviation. D is also at most what the sender's
    allowance lets pass, of each target and of all together.
    """

    name = "each-target"

    def applies(self, sender: Sender) -> bool:
        return sender.has_populations

    def passes(self, sender: Sender, draws: list[Draw], choices: Array) -> Balls:
        terms = draws[0].y.shape[1]
        cap, trace, odds = allowance(sender, terms)
        largest = float(largest_shares(draws[0].balls, *np.array([[cap], [trace], [odds]]))[0])
        each = reduce(add, (draw.open for draw in draws)) * largest
        sizes = [2 * terms * len(draw.states) for draw in draws]
        if len(choices) == sum(sizes) and any(draw.gamma < math.inf for draw in draws):
            each = each.least(_split(draws, np.split(choices, np.cumsum(sizes)[:-1])))
        directions = (each.of([min(trace, odds)]) / largest).up()
        if directions[0] >= terms:
            return each.sum()
        return each.sum().least(_top(draws, directions[0]) * largest)


class _Moments(NamedTuple):
    """For each target and deviation, at least E (s - f)^2, E|f| and E f^2."""

    signal: Balls
    size: Balls
    square: Balls


def thresholds(scores: Array, clips: Array) -> tuple[Array, Array, Array]:
    """Slopes near the scores, and the residuals low <= high at which slope xi meets the clips.

    The scores are by target and row, and the clips by end, target and deviation.
    """
    least = LEAST * np.abs(clips).max(axis=0)[..., None] + 1e-150
    slopes = np.copysign(np.maximum(np.abs(scores[:, None]), least), scores[:, None])
    one, other = clips[..., None] / slopes
    return slopes, np.minimum(one, other), np.maximum(one, other)


def _split(draws: list[Draw], clips: list[Array]) -> Balls:
    """Sites share a curator's noise. Minkowski's inequality allows any dependence among them."""
    own: list[Balls] = []
    noises: list[Balls] = []  # one for each client
    for draw, ends in zip(draws, clips, strict=True):
        if draw.gamma == math.inf:
            own.append(draw.open)
            continue
        signal, size, square = _moments(draw, ends.reshape(2, draw.y.shape[1], -1))
        terms, records = signal + (square - size.square()) * draw.gamma, draw.n * draw.copies
        own.append(terms.dot(draw.states) * records)
        noise = (size * records).square().dot(draw.states) * draw.gamma
        noises.append(noise + noises.pop() if draw.at else noise)
    return reduce(add, own) + reduce(add, (noise.sqrt() for noise in noises)).square()


def _moments(draw: Draw, clips: Array) -> _Moments:
    step = max(threads.BATCH // (4 * math.prod(draw.law.variance.shape)), 1)
    parts = (slice(start, start + step) for start in range(0, clips.shape[1], step))
    found = zip(*(_of_some(draw, draw.scores.mT[at], clips[:, at]) for at in parts), strict=True)
    return _Moments(*(x.arranged(lambda *each: np.concatenate(each), *rest) for x, *rest in found))


def _of_some(draw: Draw, scores: Balls, clips: Array) -> _Moments:
    """Before its mean is taken off, f = slope g, with g = (xi - high)_+ - (low - xi)_+. Taking it
    off lowers the two mean squares, and adds at most its size to E|f|."""
    slopes, low, high = thresholds(scores.near(), clips)
    slopes /= 1 + draw.gamma
    below, above = draw.law.beyond(low, high)
    squares = (g_squared := above.square + below.square) * slopes * slopes
    product = (g_squared + above.mean * high - below.mean * low) * slopes  # E xi f
    y = scores[:, None]
    signal = y * (y * draw.law.variance - product * 2) + squares
    mean = ((above.mean - below.mean) * slopes).dot(draw.masses)
    size = ((above.mean + below.mean) * np.abs(slopes)).dot(draw.masses)
    size += mean.clip(0) + (-mean).clip(0)
    return _Moments(signal.dot(draw.masses), size, squares.dot(draw.masses))


def _top(draws: list[Draw], directions: float) -> Balls:
    """E top_k(V'JV). That is convex in J, so only what is fixed may be added up first."""
    grams = [
        (draw.scores.mT[None] * draw.variances[:, None]) @ draw.scores * (draw.n * draw.copies)
        for draw in draws
    ]
    states = [draw.states for draw in draws]
    if all(draw.population.is_fixed for draw in draws):
        grams, states = [reduce(add, grams)], states[:1]
    tops = (Spectra.of_grams(gram).top(np.full(len(gram), directions)) for gram in grams)
    return reduce(add, (top.dot(own) for top, own in zip(tops, states, strict=True)))
