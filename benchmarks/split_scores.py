"""The bound from a score's law against exact channels: python -m benchmarks.split_scores"""

import itertools
import math

import numpy as np
from scipy import optimize, special, stats

import vantrees as vt
from benchmarks import measure
from benchmarks.channels import seen_by, upper
from benchmarks.cut_records import Record, added, bernoulli, information
from vantrees.proofs.senders import Senders
from vantrees.proofs.split_scores import SplitScores
from vantrees.study.rules import Rules
from vantrees.study.score_splits import Split, SplitClient


def splits_of(record, levels=12):
    """Clips of a finite law that cut as much from above as from below, with exact moments."""
    chances, s = record.chances, record.scores[:, 0]

    def cut(side, amount):
        t = optimize.brentq(lambda t: chances @ np.maximum(side - t, 0) - amount, -1, side.max())
        return np.maximum(side - t, 0)

    for amount in chances @ np.maximum(s, 0) * 0.7 ** np.arange(levels):
        h = s - (f := cut(s, amount) - cut(-s, amount))
        yield Split(*np.abs(np.array([h * h, h * f, f * f, abs(f)]) @ chances).tolist())


def with_splits(record):
    """A function from a client's other keys to a client that holds such records."""
    splits, variance = list(splits_of(record)), float(record.chances @ record.scores[:, 0] ** 2)
    return lambda **own: SplitClient.of(vt.Client(fisher=1, **own), variance, splits)


def bound(clients, setting="federated"):
    (sender,) = Senders(clients, 1, Rules("sharp", setting))
    return upper(SplitScores(), seen_by(sender, np.ones((1, 1))))


def counted(p, n):
    """The number of events among n records, which tells all that they do."""
    counts = np.arange(min(n, int(n * p + 12 * math.sqrt(n * p) + 12)) + 1)
    scores = (counts - n * p) / math.sqrt(p * (1 - p))
    return Record(stats.binom.pmf(counts, n, p), scores[:, None])


def gaussian_noise(values, deviation):
    """Its output is cut into fine cells."""
    edges = np.linspace(values.min() - 8 * deviation, values.max() + 8 * deviation, 1500)
    return np.diff(special.ndtr((np.r_[-np.inf, edges, np.inf] - values[:, None]) / deviation))


def geometric_noise(values, epsilon):
    """For the whole numbers from 0 on."""
    channel = np.exp(-epsilon * abs(values[:, None] - np.arange(values.max() + 1)))
    channel[:, [0, -1]] /= -math.expm1(-epsilon)
    return channel / channel.sum(axis=1, keepdims=True)


def leaky(channel, delta):
    """With this chance it publishes its data."""
    return np.c_[(1 - delta) * channel, delta * np.eye(len(channel))]


def noisy_counts(p, n, level):
    """Guarantees, and the information of a noisy count that meets each."""
    data = counted(p, n)
    counts = np.arange(len(data.chances))
    geometric, gaussian = geometric_noise(counts, level), gaussian_noise(counts, 1 / level)
    rho = level**2 / 2
    for privacy, channel in [
        (vt.PureDP(level), geometric),
        (vt.ApproxDP(level, 1e-3), leaky(geometric, 1e-3)),
        (vt.GaussianDP(level), gaussian),
        (vt.ZCDP(rho), gaussian),
        (vt.Renyi([2, 3, 8], [2 * rho, 3 * rho, 8 * rho]), gaussian),
    ]:
        yield privacy, information(data, channel).item()


def hardest_channel(records, epsilons, delta, rng, outputs=4, rounds=4):
    """The information of an (epsilon, delta)-DP channel that linear programs have driven up.

    Record i has its own epsilon. The information is convex, so each program raises it.
    """
    data = added(records)
    sets = list(np.ndindex(*(len(record.chances) for record in records)))
    pairs = [
        (a, b, epsilons[changed[0]])
        for (a, x), (b, y) in itertools.permutations(enumerate(sets), 2)
        if len(changed := np.flatnonzero(np.subtract(x, y))) == 1
    ]
    steps, each = np.zeros((len(pairs), len(sets))), np.eye(outputs)
    for row, (a, b, epsilon) in enumerate(pairs):
        steps[row, [a, b]] = 1, -math.exp(epsilon)
    excess = np.c_[np.kron(steps, each), -np.eye(len(pairs) * outputs)]
    spent, whole = (np.kron(np.eye(len(x)), np.ones(outputs)) for x in (pairs, sets))
    limits = np.r_[excess, np.c_[np.zeros((len(pairs), whole.shape[1])), spent]]
    most = np.r_[np.zeros(len(excess)), np.full(len(pairs), delta)]
    sums = np.c_[whole, np.zeros((len(sets), spent.shape[1]))]
    s = data.scores[:, 0]
    guess = np.sort(rng.choice(s, outputs)) * 10 ** rng.uniform(-2, 0, outputs)
    for _ in range(rounds):
        gain = data.chances[:, None] * (2 * s[:, None] - guess) * guess
        cost = np.r_[-gain.ravel() / abs(gain).max(), np.zeros(spent.shape[1])]
        found = optimize.linprog(cost, limits, most, sums, np.ones(len(sets)))
        channel = found.x[: gain.size].reshape(gain.shape).clip(0)
        guess = (data.chances * s) @ channel / np.maximum(data.chances @ channel, 1e-300) + 1e-9
    return information(data, channel).item()


def random_record(rng, values):
    chances = np.exp(rng.choice([0.5, 2, 3]) * rng.standard_normal(values))
    chances /= chances.sum()
    scores = rng.standard_normal(values) / chances ** rng.random()
    return Record(chances, (scores - chances @ scores)[:, None])


def random_ratio(rng):
    """A hard channel's information over the bound: for one client, a whole one, or a curator."""
    epsilon, delta = 10 ** rng.uniform(-1.5, 0.7), float(rng.choice([0, 0, 1e-3, 0.05]))
    first, second = random_record(rng, rng.integers(2, 4)), random_record(rng, 2)
    n, case = int(rng.integers(1, 3)), rng.integers(3)
    privacy = vt.ApproxDP(epsilon, delta, unit="client" if case == 1 else "record")
    clients = [with_splits(first)(n=n, privacy=privacy)]
    records = [added([first] * n)] if case == 1 else [first] * n
    if case == 2:
        clients.append(with_splits(second)(n=1, privacy=vt.ApproxDP(epsilon / 3, delta)))
        records = [*records, second]
    epsilons = [epsilon] * (len(records) - (case == 2)) + [epsilon / 3]
    truth = hardest_channel(records, epsilons, delta, rng)
    return truth / bound(clients, "curator" if case == 2 else "federated")


def main():
    rng = np.random.default_rng(0)
    ratios = [random_ratio(rng) for _ in range(1500)]
    found = f"at most {max(ratios):.7f}, median {np.median(ratios):.2f}"
    measure.verdict("1,500 hard channels over the bound", found, "1", max(ratios) <= 1 + 1e-6)
    by_kind = {}
    for p, n, level in itertools.product((1e-5, 1e-3, 0.1), (1, 30, 1000), (0.03, 0.3, 1)):
        for privacy, truth in noisy_counts(p, n, level):
            ratio = truth / bound([with_splits(bernoulli(p))(n=n, privacy=privacy)])
            by_kind.setdefault(type(privacy).__name__, []).append(ratio)
    for name, ratios in by_kind.items():
        found = f"{min(ratios):.3f} to {max(ratios):.3f}, median {np.median(ratios):.2f}"
        measure.verdict(f"noisy counts over the bound, {name}", found, "1", max(ratios) <= 1 + 1e-9)


if __name__ == "__main__":
    main()
