"""A caller's autocast, TF32 or bfloat16 products change no result, and are left as they were."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from vantrees.datasets import Dataset
from vantrees.tensors import precision
from vantrees.training import compare, train

CPU = torch.device("cpu")
X, Y = np.random.default_rng(0).normal(size=(400, 64)), np.arange(400) % 8
DATA = Dataset(X[:300], Y[:300], X[300:], Y[300:])
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture
def lower():
    yield lambda: torch.set_float32_matmul_precision("medium")
    torch.set_float32_matmul_precision("highest")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
@pytest.mark.parametrize("kind", ["head", "module"])
def test_training_ignores_the_callers_precision(lower, device, kind):
    model = torch.nn.Linear(64, 8) if kind == "module" else None

    def trained():
        options = {"epsilon": 5, "rounds": 3, "clients": 2, "seed": 0, "device": device}
        return train(DATA, model=model, **options).state_dict()["weight"]

    expected = trained()
    lower()
    with torch.autocast(device):
        assert trained().equal(expected)
        assert torch.is_autocast_enabled(device)
    with torch.inference_mode():
        assert trained().equal(expected)
    assert torch.get_float32_matmul_precision() == "medium"


def test_a_comparison_ignores_autocast_and_inference_mode(tmp_path):
    options = {"epsilon": 5, "rounds": 1, "candidates": 1, "seeds": 2, "device": "cpu"}
    options |= {"model": torch.nn.Linear(64, 8), "journal": tmp_path / "journal"}
    expected = compare(DATA, ["gd"], **options)["gd"].runs
    with torch.autocast("cpu"), torch.inference_mode():
        assert compare(DATA, ["gd"], **options).resumed == 3
        assert compare(DATA, ["gd"], **options | {"journal": None})["gd"].runs == expected


@pytest.mark.parametrize("by_operation", {False, precision.BY_OPERATION})
def test_the_last_thread_to_leave_restores_the_setting(lower, monkeypatch, by_operation):
    def is_lowered():
        if by_operation:
            return torch.backends.mkldnn.matmul.fp32_precision == "bf16"
        return torch.get_float32_matmul_precision() == "medium"

    monkeypatch.setattr(precision, "BY_OPERATION", by_operation)
    lower()
    first = precision.full_precision(CPU)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(first.__enter__).result()
        with precision.full_precision(CPU):
            thread.submit(first.__exit__, None, None, None).result()
            assert not is_lowered()
    assert is_lowered()


@pytest.mark.skipif(not precision.BY_OPERATION, reason="needs PyTorch 2.9")
def test_an_inherited_setting_is_overruled_and_stays_inherited(monkeypatch):
    monkeypatch.setattr(torch.backends, "fp32_precision", "bf16")
    with precision.full_precision(CPU):
        assert torch.backends.mkldnn.conv.fp32_precision == "ieee"
    assert torch.backends.mkldnn.conv.fp32_precision == "bf16"
    torch.backends.fp32_precision = "ieee"
    assert torch.backends.mkldnn.conv.fp32_precision == "ieee"
