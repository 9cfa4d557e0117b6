"""Records that are cut into cells, and the clients that hold them.

A channel sees only the cell in which each record falls, so its information is a finite sum even
where the scores are Gaussian. The client states the information of the uncut scores.
"""

import math
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from scipy import special, stats

import vantrees as vt
from benchmarks.families import log_uniform
from vantrees.numerics import matrices
from vantrees.study.clients import RowsClient
from vantrees.study.score_rows import SCORE_SHAPES, ScoreRows

SHAPES = *SCORE_SHAPES, "gaussian people", "binary people"


class Record(NamedTuple):
    """Each cell's chance, and the mean score in it."""

    chances: np.ndarray
    scores: np.ndarray


class Site(NamedTuple):
    """It holds `copies` of each of the `records`. `client(privacy=...)` describes it."""

    records: list
    copies: int
    client: partial


def gaussian_cells(cuts):
    edges = np.r_[-np.inf, cuts, np.inf]
    chances = np.diff(special.ndtr(edges))
    return Record(chances, (-np.diff(stats.norm.pdf(edges)) / chances)[:, None])


def bernoulli(p):
    """Its score has variance 1."""
    return Record(np.array([1 - p, p]), np.array([[-p], [1 - p]]) / math.sqrt(p * (1 - p)))


def added(records):
    """The data sets of independent records, with their summed scores."""
    chances = reduce(np.multiply.outer, [record.chances for record in records])
    totals = reduce(lambda a, b: a[..., None, :] + b, [record.scores for record in records])
    return Record(chances.ravel(), totals.reshape(chances.size, -1))


def person(residual, rows):
    return added([Record(residual.chances, residual.scores * row) for row in rows])


def with_rows(rows, people=None, is_gaussian=True, **more):
    """A client whose table has these rows, each of which multiplies a residual of variance 1."""
    size, fisher = len(rows) if people is None else people.max() + 1, matrices.Factor(rows)
    table = ScoreRows(rows, list(range(rows.shape[1])), people, is_gaussian, fisher)
    stated = {"n": int(size), "fisher": fisher, "scale": 1 / size, "_score_rows": table}
    return partial(RowsClient, **stated | more)


def site(rng, shape, dim, people=1, copies=1, cells=2):
    """Scores that truly have this shape, in a round geometry as often as in a random one."""
    is_round, n = rng.random() < 0.5, people * copies
    axes = np.eye(dim) if is_round else rng.standard_normal((dim, dim))
    residual = bernoulli(0.5 if is_round else log_uniform(rng, 0.01, 0.5))
    if is_gaussian := "gaussian" in shape:
        residual = gaussian_cells(np.linspace(-1, 1, cells + 1)[1:-1] * math.log(cells))
    if shape in ("any", "gaussian-noise"):  # a random design
        scores = np.vstack([residual.scores * axis for axis in axes]) * math.sqrt(dim)
        records = [Record(np.tile(residual.chances, dim) / dim, scores)] * people
    elif shape == "gaussian":
        records = [person(residual, axes)] * people
    else:
        sizes = rng.permutation(np.arange(people) % 2 == 0) * ("people" in shape) + 1
        owners = np.repeat(np.arange(people), sizes)
        rows = rng.standard_normal((len(owners), dim))
        rows = np.resize(axes, rows.shape) if is_round else rows
        records = [person(residual, rows[owners == place]) for place in range(people)]
        if "people" not in shape:
            return Site(records, copies, with_rows(rows, None, is_gaussian, n=n, score_shape=shape))
        shape = "gaussian-noise" if is_gaussian else "any"
        return Site(records, copies, with_rows(rows, owners, is_gaussian, n=n, score_shape=shape))
    return Site(records, copies, partial(vt.Client, n=n, factor=axes, score_shape=shape))


def information(data, channel):
    """`channel` has the transcript's law on each data set."""
    law, moments = data.chances @ channel, channel.T * data.chances @ data.scores
    return moments[law > 0].T / law[law > 0] @ moments[law > 0]
