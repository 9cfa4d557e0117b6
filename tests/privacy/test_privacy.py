"""The privacy constants, against small channels whose output has exactly known information."""

import itertools
import math

import numpy as np
import pytest
from scipy import optimize, special

import vantrees as vt
from vantrees.privacy import renyi
from vantrees.privacy.budgets import budget

ORDERS = np.append(1 + np.logspace(-3, 0, 15), np.geomspace(2.2, 3000, 120))


def kappa(guarantee, constants="sharp"):
    return budget(guarantee, 1, 1, constants)


def random_channels(seed, count):
    """Rows are the output's law for each input; many sit at the extremes of their ratio."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        inputs, outputs = rng.integers(2, 7, 2)
        logits = rng.random((inputs, outputs))
        logits = logits.round() if rng.random() < 0.6 else logits
        weights = np.exp(logits * rng.choice([0.05, 0.5, 2])) * rng.dirichlet([2] * outputs)
        yield weights / weights.sum(axis=1, keepdims=True), rng.dirichlet([3] * inputs)


def passed(channel, law):
    """Tr(J^-1 A) for the multinomial model at `law`: the chi-square mutual information."""
    return float(law @ (channel**2 / (law @ channel)).sum(axis=1) - 1)


def divergences(first, second, orders):
    """The largest Renyi divergence of each order, from a row of `first` to a row of `second`."""
    p, q = np.log(first)[:, None, :, None], np.log(second)[None, :, :, None]
    return special.logsumexp(orders * p + (1 - orders) * q, axis=2).max(axis=(0, 1)) / (orders - 1)


def guarantees_met(pairs, **qualifiers):
    """The tightest guarantee of each kind, for neighbours given as pairs of sets of rows."""
    curve = np.max([divergences(p, q, ORDERS) for p, q in pairs], axis=0).clip(0)
    epsilon = max(np.log(p[:, None] / q[None]).max() for p, q in pairs)
    return [
        vt.PureDP(epsilon, **qualifiers),
        vt.ZCDP((curve / ORDERS).max(), **qualifiers),
        vt.Renyi(ORDERS[::9], curve[::9], **qualifiers),
    ]


def test_no_channel_passes_more_than_kappa():
    closest = np.zeros(3)
    for channel, law in random_channels(0, 300):
        for place, guarantee in enumerate(guarantees_met([(channel, channel)])):
            sharp = kappa(guarantee)
            assert passed(channel, law) - 1e-14 <= sharp <= kappa(guarantee, "published")
            closest[place] = max(closest[place], passed(channel, law) / (sharp + 1e-12))
    assert (closest > 0.45).all()  # so constants half as large would fail


def test_no_channel_passes_more_than_kappa_under_add_remove():
    for channel, law in random_channels(1, 200):
        absent = channel.mean(axis=0, keepdims=True)
        for guarantee in guarantees_met(
            [(channel, absent), (absent, channel)], adjacency="add-remove"
        ):
            assert passed(channel, law) - 1e-14 <= kappa(guarantee) <= kappa(guarantee, "published")


@pytest.mark.parametrize("unit", ["record", "client"])
def test_no_mechanism_on_three_records_passes_more_than_its_budget(unit):
    rng = np.random.default_rng(2)
    data = np.array(list(itertools.product([0, 1], repeat=3)))
    apart = np.abs(data[:, None] - data[None]).sum(axis=2)
    neighbours = np.argwhere(apart == 1 if unit == "record" else apart > 0)
    for _ in range(25):
        theta, ones = rng.uniform(0.2, 0.8), data.sum(axis=1)
        logits = np.outer(ones - 1.5, rng.standard_normal(3)) + rng.normal(0, 0.1, (8, 3))
        channel = special.softmax(logits * rng.uniform(0.05, 0.5), axis=1)
        law = theta**ones * (1 - theta) ** (3 - ones)
        slope = law * (ones - 3 * theta) / (theta * (1 - theta))
        fraction = ((slope @ channel) ** 2 / (law @ channel)).sum() * theta * (1 - theta) / 3
        pairs = [(channel[[i]], channel[[j]]) for i, j in neighbours]
        for guarantee in guarantees_met(pairs, unit=unit):
            assert fraction <= budget(guarantee, 3, 1, "sharp")


def test_no_channel_passes_more_than_the_budget_with_delta():
    rng = np.random.default_rng(3)
    for channel, law in random_channels(3, 200):
        leak = 10 ** rng.uniform(-5, -1)  # with this chance the record is published
        channel = np.hstack([(1 - leak) * channel, leak * np.eye(len(law))])
        epsilon, dim = rng.uniform(0, 2), len(law) - 1
        delta = np.maximum(channel[:, None] - math.exp(epsilon) * channel, 0).sum(axis=2).max()
        squares = 1 / law - 1  # of the whitened score's norm
        for score in {"radius": squares.max() ** 0.5}, {"fourth_moment": law @ squares**2}:
            assert passed(channel, law) <= budget(
                vt.ApproxDP(epsilon, delta, score), 1, dim, "sharp"
            )


@pytest.mark.parametrize("delta", [1e-8, 1e-4, 1e-2])
def test_publishing_a_gaussian_tail_passes_less_than_the_budget(delta):
    """Reporting, with chance delta, whether X > 0 is (0, delta)-DP and passes 2 delta / pi."""
    for score in "gaussian", "fixed-design":
        assert (
            2 * delta / math.pi < budget(vt.ApproxDP(0, delta, score), 1, 1, "sharp") < 100 * delta
        )


def test_subset_selection_attains_the_constant_for_pure_dp():
    channel = (np.ones((4, 4)) + 2 * np.eye(4)) / 6
    assert kappa(vt.PureDP(math.log(3))) == pytest.approx(passed(channel, np.full(4, 0.25)))


def test_expm1_rho_would_not_be_valid():
    channel = (np.ones((20, 20)) + math.expm1(2) * np.eye(20)) / (19 + math.exp(2))
    rho = (divergences(channel, channel, ORDERS) / ORDERS).max()
    assert math.expm1(rho) < passed(channel, np.full(20, 0.05)) < kappa(vt.ZCDP(rho))


@pytest.mark.parametrize("order", [2.001, 2.5, 3, 8, 500])
def test_the_coefficient_is_the_supremum_of_its_ratio(order):
    g = np.exp(np.geomspace(1e-6, 600 / order, 200_001))
    for ratios in (g, 1 / g):
        found = ((ratios - 1) ** 2 / (ratios**order - 1) / (1 - ratios ** (1 - order))).max()
        assert found <= renyi.coefficient(order) * (1 + 1e-9)
        assert ratios is not g or found == pytest.approx(renyi.coefficient(order), rel=1e-7)


@pytest.mark.parametrize(
    ("rho", "ratio"),
    [(1e-17, 1), (1e-4, 1.01236), (1e-3, 1.03986), (0.01, 1.13443), (0.1, 1.53366)],
)
def test_sharp_zcdp(rho, ratio):
    assert kappa(vt.ZCDP(rho)) / rho == pytest.approx(ratio, abs=1e-5)


@pytest.mark.parametrize(
    ("guarantee", "expected"),
    [
        (vt.ZCDP(0), 0),
        (vt.ZCDP(1e-17), 2e-17),
        (vt.ZCDP(0.3), math.expm1(0.6)),
        (vt.ZCDP(400), math.inf),
        (vt.ZCDP(1e100), math.inf),
        (vt.ZCDP(0.3, adjacency="add-remove"), math.expm1(2.4)),
        (vt.PureDP(0.5), math.expm1(0.25)),
        (vt.ApproxDP(0.5, 0), math.expm1(0.25)),
        (vt.PureDP(0.5, adjacency="add-remove"), math.expm1(1)),
        (vt.GaussianDP(0.5), math.expm1(0.25)),
        (vt.GaussianDP(0.5, adjacency="add-remove"), math.expm1(1)),
        (vt.Renyi([1.5, 3, 8], [0.1, 0.2, 0.7]), math.expm1(0.2)),
        (vt.Renyi([1.5], [0.1]), math.inf),
        (vt.Renyi([3, 4], [0.3, 0.4], adjacency="add-remove"), math.expm1(0.8)),
        (vt.Renyi([2, 5], [0.2, 0.6], adjacency="add-remove"), math.expm1(1.35)),
        (vt.Renyi([2, 3], [0.2, 0.3], adjacency="add-remove"), math.inf),
        (vt.Kappa(0.25, adjacency="add-remove"), 0.25),
        (vt.ApproxDP(0.5, 1e-9), math.inf),
        (vt.Public(), math.inf),
    ],
)
def test_published_constants(guarantee, expected):
    assert kappa(guarantee, "published") == pytest.approx(expected, rel=1e-14, abs=0)
    assert kappa(guarantee) <= kappa(guarantee, "published")


def test_a_client_level_budget_ignores_n():
    assert budget(vt.Kappa(0.25, unit="client"), 1000, 5, "published") == 0.25


@pytest.mark.parametrize(
    ("epsilon", "delta", "n", "dim", "expected"),
    [(1, 1e-5, 100, 10, 0.275535), (0.1, 1e-6, 1000, 100, 0.00266487)],
)
def test_approximate_dp_with_gaussian_scores(epsilon, delta, n, dim, expected):
    found = budget(vt.ApproxDP(epsilon, delta, "gaussian"), n, dim, "published")
    assert found / n == pytest.approx(expected, rel=3e-6)


def test_approximate_dp_on_a_fixed_design_under_add_remove():
    epsilon, n, dim = 0.4, 50, 3
    d = (1 + math.exp(-epsilon)) * (1 + math.exp(epsilon / 2)) * 1e-4
    c = math.sinh(epsilon / 2) + math.sqrt(d)

    def leak(q):
        norms = [2 * special.poch(p / 2, q) ** (1 / q) for p in (dim, 1)]
        return d ** (1 - 1 / q) * math.sqrt(n * dim * math.prod(norms))

    least = optimize.minimize_scalar(leak, bounds=(1, 50)).fun
    expected = optimize.brentq(lambda a: c * math.sqrt(n * a) + least - a, 1e-9, 1e3)
    guarantee = vt.ApproxDP(epsilon / 2, 1e-4, "fixed-design", adjacency="add-remove")
    assert budget(guarantee, n, dim, "sharp") == pytest.approx(expected, rel=1e-6)


def test_approximate_dp_with_bounded_scores_or_moments():
    d = (1 + math.exp(-0.5)) * 1e-3
    c = math.sinh(0.25) + math.sqrt(d)

    def found(**score):
        return budget(vt.ApproxDP(0.5, 1e-3, score), 40, 3, "sharp")

    assert found(radius=5) == pytest.approx(40 * (c + 5 * math.sqrt(d)) ** 2)
    leak = math.sqrt(40 * d) * (45 * (45 / 40 + 39 / 40 * 15)) ** 0.25
    k = found(fourth_moment=45)
    assert k == pytest.approx(c * math.sqrt(40 * k) + leak)


def test_a_client_level_score_is_that_of_all_its_records():
    def whole(n, **score):
        return budget(vt.ApproxDP(0.3, 1e-6, score, unit="client"), n, 2, "sharp")

    assert whole(25, radius=2) == pytest.approx(whole(1, radius=10))
    assert whole(4, fourth_moment=24) == pytest.approx(whole(1, fourth_moment=6 + 6))
