"""Where tensors live, and the seeded randomness that fills them."""

from collections.abc import Sequence

from vantrees import checks
from vantrees.errors import InputError, needs_extra

with needs_extra("train"):
    import torch

DEVICES = ("auto", "cpu", "cuda")
LARGEST_SEED = 2**32 - 1  # the CPU's generator ignores higher bits


def chosen(device: str | torch.device) -> torch.device:
    if isinstance(device, torch.device):
        return device
    name = checks.choice("device", device, DEVICES)
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("device is cuda, but PyTorch finds no GPU here. Choose cpu or auto.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


class Random:
    """One stream of draws. A seed repeats on one kind of device; the CPU's and CUDA's differ."""

    def __init__(self, seed: int, device: torch.device, dtype: torch.dtype = torch.float64) -> None:
        self.device, self.dtype = device, dtype
        # The meta device holds no values, so it has no generator of its own.
        self.generator = torch.Generator("cpu" if device.type == "meta" else device)
        self.generator.manual_seed(checks.whole("seed", seed, 0, LARGEST_SEED))

    def normal(self, shape: Sequence[int]) -> torch.Tensor:
        return torch.randn(shape, generator=self.generator, device=self.device, dtype=self.dtype)

    def uniform(self, shape: Sequence[int]) -> torch.Tensor:
        return torch.rand(shape, generator=self.generator, device=self.device, dtype=self.dtype)

    def tensor(self, values: object) -> torch.Tensor:
        """Values from the host, beside the draws."""
        return torch.asarray(values, dtype=self.dtype, device=self.device, copy=True)
