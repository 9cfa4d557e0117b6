"""Arrays in a .npz file: a user's own, or MedMNIST's."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from vantrees.base import checks, storage
from vantrees.base.errors import InputError
from vantrees.datasets import arrays
from vantrees.datasets.records import RawData, records_of, source_of

# The names of each array, with the usual one first. Letter case does not matter.
UNSPLIT = ("features", "images", "x")
TRAIN = (
    ("train_features", "train_images", "x_train", "train_x", *UNSPLIT),
    ("train_labels", "y_train", "train_y", "labels", "y"),
)
TEST = (("test_features", "test_images", "x_test", "test_x"), ("test_labels", "y_test", "test_y"))


def read_npz(path: Path) -> RawData:
    storage.protect(path)
    with _refusing("not a whole .npz file"):
        file = zipfile.ZipFile(path)
    unread = file.namelist()

    def named(*names: str) -> list[str]:
        return [member for member in unread if checks.folded(_key(member)) in names]

    def take(names: tuple[str, ...]) -> tuple[str, NDArray[Any]]:
        if not (members := named(*names)):
            raise InputError(
                f"{names[0]} is missing; found {_listed(file.namelist())}. "
                "Save train_features, train_labels, test_features and test_labels with numpy.savez."
            )
        if len(members) > 1:
            raise InputError(f"{names[0]} is given as {_listed(members)}; keep one.")
        unread.remove(members[0])
        return _array(file, members[0])

    with file:
        _check_directory(file)
        unsplit = named(*UNSPLIT) and not named(*TEST[0], *TEST[1])
        train = records_of(*map(take, TRAIN))
        test = None if unsplit else records_of(*map(take, TEST))
        classes = take(("classes",))[1] if named("classes") else None
    count = classes.item() if classes is not None and classes.size == 1 else classes
    source, note = source_of(train, test, count), f"Arrays not used: {_listed(unread)}."
    return source._replace(notes=(*source.notes, note)) if unread else source


def _array(file: zipfile.ZipFile, member: str) -> tuple[str, NDArray[Any]]:
    """With its name. The header comes first, so that a false one cannot claim memory."""
    key = _key(member).strip()
    with _refusing(f"{key} is damaged"), file.open(member) as stream:
        is_first = npy.read_magic(stream) == (1, 0)
        header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        shape, _, dtype = header(stream)
        if dtype.kind not in "biuf":
            held = "pickled objects, which are never loaded" if dtype.hasobject else dtype.name
            raise InputError(f"{key} holds {held}. Save it as an array of real numbers.")
        arrays.check_size(key, shape)
        stream.seek(0)
        found = npy.read_array(stream, allow_pickle=False)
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


def _listed(members: list[str]) -> str:
    return checks.shown([*map(_key, members)])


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
