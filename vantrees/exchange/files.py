"""The files of a run: JSON with a kind, a format and a checksum, which is on disk once written."""

import errno
import hashlib
import json
import os
import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from vantrees.base import checks, storage
from vantrees.base.errors import InputError

FORMAT = 1
Content = dict[str, Any]


def digest(content: Content) -> str:
    """Spacing and the order of keys do not count, so a file may pass through e-mail."""
    own = {key: value for key, value in content.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(own, sort_keys=True).encode()).hexdigest()


def sealed(kind: str, content: Content) -> Content:
    content = {"kind": kind, "format": FORMAT, **content}
    return content | {"checksum": digest(content)}


def write(path: Path, content: Content) -> None:
    with storage.replacing(path) as draft, draft.open("w", encoding="utf-8") as stream:
        json.dump(content, stream, indent=1, allow_nan=False)
        stream.flush()
        os.fsync(stream.fileno())
    if os.name == "posix":  # the new name has to last too
        try:
            with ExitStack() as stack:
                stack.callback(os.close, folder := os.open(path.resolve().parent, os.O_RDONLY))
                os.fsync(folder)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # many network shares cannot
                raise InputError(f"cannot write {path}: {error.strerror}. Try again.") from None


def read(path: Path, kind: str, remedy: str, most: int) -> Content:
    """Of at most so many bytes. The checksum shows damage, and is no signature."""
    if not os.path.isfile(path):  # a pipe would be waited for  # noqa: PTH113
        raise InputError(f"{path} is missing or is no file. {remedy}")
    try:
        content = json.loads(storage.read_text(path, most))
        checksum = digest(content) if isinstance(content, dict) else None
    except (ValueError, RecursionError):
        raise InputError(f"{path} cannot be read as a run's {kind}. {remedy}") from None
    if not isinstance(content, dict) or content.get("kind") != kind:
        raise InputError(f"{path} is not a run's {kind}. {remedy}")
    if isinstance(version := content.get("format"), int) and version > FORMAT:
        raise InputError(f"{path} has format {version}, from a newer vantrees. Upgrade this one.")
    if content.get("checksum") != checksum:
        raise InputError(f"{path} is damaged or was edited. {remedy}")
    return content


def slug(site: str) -> str:
    """For a file's name. Sites that differ by more than letter case have different ones."""
    name = site.casefold()
    if (plain := re.sub("[^a-z0-9]+", "_", name)[:40]) == name:
        return name
    return f"{plain}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def path_of(folder: Path, kind: str, turn: int | str, site: str) -> Path:
    return folder / f"{kind}-{turn}-{slug(site)}.json"


def turns(folder: Path, kind: str, site: str) -> list[int]:
    """The rounds for which the folder has such a file."""
    pattern = re.compile(path_of(Path(), kind, r"([1-9]\d{0,3})", site).name)
    found = (pattern.fullmatch(path.name) for path in folder.glob(f"{kind}-*"))
    return sorted(checks.whole("round", int(match[1])) for match in found if match)
