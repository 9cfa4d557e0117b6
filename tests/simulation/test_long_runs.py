"""A long run keeps no tensor from each step: those would pin freed memory, gigabytes in the end."""

import gc

import torch

import vantrees as vt
from tests.simulation.simulated_studies import STUDIES
from vantrees.simulation import trials


def tensors_gained(job, **options):
    """Between step 5 and step 15."""
    alive = {}

    def progress(done, total):
        if done in (5, 15):
            gc.collect()
            alive[done] = sum(type(each) is torch.Tensor for each in gc.get_objects())

    job(progress=progress, device="cpu", **options)
    return alive[15] - alive[5]


def test_a_simulation(monkeypatch):
    monkeypatch.setattr(trials, "CPU_CHUNK", 1)
    assert tensors_gained(vt.simulate, problem=STUDIES["mean"](), rounds=1, trials=20) == 0


def test_a_training():
    assert tensors_gained(vt.train, data="digits", method="gd", epsilon=1, rounds=20) == 0
