"""Files as people save them give the same problem, or a message."""

import json
import math
import tomllib

import numpy as np
import pytest

import vantrees as vt
from vantrees.base import storage


def test_a_client_that_is_not_public_does_not_inherit_that():
    clients = [{"n": 1, "fisher": 1, "public": False}]
    with pytest.raises(vt.InputError, match="client 1: it has no privacy guarantee"):
        vt.load({"prior": {"box": 1}, "privacy": {"public": True}, "clients": clients})


@pytest.mark.parametrize("seed", range(40))
def test_a_rounded_matrix_is_repaired_once_and_upwards(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows = rng.uniform(0.5, 2, (rng.integers(1, 3), 4)) * (np.arange(4) != seed % 4)
    typed = (rows.T @ rows).round(4)
    member = vt.Client(n=1000, fisher=typed, privacy=vt.ZCDP(1e-3))
    repaired = member.fisher.values
    assert min(np.linalg.eigvalsh([repaired, repaired - typed]).ravel()) > -1e-14
    assert not repaired[seed % 4].any()
    bound = vt.lower_bound(vt.Problem([member], vt.Box(1)))
    bound.certificate.save(tmp_path / "proof.json")
    assert vt.verify(tmp_path / "proof.json")
    assert 0 < bound.gap <= 1e-6


def test_ways_to_type_a_problem(heart, write):
    text = heart.read_text()
    retyped = text.replace("[prior]", "[Prior]").replace("rho", "RHO").replace("\nn =", "\nN =")
    retyped = retyped.replace("linear-regression", "Linear_Regression").replace("age =", "Age =")
    expected = vt.lower_bound(vt.load(heart)).value
    for path in (
        write("\ufeff" + retyped.replace("\n", "\r\n")),
        write(json.dumps(tomllib.loads(text)), "study.JSON"),
    ):
        assert vt.lower_bound(vt.load(path)).value == expected


def test_qualifiers_are_inherited_one_by_one_and_levels_are_not():
    default = {"epsilon": 1, "delta": 1e-6, "adjacency": "add-remove", "score": "gaussian"}
    own = [{}, {"rho": 2}, {"epsilon": 3, "unit": "client"}, {"epsilon": 4, "delta": 0.5}]
    clients = [{"n": 1, "fisher": 1} | keys for keys in own]
    problem = vt.load({"prior": {"box": 1}, "privacy": default, "clients": clients})
    assert [client.privacy for client in problem.clients] == [
        vt.ApproxDP(1, 1e-6, "gaussian", adjacency="add-remove"),
        vt.ZCDP(2, adjacency="add-remove"),
        vt.PureDP(3, adjacency="add-remove", unit="client"),
        vt.ApproxDP(4, 0.5, "gaussian", adjacency="add-remove"),
    ]


@pytest.mark.parametrize(("constants", "slope"), [("published", 2), ("sharp", 0.5)])
@pytest.mark.parametrize("rho", [0, 1e-17, 400])
def test_extreme_budgets(rho, constants, slope):
    """Near 0, kappa is 2 rho and gamma is rho / 2."""
    passed = min(slope * rho * 10**6, 1)
    member = vt.Client(n=10**6, fisher=1e6, privacy=vt.ZCDP(rho))
    found = vt.lower_bound(vt.Problem([member], vt.Box(math.pi)), constants=constants).value
    assert found == pytest.approx(1 / (1 + 1e12 * passed), rel=1e-9, abs=0)


def test_a_rounded_singular_matrix_is_raised_with_a_note():
    member = vt.Client(n=1, fisher=[[1, 0.6667], [0.6667, 0.4444]], privacy=vt.Kappa(0.5))
    bound = vt.lower_bound(vt.Problem([member], vt.PriorInformation(1)))
    assert bound.value == pytest.approx(1 + 1 / (1 + 0.5 * 13 / 9), rel=1e-4)
    assert "raised to zero" in bound.notes[0]


def test_rounding_noise_in_a_zero_row_is_no_mistake():
    member = vt.Client(n=1, fisher=[[-2e-16, 1e-17], [1e-17, 1]], privacy=vt.Public())
    assert vt.lower_bound(vt.Problem([member], vt.PriorInformation(1))).value == pytest.approx(1.5)


def test_a_failed_write_loses_nothing(write, tmp_path):
    def half_written():
        with storage.replacing(write("old")) as draft:
            draft.write_text("ne")
            raise OSError(28, "No space left on device")

    with pytest.raises(vt.InputError, match="no space left"):
        half_written()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


SHAPED = """
[prior]
information = 0
[[clients]]
n = 500
epsilon = 0.4
delta = 1e-6
fisher = [1, 1, 1]
"""


def test_a_client_of_a_file_takes_a_score_shape(write, run, run_json, refusal, tmp_path):
    """With delta > 0, each direction has the odds n gamma. Scalar noise shares them among all."""
    odds, proof = 500 * (math.cosh(0.2) ** 2 / (1 - 1e-6) ** 2 - 1), tmp_path / "proof.json"
    plain = write(SHAPED, "plain.toml")
    assert run_json("bound", plain)["lower_bound"] == pytest.approx(3 * (1 + 1 / odds) / 500)
    found = run_json(
        "bound", write(SHAPED + 'score_shape = "scalar-noise"'), "--certificate", proof
    )
    assert found["lower_bound"] == pytest.approx(3 * (1 + 3 / odds) / 500)
    assert "score_shape = scalar-noise" in run("verify", proof).stdout
    assert run_json("verify", proof)["problem"]["clients"][0]["score_shape"] == "scalar-noise"
    assert run("verify", proof, plain).exit_code == 1
    assert "Did you mean 'gaussian'" in refusal("bound", write(SHAPED + 'score_shape = "gausian"'))
