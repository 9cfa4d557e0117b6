"""From a name or a path to its records."""

import os
from pathlib import Path

import numpy as np

from vantrees.base import checks, limits
from vantrees.base.errors import InputError, inside, needs_extra
from vantrees.datasets.archives import read_npz
from vantrees.datasets.dataset import Dataset, HeldOut
from vantrees.datasets.folders import read_folder
from vantrees.datasets.records import Labelled, RawData, records_of, source_of

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


def read_source(source: object) -> tuple[str, RawData]:
    """Its name, and its records. A known name wins over a file of that name; ./digits is a path."""
    if isinstance(source, Dataset):
        train = Labelled(source.train_features, source.train_labels)
        test = Labelled(source.test_features, source.test_labels)
        length = source.length if isinstance(source, HeldOut) else None
        return source.name, RawData(
            train, test, source.classes, source.notes, assumed_length=length
        )
    if not isinstance(source, str | os.PathLike) or source == "":
        raise InputError(f"data must be a name, a path or a Dataset; found {checks.shown(source)}.")
    if isinstance(source, str) and (name := checks.folded(source).replace("_", "-")) in NAMED:
        return name, NAMED[name]()._replace(is_public=True)
    path = Path(os.path.expanduser(source))  # noqa: PTH111  # Path's own raises for ~nobody
    if not os.path.exists(path):  # noqa: PTH110  # and this one for a name that is too long
        raise InputError(
            f"data {checks.shown(str(source))} is neither a file nor a folder. Give digits, "
            "fashion-mnist, a .npz file, or a folder of IDX files or CIFAR-10 binaries."
        )
    name = _printable(path.absolute().name or str(path))
    return name[: limits.NAME], _read(path)


def _read(path: Path) -> RawData:
    with inside(_printable(str(path))):
        try:
            if path.is_dir():
                return read_folder(path)
        except OSError as error:
            raise InputError(f"cannot read the folder: {error.strerror}.") from None
        if path.is_file() and path.suffix.lower() == ".npz":
            return read_npz(path)
        raise InputError(
            "a file must be a .npz, as numpy.savez writes it. For IDX files or CIFAR-10 "
            "binaries, give their folder."
        )


def _printable(text: str) -> str:
    return text if text.isprintable() and text.strip() else ascii(text)


def _digits() -> RawData:
    with needs_extra("train"):
        from sklearn.datasets import load_digits

    digits = load_digits()
    images = (digits.images * 15).astype(np.uint8)  # its grey levels are 0 to 16
    return source_of(*records_of(("images", images), ("labels", digits.target)).divided())


def _fashion_mnist() -> RawData:
    if not FASHION_MNIST.is_dir():
        raise InputError(
            f"Fashion-MNIST is not in {FASHION_MNIST}. Run apt install dataset-fashion-mnist, or "
            "give as data a folder with its four IDX files."
        )
    return _read(FASHION_MNIST)


NAMED = {"digits": _digits, "fashion-mnist": _fashion_mnist}
