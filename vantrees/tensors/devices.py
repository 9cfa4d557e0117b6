"""Where tensors live, and the randomness that fills them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, needs_extra
from vantrees.privacy.entropy import Entropy

with needs_extra("train"):
    import torch

DEVICES = ("auto", "cpu", "cuda")


def chosen(device: str | torch.device) -> torch.device:
    if not isinstance(device, torch.device):
        name = checks.choice("device", device, DEVICES)
        best = "cuda" if torch.cuda.is_available() else "cpu"
        device = torch.device(best if name == "auto" else name)
    if device.type not in ("cpu", "cuda", "meta"):
        raise InputError(f"device is {device}, which is not supported. Choose cpu, cuda or auto.")
    if device.type == "cuda" and not torch.cuda.is_available():
        raise InputError(f"device is {device}, but PyTorch finds no GPU here. Choose cpu or auto.")
    if device.type == "cuda" and (device.index or 0) >= (count := torch.cuda.device_count()):
        raise InputError(f"device is {device}, but the last GPU here is cuda:{count - 1}.")
    return device


class TensorDraws(ABC):
    """A source of noise on a device."""

    def __init__(self, device: torch.device, dtype: torch.dtype = torch.float64) -> None:
        self.device, self.dtype = device, dtype

    @abstractmethod
    def normal(self, shape: Sequence[int]) -> torch.Tensor: ...

    @abstractmethod
    def uniform(self, shape: Sequence[int]) -> torch.Tensor: ...

    def tensor(self, values: object) -> torch.Tensor:
        """Values from the host, beside the draws."""
        return torch.asarray(values, dtype=self.dtype, device=self.device, copy=True)


class Secret(TensorDraws):
    """Noise that nobody can repeat. It is in float64, whatever the type of the values."""

    def normal(self, shape: Sequence[int]) -> torch.Tensor:
        return torch.asarray(Entropy().normal(size=tuple(shape)), device=self.device)

    def uniform(self, shape: Sequence[int]) -> torch.Tensor:
        return torch.asarray(Entropy().random(tuple(shape)), device=self.device)


class Random(TensorDraws):
    """A seeded stream, which protects nothing. The CPU's and CUDA's differ."""

    def __init__(self, seed: int, device: torch.device, dtype: torch.dtype = torch.float64) -> None:
        super().__init__(device, dtype)
        # The meta device holds no values, so it has no generator of its own.
        self.generator = torch.Generator("cpu" if device.type == "meta" else device)
        self.generator.manual_seed(checks.whole("seed", seed, 0, limits.SEED))

    def normal(self, shape: Sequence[int]) -> torch.Tensor:
        return torch.randn(shape, generator=self.generator, device=self.device, dtype=self.dtype)

    def uniform(self, shape: Sequence[int]) -> torch.Tensor:
        return torch.rand(shape, generator=self.generator, device=self.device, dtype=self.dtype)

    def poisson(self, means: torch.Tensor) -> torch.Tensor:
        return torch.poisson(means, self.generator)
