"""Private channels on cut records, each with its exact information and its guarantee."""

import itertools
import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special

import vantrees as vt
from benchmarks.cut_records import (
    SHAPES,
    Record,
    added,
    information,
    site,
)
from benchmarks.families import log_uniform

GUARANTEES = vt.PureDP, vt.ApproxDP, vt.ZCDP, vt.Renyi, vt.GaussianDP
ORDERS, LISTED = 1 + np.geomspace(1e-4, 1e4, 200), np.array([1.01, 2, 4, 8, 32])


class Case(NamedTuple):
    """`information` is the covariance of E[S | T]."""

    clients: list
    information: np.ndarray
    setting: str = "federated"


class DataSets:
    """All those of some sites. Under add-remove, a record is absent in one more cell."""

    def __init__(self, sites, adjacency="replace", unit="record"):
        self.sites, self.stated = sites, {"adjacency": adjacency, "unit": unit}
        units = [one.records * one.copies for one in sites]
        units = [[added(records)] for records in units] if unit == "client" else units
        owners = np.repeat(np.arange(len(sites)), list(map(len, units)))
        records = list(itertools.chain(*units))
        if adjacency == "add-remove":
            records = [Record(np.r_[0, p], np.r_[0 * s[:1], s]) for p, s in records]
        self.data = added(records)
        cells = np.array(list(np.ndindex(*(len(record.chances) for record in records))))
        differs = cells[:, None] != cells
        is_near = differs.sum(axis=2) == 1
        if adjacency == "add-remove":
            is_near &= (differs & (cells[:, None] * cells == 0)).any(axis=2)
        changed = owners[differs.argmax(axis=2)]
        self.pairs = [np.array(np.nonzero(is_near & (changed == o))) for o in range(len(sites))]

    def tightest(self, kind, channel, place=0):
        return tightest(kind, *channel[self.pairs[place]], **self.stated)


def divergences(p, q, orders):
    """Renyi's, for each pair of rows and each order."""
    logs = orders * np.log(p)[..., None] + (1 - orders) * np.log(q)[..., None]
    return np.logaddexp.reduce(logs, axis=1).clip(0) / (orders - 1)


def separations(p, q, events):
    """The mu of each pair of rows on each event."""
    return special.ndtri(np.vecdot(events, p[:, None])) - special.ndtri(
        np.vecdot(events, q[:, None])
    )


def tightest(kind, p, q, **stated):
    """The strongest guarantee that all pairs of rows meet. A grid can only understate rho."""
    ratios = np.log(p / q)
    if kind is vt.PureDP:
        return kind(ratios.max(), **stated)
    if kind is vt.ApproxDP:
        epsilon = 0.9 * ratios.max()
        return kind(epsilon, (p - math.exp(epsilon) * q).clip(0).sum(axis=1).max(), **stated)
    if kind is vt.ZCDP:
        kl = (p * ratios).sum(axis=1).max()
        return kind(max(kl, (divergences(p, q, ORDERS) / ORDERS).max()), **stated)
    if kind is vt.Renyi:
        return kind(LISTED, divergences(p, q, LISTED).max(axis=0), **stated)
    tests = (-ratios).argsort().argsort()[:, None] < np.arange(1, p.shape[1])[:, None]
    return kind(separations(p, q, tests).max(), **stated)


def responses(size, epsilon):
    return special.softmax(epsilon * np.eye(size), axis=1)


def randomised_response(rng, kind, shape):
    """Each record reports its cell."""
    one = site(rng, shape, rng.integers(1, 4), rng.integers(1, 4), rng.choice([1, 1, 10]))
    epsilon = log_uniform(rng, 0.02, 4)
    channels = [responses(len(record.chances), epsilon) for record in one.records]
    guarantees = [tightest(kind, rows[:1], rows[1:2]) for rows in channels]
    passed = one.copies * sum(map(information, one.records, channels))
    # The fewest cells are the easiest to tell apart.
    return Case([one.client(privacy=guarantees[np.argmin(list(map(len, channels)))])], passed)


def noise_law(name, level, width):
    """On the integers, for sums that a record moves by `width`: level is epsilon or mu."""
    places = np.arange(
        -(reach := int(width * (9 if name == "Gaussian" else 40) / level)), reach + 1
    )
    if name == "Gaussian":  # rounded to an integer
        return np.diff(special.ndtr(np.r_[places - 0.5, reach + 0.5] * level / width))
    plateau = width / (1 + math.exp(level / 2))
    steps = abs(places) / width if name == "Laplace" else np.ceil((abs(places) - plateau) / width)
    return special.softmax(-level * steps)


def noise_guarantee(name, kind, level, **stated):
    if name != "Gaussian":  # every epsilon-DP pair is a garbling of randomised response
        return tightest(kind, responses(2, level), responses(2, level)[::-1], **stated)
    delta = special.ndtr(level / 2 - 1) - math.exp(level) * special.ndtr(-level / 2 - 1)
    levels = {vt.ApproxDP: (level, delta), vt.Renyi: (LISTED, LISTED * level**2 / 2)}
    return kind(*levels.get(kind, [level**2 / 2 if kind is vt.ZCDP else level]), **stated)


def of_noisy_sum(groups, noise, step, size=2**12):
    """Each group is a record, its copies and the width of its clip, in steps.

    The noisy sum of the clipped, rounded scores is released modulo `size`.
    """
    law = np.fft.rfft(np.bincount(np.arange(len(noise)) % size, noise, size))
    moment = 0 * law
    for (chances, scores), copies, width in groups:
        values = scores[:, 0] / step
        low = max(values.min(), min(-width / 2, values.max() - width))
        levels = np.clip(np.round(values - low), 0, width).astype(int)
        own, pull = np.fft.rfft([np.bincount(levels, chances * x, size) for x in (1, scores[:, 0])])
        others = own ** (copies - 1)
        law, moment = law * others * own, (moment * own + copies * law * pull) * others
    law, moment = np.fft.irfft([law, moment])
    return (moment[law > 1e-12] ** 2 / law[law > 1e-12]).sum()


def at_best_clip(passed, typical):
    """The most that `passed(step)` finds."""
    search = {"bounds": (-4, 3), "options": {"xatol": 0.05}}
    return -optimize.minimize_scalar(lambda x: -passed(typical * math.exp(x)), **search).fun


def noisy_sum(name, rng, kind, shape, widths=(24,)):
    """With several widths, a curator adds up sites whose levels are in that proportion."""
    name = "Laplace" if (name, kind) == ("Gaussian", vt.PureDP) else name
    level, groups, clients = log_uniform(rng, 0.1, 3), [], []
    for width in widths:
        copies = rng.choice([1, int(log_uniform(rng, 1, 300))])
        one = site(rng, shape, 1, rng.integers(1, 4), copies, cells=40)
        groups += [(record, copies, width) for record in one.records]
        steps = 1 if name == "staircase" else rng.integers(1, 3)  # an absent record adds width / 2
        own = level * width / widths[0] / steps
        privacy = noise_guarantee(name, kind, own, adjacency=["replace", "add-remove"][steps - 1])
        clients.append(one.client(privacy=privacy))
        kind, shape = rng.choice(GUARANTEES[1:]), rng.choice([shape, shape, rng.choice(SHAPES)])
    passed = partial(of_noisy_sum, groups, noise_law(name, level, widths[0]))
    most = at_best_clip(passed, 2 / widths[0])
    return Case(clients, np.array([[most]]), "curator" if widths[1:] else "federated")


def noisy_mean(rng, kind, _):
    """Gaussian noise on Gaussian scores clipped in norm. This counts only T's linear part."""
    dim, n = rng.choice([2, 3, 20]), int(log_uniform(rng, 1, 1e4))
    mu, square = log_uniform(rng, 0.03, 3), np.geomspace(1e-3, 200, 400)
    kept = special.chdtr(dim + 2, square) + square * special.chdtrc(dim, square) / dim
    mean = math.sqrt(2) * special.poch(dim / 2, 0.5) * special.chdtrc(dim + 1, square)
    cross = special.chdtr(dim + 2, square) + np.sqrt(square) * mean / dim
    passed = ((n * cross) ** 2 / (n * kept + 4 * square / mu**2)).max()
    privacy = noise_guarantee("Gaussian", kind, mu)
    client = vt.Client(n=n, fisher=1, privacy=privacy, score_shape="gaussian")
    return Case([client], passed * np.eye(dim))


def two_rounds(rng, kind, shape):
    """In turn, twice, two clients say whether their score is above what the transcript suggests."""
    dim, unit = rng.integers(1, 3), rng.choice(["record", "client"])
    sites = [site(rng, shape, dim, rng.integers(1, 3)) for _ in "ab"]
    sets, own = DataSets(sites, unit=unit), [added(one.records) for one in sites]
    likelihoods = [np.ones((len(data.chances), 1)) for data in own]
    for speaker in 0, 1, 0, 1:
        values = own[speaker].scores @ rng.standard_normal(dim)
        weights = likelihoods[speaker] * own[speaker].chances[:, None]
        is_above = values[:, None] > values @ weights / weights.sum(axis=0)
        said = responses(2, log_uniform(rng, 0.03, 2))[is_above.astype(int)]
        likelihoods = [np.repeat(each, 2, axis=1) for each in likelihoods]
        likelihoods[speaker] *= said.reshape(len(values), -1)
    channel = (likelihoods[0][:, None] * likelihoods[1]).reshape(-1, 16)
    clients = [one.client(privacy=sets.tightest(kind, channel, p)) for p, one in enumerate(sites)]
    return Case(clients, information(sets.data, channel))


def extremal(rng, sets, levels, outputs):
    """A best channel under each site's (epsilon, delta). The information is the maximum over V of
    2 E V.S - E|V|^2, so linear programs for the channel alternate with V = E[S | T]."""
    (chances, scores), (first, second) = sets.data, np.hstack(sets.pairs)
    epsilons, deltas = np.repeat(levels, [pairs.shape[1] for pairs in sets.pairs], axis=0).T
    rows, each = np.eye(len(chances)), sparse.eye(len(first))
    excess = sparse.kron(rows[first] - np.exp(epsilons)[:, None] * rows[second], np.eye(outputs))
    sums = [sparse.kron(matrix, np.ones(outputs)) for matrix in (each, rows)]
    slack = -sparse.eye(excess.shape[0])
    matrix = sparse.block_array([[excess, slack], [None, sums[0]], [sums[1], None]], format="csr")
    upper = np.r_[np.zeros(excess.shape[0]), deltas, np.ones(len(rows))]
    constraints = matrix, np.where(upper == 1, 1, -np.inf), upper
    guesses = scores[rng.choice(len(scores), outputs, p=chances)] * math.tanh(epsilons.min() / 2)
    guesses = guesses + 0.3 * guesses.std() * rng.standard_normal(guesses.shape)
    for _ in range(5):
        gains = chances[:, None] * (2 * scores @ guesses.T - (guesses**2).sum(axis=1))
        costs = np.r_[-gains.ravel() / abs(gains).max(), np.zeros(excess.shape[0])]
        found = optimize.milp(costs, constraints=constraints).x
        channel = found[: gains.size].reshape(gains.shape).clip(0)
        is_used = chances @ channel > 1e-9
        guesses[is_used] = (channel.T * chances @ scores)[is_used] / (chances @ channel)[
            is_used, None
        ]
    return channel


def ascended(rng, sets, kind, mu, outputs):
    """Gradient ascent under the constraints that Gaussian noise at `mu` meets."""
    orders = {vt.ZCDP: 1 + np.geomspace(0.01, 6 / mu, 6), vt.Renyi: LISTED[:1]}.get(kind)
    events = np.array(list(itertools.product((0, 1), repeat=outputs)))[1:-1]

    def channel(logits):
        weights = np.exp(mu * logits.reshape(-1, outputs))
        return weights / weights.sum(axis=1, keepdims=True)

    def room(logits):
        pairs = channel(logits)[sets.pairs[0]]
        if orders is None:
            return 1 - separations(*pairs, events).ravel() / mu
        return 1 - (divergences(*pairs, orders) / (orders * mu**2 / 2)).ravel()

    unit = mu**2 * sets.data.chances @ (sets.data.scores**2).sum(axis=1)
    found = optimize.minimize(
        lambda logits: -np.trace(information(sets.data, channel(logits))) / unit,
        start := rng.normal(0, 0.3, len(sets.data.chances) * outputs),
        method="SLSQP",
        bounds=[(-5, 5)] * len(start),
        constraints={"type": "ineq", "fun": room},
        options={"maxiter": 25, "ftol": 1e-4},
    )
    return channel(found.x)


def optimised(rng, kind, shape, count=1):
    """With several sites, a curator's channel under unlike guarantees."""
    is_linear = kind in GUARANTEES[:2]
    while True:
        dim, cells = rng.integers(1, 4), rng.choice([2, 2, 3, 4])
        sites = [site(rng, shape, dim, rng.choice([1, 1, 2, 3]), 1, cells) for _ in range(count)]
        size = math.prod(len(record.chances) for one in sites for record in one.records)
        if size <= (16 if is_linear else 8):
            break
    adjacency = "add-remove" if size <= 4 and rng.random() < 0.3 else "replace"
    sets = DataSets(sites, adjacency, "client" if size <= 8 and rng.random() < 0.3 else "record")
    if is_linear:
        deltas = log_uniform(rng, 1e-3, 0.1, count) * (kind is vt.ApproxDP)
        levels = np.c_[log_uniform(rng, 0.05, 3, count), deltas * (np.arange(count) == 0)]
        channel = extremal(rng, sets, levels, 2 * dim + 3)
        guarantees = [vt.ApproxDP(*level, **sets.stated) for level in levels]
        guarantees = [g if g.delta else vt.PureDP(g.epsilon, **sets.stated) for g in guarantees]
    else:
        channel = ascended(rng, sets, kind, log_uniform(rng, 0.1, 2), dim + rng.integers(1, 3))
        guarantees = [sets.tightest(kind, channel)]
    clients = [one.client(privacy=own) for one, own in zip(sites, guarantees, strict=True)]
    return Case(clients, information(sets.data, channel), "curator" if count > 1 else "federated")
