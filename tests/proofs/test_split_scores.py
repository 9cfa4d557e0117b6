"""The bound from a score's law. test_client_bounds.py has what every kind must do."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize

import vantrees as vt
from benchmarks.cut_records import bernoulli
from benchmarks.split_scores import bound, noisy_counts, random_ratio, with_splits

RARE = with_splits(bernoulli(1e-4))
WHOLE = {"fisher": 100, "score_splits": [[0, 0, 100, 2]], "n": 10, "epsilon": 0.5}


def test_no_channel_that_is_driven_up_passes_more():
    rng = np.random.default_rng(5)
    assert 0.99 < max(random_ratio(rng) for _ in range(40)) <= 1 + 1e-6


@pytest.mark.parametrize(("p", "n", "level"), [(1e-4, 1, 0.3), (1e-4, 300, 0.1), (0.02, 300, 1)])
def test_a_noisy_count_of_rare_events_comes_near_it(p, n, level):
    for privacy, truth in noisy_counts(p, n, level):
        ratio = truth / bound([with_splits(bernoulli(p))(n=n, privacy=privacy)])
        assert (0.6 if isinstance(privacy, vt.PureDP | vt.GaussianDP) else 0.2) < ratio <= 1 + 1e-9


def floor(client, **options):
    study = vt.load({"prior": {"information": 0}, "clients": [client]})
    return vt.lower_bound(study, **options).value


def test_one_split_gives_the_sum_of_the_two_variances():
    """1 / (n I) of sampling, and 1 / (kappa n^2 (E|s|)^2) of noise."""
    noise = 1 / (math.sinh(0.25) ** 2 * 20**2)
    assert floor(WHOLE) == pytest.approx(1e-3 + noise)
    assert floor(WHOLE | {"count": 7, "scale": 9}) == pytest.approx((1e-3 + noise) / 63)
    assert floor(WHOLE | {"epsilon": 0.25, "adjacency": "add-remove"}) == floor(WHOLE)
    # The sum of a whole client's scores has E|S| <= min(20, sqrt 1000).
    assert floor(WHOLE | {"unit": "client"}) == pytest.approx(1e-3 + noise)


def test_the_papers_bound_and_a_stated_kappa_do_not_use_it():
    plain = {key: value for key, value in WHOLE.items() if key != "score_splits"}
    paper = floor(plain, constants="published")
    assert floor(WHOLE, constants="published") == pytest.approx(paper, rel=1e-12)
    del plain["epsilon"]
    assert floor(plain | {"kappa": 0.01, "score_splits": [[0, 0, 100, 2]]}) == pytest.approx(0.01)


def test_a_curator_gets_the_best_shares_of_unlike_clients():
    held = [(30, 0.4, 3, 50.0, 1.0), (2000, 0.05, 1, 4.0, 0.1), (5, 0.6, 10, 900.0, 2.0)]
    tables = [
        {"n": n, "epsilon": epsilon, "count": m, "fisher": j, "score_splits": [[0, 0, j, size]]}
        for n, epsilon, m, j, size in held
    ]
    n, epsilon, m, j, size = np.array(held).T
    pushes = n * m * size * np.sinh(epsilon / 2)
    best = optimize.minimize(
        lambda c: n * m * j @ (1 - c) ** 2 + (pushes @ c) ** 2, np.ones(3), bounds=[(0, 1)] * 3
    )
    study = {"prior": {"information": 0}, "privacy": {"trust": "curator"}, "clients": tables}
    assert vt.lower_bound(vt.load(study)).value == pytest.approx(1 / best.fun, rel=1e-5)


def test_a_certificate_holds_the_splits_and_needs_them(tmp_path, write):
    clients = [RARE(n=n, privacy=vt.ZCDP(0.01)) for n in (5, 500)]
    found = vt.lower_bound(study := vt.Problem(clients, vt.Box(100)))
    found.certificate.save(path := tmp_path / "proof.json")
    assert found.gap < 1e-6
    assert vt.verify(path)
    assert vt.verify(path, exact=True)
    assert vt.verify(path, study)
    content = json.loads(path.read_text())
    del content["problem"]["clients"][1]["score_splits"]
    assert not vt.verify(write(json.dumps(content), "without.json"))
    plain = [vt.Client(n=c.n, fisher=c.fisher, privacy=c.privacy) for c in clients]
    assert not vt.verify(path, replace(study, clients=plain))


def test_other_information_drops_the_splits():
    client = RARE(n=5, privacy=vt.PureDP(1))
    floors = [
        vt.lower_bound(vt.Problem([c], vt.Box(100))).value
        for c in (replace(client, fisher=2.0), vt.Client(n=5, fisher=2, privacy=client.privacy))
    ]
    assert floors[0] == floors[1]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"score_splits": [0, 0, 1, 1]}, "rows of four numbers"),
        ({"score_splits": [[0, 0, 1, -1]]}, "none negative"),
        ({"fisher": [1, 2]}, "for one parameter"),
    ],
)
def test_malformed_splits_are_refused(change, words):
    with pytest.raises(vt.InputError, match=words):
        floor(WHOLE | change)


def test_splits_fit_no_problem_of_several_parameters():
    with pytest.raises(vt.InputError, match="has size 1"):
        vt.load({"parameters": 3, "prior": {"box": 1}, "clients": [WHOLE]})
