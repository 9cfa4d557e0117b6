"""Folders of IDX files, as Fashion-MNIST has them, and of CIFAR-10's binary batches."""

import gzip
import math
import struct
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vantrees.base import checks, storage
from vantrees.base.errors import InputError, inside
from vantrees.datasets import arrays
from vantrees.datasets.records import Labelled, RawData, records_of, source_of

CIFAR_TRAIN = tuple(f"data_batch_{number}.bin" for number in range(1, 6))
CIFAR_TEST = ("test_batch.bin",)
CIFAR_RECORD = 1 + 3 * 32 * 32
CIFAR_CLASSES = 10


def read_folder(folder: Path) -> RawData:
    for place in folder, folder / "cifar-10-batches-bin":
        if any((place / name).exists() for name in CIFAR_TRAIN + CIFAR_TEST):
            return source_of(_cifar(place, CIFAR_TRAIN), _cifar(place, CIFAR_TEST), CIFAR_CLASSES)
    if any(folder.glob("*idx?-ubyte*")):
        return source_of(_idx_pair(folder, "train"), _idx_pair(folder, "t10k"))
    if (folder / "data_batch_1").exists() or (folder / "cifar-10-batches-py").exists():
        raise InputError(
            "this is CIFAR-10's Python version, whose pickles are never loaded. "
            "Fetch its binary version."
        )
    raise InputError(
        "the folder has neither IDX files, such as train-images-idx3-ubyte.gz, nor CIFAR-10's "
        "data_batch_1.bin. Give the folder that holds them, or a .npz file."
    )


def _cifar(folder: Path, names: tuple[str, ...]) -> Labelled:
    """A record is its label, and then the red, green and blue planes."""
    batches = []
    for name in names:
        storage.protect(folder / name)
        with inside(name):
            content = np.frombuffer(storage.read_bytes(folder / name), np.uint8)
            if not content.size or content.size % CIFAR_RECORD:
                raise InputError(
                    f"{content.size:,} bytes do not make records of {CIFAR_RECORD:,}. "
                    "Fetch the file again."
                )
            batches.append(content.reshape(-1, CIFAR_RECORD))
            arrays.check_size("the data set", [sum(batch.size for batch in batches)])
            if (labels := batches[-1][:, 0]).max() >= CIFAR_CLASSES:
                raise InputError(
                    f"record {labels.argmax()} has the label {labels.max()}, but CIFAR-10's are "
                    "0 to 9. Fetch the file again."
                )
    rows = np.concatenate(batches)
    images = rows[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
    return Labelled(images, rows[:, 0].astype(np.int64))


def _idx_pair(folder: Path, split: str) -> Labelled:
    images = _idx_path(folder, f"{split}-images", 3)
    labels = _idx_path(folder, f"{split}-labels", 1)
    return records_of((images.name, _idx(images, 3)), (labels.name, _idx(labels, 1)))


def _idx_path(folder: Path, stem: str, axes: int) -> Path:
    names = [f"{stem}{mark}idx{axes}-ubyte{end}" for mark in "-." for end in (".gz", "")]
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise InputError(f"{names[0]} is missing. Add it, with or without compression.")


def _idx(path: Path, axes: int) -> NDArray[np.uint8]:
    """Big-endian 32-bit numbers, 2048 + axes and then the shape, are followed by the bytes."""
    storage.protect(path)
    with inside(path.name):
        try:
            with path.open("rb") as file:
                # Browsers unpack a download and keep its name, so the content decides.
                stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
                magic, *shape = struct.unpack(f">{1 + axes}I", stream.read(4 + 4 * axes))
                if magic != 2048 + axes:
                    raise InputError(
                        f"it starts with {magic}, where an IDX file of "
                        f"{'labels' if axes == 1 else 'images'} has {2048 + axes}. Fetch it again."
                    )
                arrays.check_size("its header", [max(length, 1) for length in shape])
                content = stream.read(math.prod(shape) + 1)
        except (OSError, EOFError, zlib.error, struct.error) as error:
            raise InputError(
                f"it is damaged or unreadable ({checks.shown(str(error))}). Fetch it again."
            ) from None
        if len(content) != math.prod(shape):
            found = "less" if len(content) < math.prod(shape) else "more"
            raise InputError(
                f"it holds {found} than the shape {tuple(shape)} in its header. Fetch it again."
            )
    return np.frombuffer(content, np.uint8).reshape(shape)
