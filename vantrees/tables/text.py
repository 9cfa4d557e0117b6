"""A text file's characters: in UTF-8, UTF-16 or Windows-1252, and packed by gzip or not."""

import gzip
import io
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from vantrees.base import limits
from vantrees.base.errors import InputError
from vantrees.tables import records

BLOCK = 2**18
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # by preference: nearly any bytes fit the last
NOT_TEXT = 'the file is not text in one of UTF-8, UTF-16 and Windows-1252. Save it as "CSV UTF-8".'


def encoding_of(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    # A table is no prose, so only what cannot be decoded counts against an encoding.
    fits = from_bytes(
        sample, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    if not fits:
        raise InputError(NOT_TEXT)
    return min((fit.encoding for fit in fits), key=ENCODINGS.index).replace("utf_8", "utf-8-sig")


def decoded(content: bytes) -> str:
    try:
        return content.decode("ascii" if content.isascii() else encoding_of(content))
    except UnicodeError:
        raise InputError(NOT_TEXT) from None


@dataclass(frozen=True)
class Text:
    path: Path
    encoding: str

    @classmethod
    def of(cls, path: Path) -> "Text":
        """The first lines that are not ASCII show the encoding."""
        sample = b""
        with _bytes(path) as stream:
            while block := stream.read(BLOCK):
                if stream.tell() > limits.FILE:
                    raise InputError("unpacked, the file is over the limit of 1 GiB.")
                if not sample and not block.isascii():
                    sample = block + stream.readline(BLOCK)
        # In UTF-16 the end of a line is half a character.
        sample = sample.removesuffix(b"\n") if len(sample) % 2 else sample
        return cls(path, encoding_of(sample) if sample else "utf-8")

    def open(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(_bytes(self.path), self.encoding)

    def rows(self, separator: str) -> Iterator[records.Row]:
        with self.open() as lines:
            yield from records.split(lines, separator)


def _bytes(path: Path) -> gzip.GzipFile | io.BufferedReader:
    return gzip.GzipFile(path) if path.suffix.lower() == ".gz" else path.open("rb")
