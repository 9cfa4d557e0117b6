"""Features from a frozen ResNet-18, kept on disk in blocks so that an interrupted run resumes."""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from vantrees.base import checks, storage
from vantrees.base.errors import InputError, VantreesError, inside, needs_extra
from vantrees.datasets import arrays, resnet
from vantrees.datasets.arrays import Features, Images
from vantrees.tensors import devices
from vantrees.tensors.precision import full_precision

with needs_extra("train"):
    import safetensors.torch
    import torch

REPOSITORY, FILE = "timm/resnet18.a1_in1k", "model.safetensors"
REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
RECIPE = 2  # part of every key: raise it when the features are computed in any other way
BLOCK, BATCH = 1000, 100
CHECKSUM = hashlib.sha256().digest_size


def frozen_features(
    parts: Sequence[Images],
    device: str | torch.device,
    progress: Callable[[int, int], None] | None,
) -> list[Features]:
    for part in parts:
        arrays.check_size("the array of features", (len(part), resnet.WIDTH))
    network = _Network(_weights_file(), devices.chosen(device))
    found = [np.empty((len(part), resnet.WIDTH), np.float32) for part in parts]
    done, total = 0, sum(map(len, parts))
    for images, features in zip(parts, found, strict=True):
        for start in range(0, len(images), BLOCK):
            block = images[start : start + BLOCK]
            features[start : start + BLOCK] = _cached(network, block)
            done += len(block)
            if progress:
                progress(done, total)
    return found


class _Network:
    def __init__(self, path: Path, device: torch.device) -> None:
        self.path, self.device = path, device
        storage.protect(path)
        with inside(path):
            self.content = storage.read_bytes(path)
        # A GPU rounds differently, and a result must not depend on which device ran first.
        self.key = (
            f"{RECIPE} {resnet.SIDE} {device.type} {hashlib.sha256(self.content).hexdigest()}"
        )

    @cached_property
    def weights(self) -> resnet.Weights:
        advice = f"Give {FILE} of {REPOSITORY}; pickled weights are never loaded."
        try:
            found = safetensors.torch.load(self.content)
        except safetensors.SafetensorError:
            raise InputError(f"{self.path}: not a whole safetensors file. {advice}") from None
        shapes = resnet.shapes()
        others = [name for name in found if name.startswith("layer") and name.endswith("weight")]
        for name in [*shapes, *others]:  # ResNet-34 has all of these weights, and more
            if name not in found or found[name].shape != shapes.get(name):
                raise InputError(
                    f"{self.path}: it differs from ResNet-18 at {checks.shown(name)}. {advice}"
                )
        return {name: found[name].to(self.device, torch.float32) for name in shapes}

    def __call__(self, images: Images) -> Features:
        batches = torch.split(torch.tensor(images, device=self.device), BATCH)
        with full_precision(self.device):
            found = torch.cat([resnet.forward(self.weights, resnet.prepared(b)) for b in batches])
        if not found.isfinite().all():
            raise InputError(f"{self.path}: its features are not finite. Fetch the file again.")
        return found.cpu().numpy()


def _cached(network: _Network, images: Images) -> Features:
    """A file is a checksum and then little-endian float32. A damaged one is computed again."""
    key = hashlib.sha256(f"{network.key} {images.shape}".encode() + images.tobytes()).hexdigest()
    path = _cache_folder() / key
    with suppress(OSError):
        content = path.read_bytes()
        if content[:CHECKSUM] == hashlib.sha256(content[CHECKSUM:]).digest():
            return np.frombuffer(content, "<f4", offset=CHECKSUM).reshape(len(images), -1)
    features = network(images)
    content = features.astype("<f4").tobytes()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with storage.replacing(path) as draft:
            draft.touch(0o600)  # features are as sensitive as their images
            draft.write_bytes(hashlib.sha256(content).digest() + content)
    except (OSError, InputError):
        raise InputError(
            f"cannot keep features in {path.parent}. Set VANTREES_CACHE to a folder that you can "
            "write to, and that has room."
        ) from None
    return features


def _cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "vantrees"
    return Path(os.environ.get("VANTREES_CACHE") or usual).expanduser() / "features"


def _weights_file() -> Path:
    if given := os.environ.get("VANTREES_RESNET18"):
        return Path(given).expanduser()
    with needs_extra("train"):
        import huggingface_hub

    kept = huggingface_hub.try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION)
    if isinstance(kept, str):
        return Path(kept)
    try:
        return Path(huggingface_hub.hf_hub_download(REPOSITORY, FILE, revision=REVISION))
    except Exception as error:  # which ones depends on the hub's HTTP library
        raise VantreesError(
            f"cannot download {FILE} of {REPOSITORY} from Hugging Face ({type(error).__name__}). "
            "Check the connection, or set VANTREES_RESNET18 to the path of that file."
        ) from None
