"""ResNet-18 features against torch.nn's layers with random weights, and their cache."""

from collections import OrderedDict

import huggingface_hub as hub
import numpy as np
import pytest
import safetensors.torch as safetensors
import torch
from torch import nn

from vantrees.base import storage
from vantrees.base.errors import InputError, VantreesError
from vantrees.datasets import frozen, load_dataset, resnet
from vantrees.tensors import precision

IMAGES = np.random.default_rng(0).integers(256, size=(4, 28, 20, 3), dtype=np.uint8)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


class Block(nn.Module):
    def __init__(self, before, width):
        super().__init__()
        self.conv1 = nn.Conv2d(before, width, 3, width // before, 1, bias=False)
        self.conv2 = nn.Conv2d(width, width, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(width), nn.BatchNorm2d(width)
        self.downsample = nn.Sequential()
        if before != width:
            self.downsample += nn.Sequential(
                nn.Conv2d(before, width, 1, 2, bias=False), nn.BatchNorm2d(width)
            )

    def forward(self, x):
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    layers = OrderedDict(conv1=nn.Conv2d(3, 64, 7, 2, 3, bias=False), bn1=nn.BatchNorm2d(64))
    layers.update(relu=nn.ReLU(), pool=nn.MaxPool2d(3, 2, 1))
    for stage, (before, width) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        layers[f"layer{stage}"] = nn.Sequential(Block(before, width), Block(width, width))
    built = nn.Sequential(layers).extend([nn.AdaptiveAvgPool2d(1), nn.Flatten()])
    for name, values in built.state_dict().items():
        if values.ndim == 1:
            values.uniform_(*((0.5, 2) if name.endswith(("var", "weight")) else (-0.2, 0.2)))
    return built.eval().requires_grad_(False)


@pytest.fixture(scope="module")
def weights(network, tmp_path_factory):
    safetensors.save_file(network.state_dict(), path := tmp_path_factory.mktemp("resnet") / "file")
    return path


@pytest.fixture
def load(weights, tmp_path, monkeypatch):
    monkeypatch.setenv("VANTREES_RESNET18", str(weights))
    monkeypatch.setenv("VANTREES_CACHE", str(tmp_path))
    monkeypatch.setattr(frozen, "BLOCK", 2)

    def features(images=IMAGES, device="cpu", **options):
        path = tmp_path / "images.npz"
        np.savez(path, x_train=images[:3], y_train=[0, 1, 0], x_test=images[3:], y_test=[1])
        data = load_dataset(path, features="resnet18", device=device, **options)
        return np.vstack([data.train_features, data.test_features])

    return features


@pytest.fixture
def computed(monkeypatch):
    """The size of each batch that went through the network."""
    sizes, forward = [], resnet.forward
    monkeypatch.setattr(resnet, "forward", lambda w, x: sizes.append(len(x)) or forward(w, x))
    return sizes


@pytest.mark.parametrize("images", [IMAGES, IMAGES[..., 0]], ids=["colour", "grey"])
def test_features_equal_torch_nn_on_images_resized_by_pillow(images, network, load):
    from PIL import Image

    def resized(plane):
        return Image.fromarray(np.float32(plane / 255)).resize((64, 64), Image.Resampling.BILINEAR)

    colour = images if images.ndim == 4 else np.stack([images] * 3, axis=-1)
    planes = np.array([[resized(image[..., c]) for c in range(3)] for image in colour])
    mean, std = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    found = network(torch.tensor((planes - mean) / std)).numpy()
    found -= found.mean(axis=1, keepdims=True)
    expected = 10 * found / np.linalg.norm(found, axis=1, keepdims=True)
    assert abs(expected[0] - expected[1]).max() > 0.01
    np.testing.assert_allclose(load(images), expected, atol=1e-4)


def test_only_what_changed_or_is_damaged_is_computed_again(load, computed, tmp_path):
    steps = []
    first = load(progress=lambda *step: steps.append(step))
    assert steps == [(2, 4), (3, 4), (4, 4)]
    assert (load() == first).all()
    assert computed == [2, 1, 1]

    largest = max((tmp_path / "features").iterdir(), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:-4] + b"junk")
    assert (load() == first).all()
    assert computed[3:] == [2]

    neighbour = np.concatenate([255 - IMAGES[:1], IMAGES[1:]])
    assert list((load(neighbour) != first).any(axis=1)) == [True, False, False, False]
    assert computed[4:] == [2]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"layer1.2.conv1.weight": torch.zeros(1)}, "differs from ResNet-18 at 'layer1.2"),
        ({"bn1.bias": torch.zeros(3)}, "differs from ResNet-18 at 'bn1.bias'"),
        ({"layer4.1.bn2.bias": torch.full([512], torch.inf)}, "not finite"),
    ],
)
def test_other_weights_do_not_reuse_the_cache(changes, message, network, load, write, monkeypatch):
    load()
    other = write(safetensors.save(network.state_dict() | changes), "other")
    monkeypatch.setenv("VANTREES_RESNET18", str(other))
    with pytest.raises(InputError, match=message):
        load()


def test_what_cannot_be_read_written_or_downloaded(load, write, monkeypatch):
    monkeypatch.setenv("VANTREES_CACHE", str(file := write(b"\x80\x04junk", "file")))
    with pytest.raises(InputError, match="Set VANTREES_CACHE"):
        load()
    monkeypatch.setenv("VANTREES_RESNET18", str(file))
    with pytest.raises(InputError, match="not a whole safetensors file"):
        load()

    def offline(*_, revision):
        asked.append(revision)
        raise ConnectionError

    asked = []
    monkeypatch.delenv("VANTREES_RESNET18")
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_, revision: asked.append(revision))
    monkeypatch.setattr(hub, "hf_hub_download", offline)
    with pytest.raises(VantreesError, match="set VANTREES_RESNET18"):
        load()
    assert asked == [frozen.REVISION] * 2


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_no_lower_precision_reaches_the_cache(device, load, tmp_path, monkeypatch, request):
    expected = load(device=device)
    monkeypatch.setenv("VANTREES_CACHE", str(tmp_path / "other"))
    if precision.BY_OPERATION:
        request.addfinalizer(lambda: setattr(torch.backends.mkldnn.conv, "fp32_precision", "none"))
        torch.backends.mkldnn.conv.fp32_precision = "bf16"
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)  # it is on by default
    with torch.autocast(device):
        assert (load(device=device) == expected).all()


def test_the_cache_is_its_owners_and_the_weights_are_an_input(load, weights, tmp_path):
    load()
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "features").iterdir()} == {0o600}
    with pytest.raises(InputError, match="input"):
        storage.check_writable(weights)


def test_no_tensor_is_left_on_the_cpu():
    weights = {name: torch.empty(shape, device="meta") for name, shape in resnet.shapes().items()}
    found = resnet.forward(weights, resnet.prepared(torch.tensor(IMAGES, device="meta")))
    assert (found.shape, found.device.type) == ((4, 512), "meta")


@needs_gpu
def test_cuda_agrees_with_the_cpu(load):
    np.testing.assert_allclose(load(device="cuda"), load(), atol=1e-4)
