"""The information that each client passes on at the optimum."""

from dataclasses import replace

import numpy as np
import pytest

import vantrees as vt
from benchmarks.families import FAMILIES, diagonal, family
from tests.oracles import client
from vantrees.numerics.matrices import Diagonal
from vantrees.study import losses


def changed(study, place, **changes):
    clients = list(study.clients)
    clients[place] = replace(clients[place], **changes)
    return replace(study, clients=clients)


def dense(matrix, dim):
    return np.diag(matrix.diagonal(dim)) if isinstance(matrix, Diagonal) else matrix.values


@pytest.mark.parametrize(
    "study",
    [
        *(family(name, 6, 5) for name in FAMILIES),
        diagonal(6, 4),
        replace(diagonal(6, 4), loss=vt.Target([1, 2, 4])),
        replace(diagonal(6, 4), loss=vt.Contrast(range(6))),
        replace(family("dense", 6, 5), loss=vt.Target([1, 2])),
        changed(family("dense", 6, 5), 1, privacy=vt.Kappa(0)),
        changed(family("dense", 6, 5), 1, privacy=vt.Public(), count=3),
    ],
)
def test_the_allocation_keeps_to_the_budgets_and_attains_the_bound(study):
    bound, total = vt.lower_bound(study), dense(study.prior_information, 6)
    for place, (member, passed) in enumerate(zip(study.clients, bound.allocation, strict=True)):
        information = member.n * dense(member.fisher, 6)
        units = 1 / np.sqrt(information.diagonal() + 1e-300)
        units = np.outer(units, units) * (information.diagonal() > 0)
        shares = np.linalg.eigvals(
            np.linalg.pinv(information * units, 1e-11) @ (passed * units)
        ).real
        budget = bound.clients[place].budget
        assert -1e-7 < shares.min() <= shares.max() < 1 + 1e-7
        assert bound.allocation.spent(place).sum() - 1e-6 <= shares.sum() <= budget + 1e-7
        total = total + member.count * passed
    loss = losses.columns(study.loss_weights, 6)
    assert np.trace(loss.T @ np.linalg.solve(total, loss)) == pytest.approx(bound.value, rel=3e-6)


@pytest.mark.parametrize("loss", [None, vt.LossMatrix(np.eye(3) + 1e-9)])
def test_budgets_go_where_the_others_are_weak(loss):
    clients = [client([1, 1, 1], 1.5), client([9, 0, 0], 1)]
    bound = vt.lower_bound(vt.Problem(clients, vt.PriorInformation(0), loss))
    assert bound.allocation[0] == pytest.approx(np.diag([0, 0.75, 0.75]), abs=2e-3)
    assert bound.allocation.spent(0).sum() == pytest.approx(1.5, abs=2e-3)
    if loss is None:
        assert bound.allocation.spent(0) == pytest.approx([0, 0.75, 0.75], abs=2e-3)


@pytest.mark.parametrize("fisher", [[1, 2, 3], np.eye(3) + 1])
@pytest.mark.parametrize("loss", [None, vt.Contrast([1, 1, 0]), vt.LossMatrix(np.eye(3) + 1)])
def test_clients_without_a_budget_pass_nothing(fisher, loss):
    silent = vt.Client(n=5, fisher=fisher, privacy=vt.Kappa(0))
    assert not vt.lower_bound(vt.Problem([silent], vt.Box(1), loss)).allocation[0].any()
