"""Clipped gradients and the clients' shares, against autograd and Opacus."""

import numpy as np
import pytest
import torch

from vantrees import InputError
from vantrees.training.linear import LinearHead
from vantrees.training.modules import ModuleModel
from vantrees.training.splits import split
from vantrees.training.tiles import tiled

CPU, CLASSES, CLIP = torch.device("cpu"), 3, 1.7
SHARES = np.split(np.random.default_rng(0).permutation(40), [1, 4, 8, 13, 18])
nn = torch.nn


def records(dim):
    """Some gradients are clipped, and some are not."""
    torch.manual_seed(0)
    return torch.randn(40, dim) * torch.rand(40, 1) * 5 / dim**0.5, torch.randint(CLASSES, [40])


def network():
    return nn.Sequential(
        nn.Unflatten(1, (1, 6)), nn.Conv1d(1, 2, 3), nn.Tanh(), nn.Flatten(), nn.Linear(8, CLASSES)
    )


def by_autograd(module, features, labels):
    trained = [parameter for parameter in module.parameters() if parameter.requires_grad]
    total = 0
    for x, y in zip(features, labels, strict=True):
        parts = torch.autograd.grad(nn.functional.cross_entropy(module(x[None]), y[None]), trained)
        gradient = nn.utils.parameters_to_vector(parts)
        total = total + gradient * min(1, CLIP / gradient.norm())
    return total


def sums_of(model, weights, features, labels, rows=12, shares=SHARES):
    tiles = tiled(model.inputs(features), labels, shares, rows)
    return model.clipped_sums(weights, tiles, len(shares), CLIP)


def flat(model, vector):
    return torch.cat([part.flatten() for part in model.named(vector).values()])


@pytest.mark.parametrize("kind", ["narrow head", "wide head", "module"])
@pytest.mark.parametrize("rows", [3, 12, 1000])
@pytest.mark.parametrize("own_weights", [False, True])
def test_stacked_sums_agree_with_autograd(kind, rows, own_weights):
    dim = 120 if kind == "wide head" else 6
    features, labels = records(dim)
    module = network() if kind == "module" else nn.Linear(dim, CLASSES)
    model = ModuleModel(module, CPU) if kind == "module" else LinearHead(dim, CLASSES, CPU)
    weights = torch.randn(2, len(SHARES) if own_weights else 1, model.size) / 2
    found = sums_of(model, weights, features, labels, rows)
    for setting, client in np.ndindex(2, len(SHARES)):
        module.load_state_dict(model.named(weights[setting, client * own_weights]))
        expected = by_autograd(module, features[SHARES[client]], labels[SHARES[client]])
        np.testing.assert_allclose(flat(model, found[setting, client]), expected, atol=2e-5)
    logits = model.logits(weights[:, -1], model.inputs(features))
    np.testing.assert_allclose(logits[-1].T, module(features).detach(), atol=1e-5)


@pytest.mark.filterwarnings("ignore:Full backward hook")
@pytest.mark.parametrize("kind", ["head", "module"])
def test_sums_agree_with_opacus(kind):
    import opacus

    features, labels = records(6)
    module = network() if kind == "module" else nn.Linear(6, CLASSES)
    model = ModuleModel(module, CPU) if kind == "module" else LinearHead(6, CLASSES, CPU)
    weights = torch.randn(model.size)
    module.load_state_dict(model.named(weights))
    optimizer = opacus.optimizers.DPOptimizer(
        torch.optim.SGD(module.parameters(), lr=1),
        noise_multiplier=0,
        max_grad_norm=CLIP,
        expected_batch_size=1,
    )
    nn.functional.cross_entropy(opacus.GradSampleModule(module)(features), labels).backward()
    optimizer.pre_step()
    expected = torch.cat([parameter.grad.flatten() for parameter in module.parameters()])
    found = sums_of(model, weights[None, None], features, labels).sum(dim=(0, 1))
    np.testing.assert_allclose(flat(model, found), expected, atol=1e-4)


def test_frozen_tied_and_scalar_parameters_and_layers_that_mix_records():
    class Odd(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.again = nn.Linear(6, 6), nn.Linear(6, 6)
            self.again.weight, self.gain = self.first.weight, nn.Parameter(torch.tensor(2.0))
            self.rest = nn.Sequential(nn.BatchNorm1d(6), nn.Dropout(), nn.Linear(6, CLASSES))
            self.rest[2].requires_grad_(False)

        def forward(self, x):
            return self.gain * self.rest(self.again(self.first(x).tanh()))

    features, labels = records(6)
    model = ModuleModel(module := Odd(), CPU)
    assert (model.size, module.training) == (36 + 12 + 1 + 12, True)
    found = sums_of(model, model.start(None)[None, None], features, labels).sum(dim=(0, 1))
    np.testing.assert_allclose(found, by_autograd(module.eval(), features, labels), atol=1e-5)


def test_a_gradient_that_is_not_finite_counts_as_zero():
    class Normalising(nn.Linear):
        def forward(self, x):
            return super().forward(x / x.norm(dim=1, keepdim=True))

    features, labels = records(6)
    features[0] = 0
    model = ModuleModel(module := Normalising(6, CLASSES), CPU)
    found = sums_of(model, model.start(None)[None, None], features, labels).sum(dim=(0, 1))
    np.testing.assert_allclose(found, by_autograd(module, features[1:], labels[1:]), atol=1e-5)


@pytest.mark.parametrize("length", [0, 1e-20, 1, 1e6, 1e12])
@pytest.mark.parametrize("weight", [0, 1e-12, 1, 1e6, 1e30, np.inf])
def test_no_record_passes_the_clip(length, weight):
    features, labels = records(6)
    model, alone = LinearHead(6, CLASSES, CPU), np.arange(40)[:, None]
    weights = weight * torch.randn(1, 1, model.size)
    norms = sums_of(model, weights, length * features, labels, shares=alone).norm(dim=2)
    assert norms.max() <= CLIP * (1 + 1e-6)


@pytest.mark.parametrize("dirichlet", [None, 0.5, 1e6])
def test_a_split_gives_each_record_to_one_client(dirichlet):
    labels = np.arange(1003) % 10
    shares, sizes = split(labels, np.full(10, 0.1), 7, dirichlet, np.random.default_rng(0))
    assert sorted(np.concatenate(shares)) == list(range(1003))
    assert dirichlet or set(map(len, shares)) == {143, 144}
    for share, size in zip(shares, sizes, strict=True):
        assert abs(len(share) - size) <= (4 * size**0.5 if dirichlet else 0)


def test_a_label_moves_no_other_record_and_no_size():
    labels, moved = np.arange(100) % 3, set()
    before = split(labels, np.full(3, 1 / 3), 5, 1, np.random.default_rng(0))
    for place in range(100):
        changed = (labels + (np.arange(100) == place)) % 3
        after = split(changed, np.full(3, 1 / 3), 5, 1, np.random.default_rng(0))
        assert after.sizes == before.sizes
        gaps = [set(a) ^ set(b) for a, b in zip(before.shares, after.shares, strict=True)]
        assert set.union(*gaps) <= {place}
        moved.add(sum(map(len, gaps)))
    assert moved == {0, 2}


@pytest.mark.parametrize("dirichlet", [0.1, 0.5, 5])
def test_the_shares_of_a_class_have_the_dirichlet_variance(dirichlet):
    labels, clients = np.arange(400_000) % 400, 5
    shares, _ = split(labels, np.full(400, 1 / 400), clients, dirichlet, np.random.default_rng(0))
    fractions = np.array([np.bincount(labels[share], minlength=400) for share in shares]) / 1000
    expected = (clients - 1) / clients**2 / (clients * dirichlet + 1)
    assert fractions.var() == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(("clients", "dirichlet"), [(31, None), (10, 0.001)])
def test_an_empty_client_is_refused(clients, dirichlet):
    with pytest.raises(InputError, match="empty"):
        split(np.arange(30) % 2, np.full(2, 0.5), clients, dirichlet, np.random.default_rng(0))
