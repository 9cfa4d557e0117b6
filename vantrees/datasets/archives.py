"""Arrays in a .npz file: a user's own, or MedMNIST's."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vantrees.base import checks, storage
from vantrees.base.errors import InputError
from vantrees.datasets import arrays
from vantrees.datasets.records import Records, Source, records_of, source_of

# The names of each array, with the usual one first. Letter case does not matter.
UNSPLIT = ("features", "images", "x")
TRAIN = (
    ("train_features", "train_images", "x_train", "train_x", *UNSPLIT),
    ("train_labels", "y_train", "train_y", "labels", "y"),
)
TEST = (("test_features", "test_images", "x_test", "test_x"), ("test_labels", "y_test", "test_y"))


def read_npz(path: Path) -> Source:
    storage.protect(path)
    with _refusing("not a whole .npz file"):
        file = zipfile.ZipFile(path)
    with file:
        _check_directory(file)
        archive = _Archive(file)
        unsplit = archive.named(UNSPLIT) and not archive.named(TEST[0] + TEST[1])
        train = archive.records(*TRAIN)
        test = None if unsplit else archive.records(*TEST)
        classes = None
        if archive.named(("classes",)):
            found = archive.take(("classes",))[1]
            classes = found.item() if found.size == 1 else found
    source = source_of(train, test, classes)
    if unread := list(map(_key, archive.unread)):
        return source._replace(notes=(*source.notes, f"Arrays not used: {checks.shown(unread)}."))
    return source


class _Archive:
    def __init__(self, file: zipfile.ZipFile) -> None:
        self.file, self.unread = file, file.namelist()

    def named(self, names: tuple[str, ...]) -> list[str]:
        return [member for member in self.unread if checks.folded(_key(member)) in names]

    def records(self, inputs_names: tuple[str, ...], labels_names: tuple[str, ...]) -> Records:
        inputs_key, inputs = self.take(inputs_names)
        labels_key, labels = self.take(labels_names)
        return records_of((inputs_key, labels_key), inputs, labels)

    def take(self, names: tuple[str, ...]) -> tuple[str, NDArray[Any]]:
        members = self.named(names)
        if not members:
            raise InputError(
                f"{names[0]} is missing; found {checks.shown([*map(_key, self.file.namelist())])}. "
                "Save train_features, train_labels, test_features and test_labels with numpy.savez."
            )
        if len(members) > 1:
            raise InputError(
                f"{names[0]} is given as {checks.shown([*map(_key, members)])}; keep one."
            )
        self.unread.remove(members[0])
        key = _key(members[0]).strip()
        with _refusing(f"{key} is damaged"), self.file.open(members[0]) as stream:
            # The header comes first, so that a false one cannot claim memory.
            first = np.lib.format.read_magic(stream) == (1, 0)
            read = (
                np.lib.format.read_array_header_1_0
                if first
                else np.lib.format.read_array_header_2_0
            )
            shape, _, dtype = read(stream)
            if dtype.kind not in "biuf":
                held = "pickled objects, which are never loaded" if dtype.hasobject else dtype.name
                raise InputError(f"{key} holds {held}. Save it as an array of real numbers.")
            arrays.check_size(key, shape)
            stream.seek(0)
            found = np.lib.format.read_array(stream, allow_pickle=False)
            if stream.read(1):  # reaching the end also checks the CRC
                raise ValueError("it is longer than its header says")
        return key, found


def _check_directory(file: zipfile.ZipFile) -> None:
    """It has no checksum, and damage there could hide an optional array."""
    with _refusing("its list of arrays is damaged"):
        for entry in file.infolist():
            file.open(entry).close()  # compares the two copies of its name
            if b"PK\x01\x02" in entry.extra + entry.comment:
                raise ValueError("an entry runs into the next")


def _key(member: str) -> str:
    return member.removesuffix(".npy")


@contextmanager
def _refusing(fault: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # damage raises errors of many kinds
        raise InputError(
            f"{fault} ({checks.shown(str(error))}). Fetch it again, or save it with numpy.savez."
        ) from None
