"""Finished work on disk, filed under a digest of all that it depends on."""

import dataclasses
import hashlib
import json
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vantrees.base import storage
from vantrees.base.errors import InputError, inside
from vantrees.version import __version__

Row = dict[str, Any]
HEADER = b"vantrees journal 1\n"


def fingerprint(*parts: object) -> str:
    """A digest of the content of records, arrays and plain values, the same in every process."""
    digest = hashlib.sha256()

    def feed(part: Any) -> None:
        if isinstance(part, np.ndarray) and part.dtype != object:
            feed((str(part.dtype), part.shape))
            digest.update(part.tobytes())
        elif dataclasses.is_dataclass(part):
            names = [field.name for field in dataclasses.fields(part) if field.compare]
            feed((type(part).__qualname__, {name: getattr(part, name) for name in names}))
        elif isinstance(part, Mapping | list | tuple):
            digest.update(b"%d(" % len(part))
            for item in part.items() if isinstance(part, Mapping) else part:
                feed(item)
        else:
            digest.update(pickle.dumps(part, protocol=5))  # only ever hashed

    feed(parts)
    return digest.hexdigest()


class Journal:
    """Finished rows, appended one a line to the file at `path`.

    A row is filed under a digest of its task and of `context`, which must hold all else that it
    depends on. So rows of another problem are never found. Nor are torn or altered lines, or
    rows of another version, whose results may since have been corrected.
    """

    def __init__(self, path: storage.FilePath, context: object) -> None:
        self.path, self.context = Path(path), fingerprint(__version__, context)
        storage.check_writable(path)
        with inside(path):
            content = storage.read_bytes(self.path) if self.path.exists() else b""
            if content and not content.startswith(HEADER):
                raise InputError("the file exists, and is not a journal. Choose another path.")
        if not content:
            with storage.replacing(path) as draft:
                draft.write_bytes(HEADER)
        lines = (line.split(b" ", 2) for line in content.splitlines())
        self.rows = {
            words[0]: words[2]
            for words in lines
            if len(words) == 3 and words[1] == _seal(words[0], words[2])
        }

    def find(self, task: object) -> Row | None:
        text = self.rows.get(self._key(task))
        return None if text is None else dict(json.loads(text))

    def keep(self, task: object, row: Row) -> None:
        key, text = self._key(task), json.dumps(row).encode()
        try:
            with self.path.open("ab") as stream:
                # The line break goes first, to end any line that a crash has torn.
                stream.write(b"\n%s %s %s" % (key, _seal(key, text), text))
        except OSError as error:
            raise InputError(f"cannot write {self.path}: {error.strerror}.") from None

    def _key(self, task: object) -> bytes:
        return fingerprint(self.context, task).encode()


def _seal(key: bytes, text: bytes) -> bytes:
    return hashlib.sha256(key + text).hexdigest()[:16].encode()
