"""Reading TOML and JSON documents, and writing files atomically."""

import json
import os
import secrets
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from vantrees.errors import InputError

FilePath = str | os.PathLike[str]
LARGEST_FILE = 2**30


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size <= LARGEST_FILE:
            with path.open("rb") as stream:
                # A pipe has no size, so the limit also applies to what arrives.
                if len(content := stream.read(LARGEST_FILE + 1)) <= LARGEST_FILE:
                    return content
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the file: {_reason(error)}. Check the path.") from None
    raise InputError("the file is over the limit of 1 GiB.")


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start} is not UTF-8. Save the file as UTF-8 text.") from None


def read_document(path: Path, language: str) -> Any:
    """The content of a "TOML" or "JSON" file."""
    text = read_text(path)
    try:
        if language == "JSON":
            return json.loads(text, object_pairs_hook=_without_repeats)
        return tomllib.loads(text)
    except RecursionError:
        raise InputError("lists or tables are nested too deeply; five levels suffice.") from None
    except ValueError as error:
        raise InputError(
            f"not valid {language}: {error}. Mend that place, or check that the file is complete."
        ) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(entries := dict(pairs)) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key {repeated!r} is given twice")
    return entries


def check_writable(path: FilePath, source: FilePath | None = None) -> None:
    """Refuse a path before the work is done. Writing over the `source` would lose it."""
    target = Path(os.path.realpath(path))
    if source is not None and target == Path(source).resolve():
        reason = "it is the input file"
    elif os.path.lexists(target) and not target.is_file():
        reason = "it is not a regular file"
    elif not os.access(target.parent, os.W_OK):
        reason = "its folder does not exist or is read-only"
    else:
        return
    raise InputError(f"cannot write {path}: {reason}. Choose another path.")


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A temporary path that takes the place of `path` only if the block succeeds."""
    check_writable(path)
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}{target.suffix}")
    try:
        try:
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {_reason(error)}. Choose another path.") from None


def _reason(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).lower()
