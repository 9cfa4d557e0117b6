"""The audit by gradient matching."""

import numpy as np
import pytest
import torch

import vantrees as vt
from vantrees.leakage.audits import inversion
from vantrees.leakage.audits.measures import measured

SMALL = {"mechanisms": ["privunit2"], "levels": [1, 1000], "trials": 8, "iterations": 80}
TINY = SMALL | {"levels": [1], "trials": 2, "iterations": 3}


@pytest.fixture(scope="module")
def audit():
    return vt.audit(**SMALL, device="cpu")


def test_a_digit_is_recovered_without_noise_and_not_at_a_small_epsilon(audit):
    bare, private, loose = audit.rows
    assert np.abs(bare.reconstructions - audit.records).max() < 0.1 * np.ptp(audit.records)
    assert bare.complexity <= loose.complexity
    assert bare.leakage > 0.5
    assert private.complexity is None
    assert private.error > audit.blind_error


def test_measurements_agree_with_the_exact_distortion_and_the_bounds(audit):
    for row in audit.rows:
        exact = row.mechanism.distortion if row.mechanism else 0
        assert row.distortion == pytest.approx(exact, rel=0.02)
        assert row.at_least <= (row.complexity or 81) <= (row.at_most or 81)
    assert audit.rows[0].at_most is not None
    assert (audit.rows[0].last, audit.rows[2].last) == (None, None)
    assert audit.rows[1].last < 80


def test_the_definitions_on_a_known_course():
    steps = np.arange(1, 401)[:, None]
    regrets = np.diff(2 * steps**0.4, axis=0, prepend=0)
    row = measured(None, 0.6, np.array([1.0, 3]), 3 * regrets, regrets, regrets, np.zeros(1))
    assert tuple(vars(row.constants).values()) == pytest.approx((3, 3, 2, 2, 0.4))
    assert row.complexity == 47  # 6 T^-0.6 <= 0.6
    assert row.leakage == pytest.approx(1 - 10 * 400**-0.6)
    assert (row.distortion, row.distance) == (5, 2)


def test_an_attack_that_drifts_away_reaches_tau_only_until_last():
    regrets = np.diff(np.arange(401) ** 0.5)[:, None]
    errors = np.vstack([1 - regrets[:-1], [1]])
    row = measured(None, 0.71, np.ones(1), errors, errors, regrets, np.zeros(1))
    assert (row.complexity, row.last) == (1, 11)  # 1 - T^-0.5 <= 0.71


def test_unit_gradients_agree_with_autograd():
    model, records = inversion.network(5, 3, 2, seed=0).double(), torch.randn(4, 5).double()
    labels = torch.tensor([0, 1, 1, 0])
    found = inversion.Gradients(model, torch.device("cpu"))(records, labels)
    for record, label, row in zip(records, labels, found, strict=True):
        loss = torch.nn.functional.cross_entropy(model(record), label)
        flat = torch.cat([g.ravel() for g in torch.autograd.grad(loss, model.parameters())])
        torch.testing.assert_close(row, flat / flat.norm())


def test_a_users_own_model_is_attacked_and_left_as_it_was():
    torch.manual_seed(0)
    layers = torch.nn.Unflatten(1, (1, 8, 8)), torch.nn.Conv2d(1, 3, 3), torch.nn.Sigmoid()
    model = torch.nn.Sequential(*layers, torch.nn.Flatten(), torch.nn.Linear(108, 10))
    found = vt.audit(model, **SMALL | {"levels": [1], "trials": 2})
    assert found.size == 30 + 1090
    assert found.rows[0].error < found.blind_error / 2 < found.rows[1].error
    assert (model.training, model[1].weight.dtype) == (True, torch.float32)


def test_attention_is_attacked():
    torch.manual_seed(0)
    block = torch.nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)
    layers = torch.nn.Unflatten(1, (8, 8)), block, torch.nn.Flatten(), torch.nn.Linear(64, 10)
    found = vt.audit(torch.nn.Sequential(*layers), **TINY | {"iterations": 20})
    assert found.rows[0].error < found.blind_error / 2


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_the_callers_gradient_mode_changes_nothing(mode):
    with mode():
        inside = vt.audit(2, **TINY)
    assert inside.rows[0].error == pytest.approx(vt.audit(2, **TINY).rows[0].error)


def test_an_attack_that_fails_without_noise_is_no_credit_to_the_mechanisms(audit):
    weak = vt.audit(2, **TINY, tau=1e-3)
    assert "says nothing of the mechanisms" in " ".join(str(weak).split())
    assert "says nothing of the mechanisms" not in " ".join(str(audit).split())
    assert vt.design(3, weak).bare_cost == 4


def test_the_plot_keeps_both_ends_of_many_levels(tmp_path):
    vt.audit(0, **TINY | {"levels": range(7001, 7011)}).plot(tmp_path / "digits.svg")
    assert all(level in (tmp_path / "digits.svg").read_text() for level in ("= 7001", "= 7010"))


def test_no_tensor_is_left_on_the_cpu():
    meta = torch.device("meta")
    gradients = inversion.Gradients(inversion.network(4, 3, 2, seed=0), meta)
    records = torch.empty(5, 4, dtype=torch.float64, device=meta)
    labels = torch.empty(5, dtype=torch.long, device=meta)
    path = inversion.iterates(
        gradients, gradients(records, labels), labels, records, 2, lambda: None
    )
    assert {part.device for part in inversion.trace(gradients, path, records, labels)} == {meta}


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu(audit):
    found = vt.audit(**SMALL, device="cuda")
    assert [row.error for row in found.rows] == pytest.approx(
        [r.error for r in audit.rows], abs=0.02
    )


def test_a_design_from_audits(audit):
    found = vt.design(50, audit)
    assert (found.best.epsilon, found.best.cost) == (1, 81)
    assert [each.epsilon for each in found.frontier] == [1000, 1]
    with pytest.raises(vt.InputError, match="longer"):
        vt.design(100, audit)


def test_the_commands_repeat_and_draw(run_json, tmp_path):
    words = "--mechanisms", "laplace", "--levels", 5, "--trials", 2, "--iterations", 5
    first = run_json("audit", *words, "--plot", tmp_path / "digits.svg")
    assert first == run_json("audit", *words) != run_json("audit", *words, "--seed", 1)
    assert "Laplace" in (tmp_path / "digits.svg").read_text()
    found = run_json("design", "--cost", 5, "--hidden", "0,2", *words)
    assert [each["size"] for each in found["candidates"]] == [160, 650]


class Detached(torch.nn.Linear):
    def forward(self, features):
        return super().forward(features.detach())


class ForImages(torch.nn.Linear):
    def forward(self, features):
        raise AssertionError


@pytest.mark.parametrize(
    ("model", "settings", "cause"),
    [
        (torch.nn.Linear(3, 10), {}, "rows of 64 features"),
        (torch.nn.Linear(64, 2), {}, "a score for each class"),
        (torch.nn.Flatten(), {}, "0 trainable"),
        (torch.nn.Sequential(torch.nn.Linear(64, 10), torch.nn.Hardsigmoid()), {}, "hardsigmoid"),
        (torch.nn.LazyLinear(10), {}, "uninitialized"),
        (ForImages(64, 10), {}, "AssertionError"),
        (Detached(64, 10), {}, "cannot start"),
        ("model.pt", {}, "must be a torch.nn.Module"),
        (-1, {}, "hidden must be at least 0"),
        (4, {"trials": 10**6}, "fewer trials"),
        (4, {"levels": [0]}, "epsilon must be positive"),
        (4, {"mechanisms": []}, "pairs of a mechanism"),
    ],
)
def test_bad_input(model, settings, cause):
    with pytest.raises(vt.InputError, match=cause):
        vt.audit(model, **settings)
