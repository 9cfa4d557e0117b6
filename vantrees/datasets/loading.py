"""From a source to a Dataset. No record's features depend on another private record.

Otherwise replacing one record would move every client's sum, and its sensitivity would not be 2 C.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from vantrees.base import checks
from vantrees.base.errors import InputError
from vantrees.base.storage import FilePath
from vantrees.datasets import arrays
from vantrees.datasets.arrays import Features
from vantrees.datasets.dataset import Dataset, HeldOut
from vantrees.datasets.records import LENGTH, Labelled, shuffle
from vantrees.datasets.sources import read_source

if TYPE_CHECKING:
    import torch

FEATURES = ("pixels", "resnet18")
MOST_FITTED = 2000  # records, to which principal components are fitted


def load_dataset(
    source: FilePath | Dataset = "digits",
    *,
    features: str | None = None,
    dim: int | None = None,
    records: int | None = None,
    device: "str | torch.device" = "auto",
    progress: Callable[[int, int], None] | None = None,
) -> Dataset:
    """Read a data set, and make features that cost no privacy.

    `source` is "digits", "fashion-mnist", a .npz file, a folder of IDX files or CIFAR-10 binaries,
    or a `Dataset`. Images become `features`: "pixels" (the default) or "resnet18", which runs on
    `device` while `progress` counts the images. `records` keeps that many for training.

    `dim` keeps that many principal components of public records: your test set, or a part of a
    named data set that is left out of training. Without more such records than `dim`, it projects
    on fixed random axes.
    """
    features = None if features is None else checks.choice("features", features, FEATURES)
    dim = None if dim is None else checks.whole("dim", dim)
    records = None if records is None else checks.whole("records", records)
    if isinstance(source, Dataset) and not (features or dim or records):
        return source
    name, found = read_source(source)
    if features and not found.train.are_images:
        raise InputError(f"{name} holds features already, not images. Leave out features.")
    width = 512 if features == "resnet18" else found.train.inputs[0].size
    if dim and dim > width:
        raise InputError(f"dim is {dim:,}, but there are only {width:,} features to reduce.")
    count = min(len(found.train.labels) // 10, MOST_FITTED) if dim and found.is_public else 0
    aside, train = _chosen(found.train, count, records)
    parts = [part.inputs for part in (train, found.test, aside)]
    if features == "resnet18":
        from vantrees.datasets.frozen import frozen_features

        parts = frozen_features(parts, device, progress)
    *made, public = (part.reshape(len(part), width) for part in parts)
    if dim and not (found.is_public or found.assumed_length):
        public = made[1][shuffle(len(made[1]))[:MOST_FITTED]]
    notes = found.notes
    if dim and len(set(map(bytes, public))) > dim:
        made = _projected(made, *_principal_axes(public, dim))
        whose = "that are left out of training" if found.is_public else "of the test set"
        notes += (f"The {dim} principal components are those of {len(public):,} records {whose}.",)
    else:
        made = [_standardised(part) if train.are_images else part for part in made]
        if dim:
            made = _projected(made, 0, _random_axes(width, dim))
            notes += (f"The {dim} axes are random, as there are too few public records to fit.",)
    content = made[0], train.labels, made[1], found.test.labels
    if length := found.assumed_length:
        return HeldOut(*content, classes=found.classes, name=name, notes=notes, length=length)
    return Dataset(*content, classes=found.classes, name=name, notes=notes)


def _chosen(train: Labelled, aside: int, records: int | None) -> tuple[Labelled, Labelled]:
    """The records that are set aside, and those to train on. More `records` only add to the end."""
    if not aside and not records:
        return train.at(np.arange(0)), train
    available = len(train.labels) - aside
    if records and records > available:
        after = f" once dim has set {aside:,} aside" if aside else ""
        raise InputError(f"records is {records:,}, but there are only {available:,}{after}.")
    order = shuffle(len(train.labels))
    return train.at(order[available:]), train.at(order[: records or available])


def _standardised(inputs: NDArray[Any]) -> Features:
    """LENGTH (x - mean(x)) / |x - mean(x)|, for each record x on its own."""
    rows = inputs.astype(np.float32)
    rows -= rows.mean(axis=1, keepdims=True, dtype=float)
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    rows *= LENGTH / np.where(lengths > 0, lengths, 1)
    return rows


def _principal_axes(public: NDArray[Any], dim: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The centre of `public`, and axes on which it has a root mean square length of LENGTH."""
    rows = public.astype(float)
    centre = rows.mean(axis=0)
    _, spreads, axes = np.linalg.svd(rows - centre, full_matrices=False)
    axes = axes[:dim]
    axes *= np.sign(axes[np.arange(dim), np.abs(axes).argmax(axis=1)])[:, None]  # LAPACKs differ
    axes *= LENGTH * np.sqrt(len(rows)) / np.linalg.norm(spreads[:dim])
    return centre, axes


def _random_axes(width: int, dim: int) -> NDArray[Any]:
    """Orthogonal, always the same, and scaled to keep a record's squared length in the mean."""
    arrays.check_size("the projection", (width, dim))
    axes, triangle = np.linalg.qr(np.random.RandomState(0).normal(size=(width, dim)))
    return np.asarray(axes * np.sign(triangle.diagonal()) * np.sqrt(width / dim)).T


def _projected(parts: list[NDArray[Any]], centre: Any, axes: NDArray[Any]) -> list[Features]:
    by_part = (np.array_split(rows, 1 + rows.size // 2**22) for rows in parts)
    return [np.concatenate([(block - centre) @ axes.T for block in blocks]) for blocks in by_part]
