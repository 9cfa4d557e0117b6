"""The readers of images, on files written here from each format's description."""

import gzip
import struct

import numpy as np
import pytest

from vantrees.base import storage
from vantrees.base.errors import InputError
from vantrees.datasets import load_dataset, sources

RNG = np.random.default_rng(0)
Y = np.arange(12) % 3
GREY = RNG.integers(256, size=(12, 4, 5), dtype=np.uint8)
COLOUR = RNG.integers(256, size=(12, 32, 32, 3), dtype=np.uint8)


def idx(array):
    return struct.pack(f">4B{array.ndim}i", 0, 0, 8, array.ndim, *array.shape) + array.tobytes()


@pytest.fixture
def idx_folder(tmp_path, write):
    for split, part in ("train", slice(9)), ("t10k", slice(9, 12)):
        write(gzip.compress(idx(GREY[part])), f"{split}-images-idx3-ubyte.gz")
        write(idx(np.uint8(Y[part])), f"{split}-labels.idx1-ubyte")
    return tmp_path


@pytest.fixture
def cifar_folder(tmp_path, write):
    names = [*(f"data_batch_{number}.bin" for number in range(1, 6)), "test_batch.bin"]
    rows = [
        bytes([Y[i]]) + b"".join(COLOUR[i, :, :, plane].tobytes() for plane in range(3))
        for i in range(12)
    ]
    for place, name in enumerate(names):
        write(rows[2 * place] + rows[2 * place + 1], name)
    return tmp_path


def assert_pixels(data, images, train):
    rows = images.reshape(len(images), -1).astype(float)
    rows = (rows - rows.mean(1, keepdims=True)) / rows.std(1, keepdims=True) / rows.shape[1] ** 0.5
    np.testing.assert_allclose([*data.train_features, *data.test_features], 10 * rows, atol=1e-5)
    assert [*data.train_labels, *data.test_labels] == list(Y[: len(images)])
    assert len(data.train_labels) == train


def test_medmnist(tmp_path):
    images = COLOUR[:, :28, :28]
    parts = {"train": slice(9), "val": slice(2), "test": slice(9, 12)}
    np.savez_compressed(
        path := tmp_path / "pathmnist.npz",
        **{f"{split}_images": images[part] for split, part in parts.items()},
        **{f"{split}_labels": np.uint8(Y[part, None]) for split, part in parts.items()},
    )
    assert_pixels(data := load_dataset(path), images, train=9)
    assert data.notes == ("Arrays not used: ['val_images', 'val_labels'].",)


def test_idx_files(idx_folder):
    assert_pixels(load_dataset(idx_folder), GREY, train=9)


@pytest.mark.parametrize(("kind", "count"), [("idx_folder", 4), ("cifar_folder", 6)])
def test_no_output_replaces_a_file_of_the_folder(request, kind, count):
    load_dataset(folder := request.getfixturevalue(kind))
    files = list(folder.iterdir())
    assert len(files) == count
    for file in files:
        with pytest.raises(InputError, match="input"):
            storage.check_writable(file)


def test_cifar(cifar_folder):
    assert_pixels(data := load_dataset(cifar_folder), COLOUR, train=10)
    assert data.classes == 10


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "damaged"),
        (gzip.compress(idx(GREY[:9]))[:-9], "damaged"),
        (gzip.compress(idx(GREY[:9]))[:-8] + bytes(8), "damaged"),
        (idx(GREY[:9])[:-1], "holds less"),
        (idx(GREY[:9]) + b"\0", "holds more"),
        (idx(GREY[:8]), "each of 8 records"),
        (idx(GREY[:0]), "is empty"),
        (idx(GREY[:9, :3]), "Prepare both alike"),
        (idx(np.uint8(Y)), "starts with 2049"),
        (struct.pack(">4i", 2051, -1, 28, 28), "over the limit"),
    ],
    ids=range(10),
)
def test_bad_idx_files_are_refused(content, message, idx_folder, write):
    write(content, "train-images-idx3-ubyte.gz")
    with pytest.raises(InputError, match=message):
        load_dataset(idx_folder)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "0 bytes"), (bytes(3072), "3,072 bytes"), (b"\x0a" * 3073, "record 0 has the label 10")],
    ids=range(3),
)
def test_bad_cifar_batches_are_refused(content, message, cifar_folder, write):
    write(content, "data_batch_3.bin")
    with pytest.raises(InputError, match=rf"data_batch_3\.bin: {message}"):
        load_dataset(cifar_folder)


@pytest.mark.skipif(not sources.FASHION_MNIST.is_dir(), reason="needs dataset-fashion-mnist")
def test_fashion_mnist():
    data = load_dataset("fashion-mnist", records=10)
    assert data.test_features.shape == (10_000, 784)
    assert list(np.bincount(data.test_labels)) == [1000] * 10


def test_a_blank_image_has_zero_features(tmp_path):
    np.savez(path := tmp_path / "blank.npz", x=GREY * 0 + 77, y=Y)
    assert not load_dataset(path).train_features.any()
