"""Linear regression on a random design, and prediction on a target subspace."""

import math

import numpy as np
import pytest

import vantrees as vt
from tests.oracles import assert_tight, plain_sdp, published, wishart
from vantrees.study.priors import eigenvalue_of_ball


def linear(clients, dim, sigma=1):
    model = {"name": "linear-regression", "sigma": sigma}
    return vt.load({"parameters": dim, "model": model, "prior": {"box": 1}, "clients": clients})


def target(subspace, clients, radius=1, **tables):
    model = {"name": "target-prediction", "sigma": 1, "subspace": subspace, "radius": radius}
    return vt.load({"model": model, "clients": clients, **tables})


@pytest.mark.parametrize("seed", range(10))
def test_proposition_4_3_holds_with_explicit_constants(seed):
    """With c_0 <= Sigma <= c_1, the bound lies between equation 14 at c_1 and at c_0."""
    rng, dim, sigma = np.random.default_rng(seed), 5, 2
    clients, rate = [], 0
    for n in (10 ** rng.uniform(0, 4, 3)).astype(int).tolist():
        rho, turn = 10 ** rng.uniform(-5, 0), np.linalg.qr(rng.standard_normal((dim, dim)))[0]
        clients.append({"n": n, "rho": rho, "covariance": turn * rng.uniform(1, 2, dim) @ turn.T})
        rate += 1 / max(dim / n, dim**2 / (math.expm1(2 * rho) * n**2))
    low, high = (1 / (math.pi**2 / dim + c * rate / sigma**2) for c in (2, 1))
    assert low <= published(linear(clients, dim, sigma)).value <= high
    alike = [client | {"covariance": 1} for client in clients]
    assert_tight(published(linear(alike, dim, sigma)), high)


def test_proposition_4_4_is_its_semidefinite_program():
    rng = np.random.default_rng(0)
    clients = [
        {"n": n, "rho": rho, "sigma": sigma, "covariance": wishart(rng, 4)}
        for n, rho, sigma in [(30, 0.02, 3), (8, 0.01, 1), (50, 0.025, 6)]
    ]
    terms = [
        (c["n"] * c["covariance"] / c["sigma"] ** 2, c["n"] * math.expm1(2 * c["rho"]))
        for c in clients
    ]
    truth = plain_sdp(math.pi**2 * np.eye(4), terms, np.eye(4))
    assert published(linear(clients, 4)).value == pytest.approx(truth, rel=1e-5)


def test_only_the_prior_holds_a_direction_outside_every_design():
    clients = [{"n": 10**9, "public": True, "covariance": [[1, 1, 0], [1, 1, 0], [0, 0, 1]]}]
    assert vt.lower_bound(linear(clients, 3)).value == pytest.approx(1 / math.pi**2, rel=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_proposition_4_5_counts_only_the_relevant_clients(seed, tmp_path):
    rng, dim, r, q, n = np.random.default_rng(seed), 7, 1 + seed % 4, 6, 200
    rows, rho = rng.standard_normal((r, dim)), 10 ** rng.uniform(-5, -1)
    projection = np.linalg.pinv(rows) @ rows
    clients = [
        {"n": n, "count": q, "rho": rho, "covariance": projection},
        {"n": 1000, "public": True, "covariance": np.eye(dim) - projection},
    ]
    bound = published(target(rows, clients, radius=2))
    truth = r / (eigenvalue_of_ball(r) / 4 + q * n * min(1, math.expm1(2 * rho) * n / r))
    assert_tight(bound, truth * (1 + 1e-11))
    assert bound.clients[1].share < 1e-12
    assert not bound.notes or "prior's range" in bound.notes[0]
    bound.certificate.save(tmp_path / "proof.json")
    assert vt.verify(tmp_path / "proof.json")


@pytest.mark.parametrize("seed", range(20))
def test_a_covariance_may_miss_part_of_the_subspace(seed):
    rng = np.random.default_rng(seed)
    turn = np.linalg.qr(rng.standard_normal((6, 6)))[0]
    covariance = turn[:, 2:] @ turn[:, 2:].T
    bound = vt.lower_bound(
        target(turn.T[:4], [{"n": 50, "public": True, "covariance": covariance}])
    )
    prior = eigenvalue_of_ball(4)
    assert_tight(bound, (2 / prior + 2 / (prior + 50)) * (1 + 1e-12))


def test_any_rows_that_span_the_subspace_give_its_bound():
    rng = np.random.default_rng(1)
    rows, covariances = rng.integers(-5, 5, (2, 4)), [wishart(rng, 4) for _ in range(2)]
    clients = [{"n": 20, "kappa": 0.06, "covariance": c} for c in covariances]
    frame = np.linalg.qr(rows.T)[0]
    terms = [(20 * frame.T @ c @ frame, 1.2) for c in covariances]
    truth = plain_sdp(eigenvalue_of_ball(2) * np.eye(2), terms, np.eye(2))
    mixed = np.array([[0, 0], [1, 1], [2, 2], [1, -3], [0, 1]]) @ rows
    for spanning in rows, mixed, rows * [[2.0**-700], [2.0**200]]:
        assert vt.lower_bound(target(spanning, clients)).value == pytest.approx(truth, rel=1e-5)


def test_a_coordinate_subspace_keeps_its_names_and_exact_zeros():
    clients = [{"n": 99, "public": True, "covariance": c} for c in ([5, 1, 9], [1, 0, 0])]
    bound = vt.lower_bound(target([[0, 0, 3], [0, 1, 0]], clients, parameters=["a", "b", "c"]))
    assert bound.problem.parameters == ("c", "b")
    assert bound.directions[0].entries == {"b": 1}
    assert bound.clients[1].limit == "irrelevant"


def test_the_bound_stays_below_the_risk_of_answering_zero():
    bound = vt.lower_bound(target([[1, 2, 3]], [{"n": 1, "rho": 0, "covariance": 1}], radius=3))
    assert_tight(bound, 9 / math.pi**2)


def test_the_subspace_may_be_a_file(write, run_json):
    write("1,0,0\n0,1,1\n", "rows.csv")
    text = (
        '[model]\nname = "target-prediction"\nsigma = 1\nradius = 1\ncovariance = 1\n'
        'subspace = "rows.csv"\n[[clients]]\nn = 100\npublic = true\n'
    )
    found = run_json("bound", write(text))["lower_bound"]
    assert found == pytest.approx(2 / (eigenvalue_of_ball(2) + 100))


@pytest.mark.parametrize(
    ("subspace", "tables", "message"),
    [
        ([[1, 0]], {}, "2 entries, but there are 3 parameters"),
        ([[0, 0, 0]], {}, "a row that is not zero"),
        ([[1, 0, 0], [1]], {}, "rows of lengths"),
        ([[1, 0, 0]], {"prior": {"box": 1}}, "prior does not apply"),
        ([[1, 0, 0]], {"radius": 0}, "model: radius must be positive"),
    ],
)
def test_bad_input(subspace, tables, message):
    with pytest.raises(vt.InputError, match=message):
        target(subspace, [{"n": 5, "rho": 1, "covariance": [1, 1, 1]}], **tables)
