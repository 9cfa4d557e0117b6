"""Reading TOML and JSON documents, and writing files atomically."""

import io
import json
import os
import re
import secrets
import shutil
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from vantrees.base import limits
from vantrees.base.errors import InputError

FilePath = str | os.PathLike[str]

_inputs: set[Path] = set()

_TOO_DEEP = "lists or tables are nested too deeply; five levels suffice."
# tomllib's time and memory grow with the square of the number of parts in a key like a.b.c.
_ENDLESS_KEY = re.compile(
    r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){50}"""
)


def read_bytes(path: Path, most: int = limits.FILE) -> bytes:
    content = io.BytesIO()
    try:
        if path.stat().st_size <= most:
            with path.open("rb") as stream:
                # A pipe has no size, so the limit also applies to what arrives.
                while content.tell() <= most:
                    if not content.write(stream.read(2**16)):
                        return content.getvalue()
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the file: {_reason(error)}. Check the path.") from None
    if most < limits.FILE:
        raise InputError(
            f"the file is over the limit of {most >> 20} MiB. Keep large matrices in .npy files."
        )
    raise InputError("the file is over the limit of 1 GiB.")


def read_text(path: Path, most: int = limits.FILE) -> str:
    try:
        return read_bytes(path, most).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start} is not UTF-8. Save the file as UTF-8 text.") from None


def read_document(path: Path, language: str) -> Any:
    """The content of a "TOML" or "JSON" file."""
    try:
        if language == "JSON":
            if not is_readable_json(text := read_text(path)):
                raise InputError(
                    f"the file is over the limit of {limits.JSON_VALUES:,} values. Keep large "
                    "matrices in .npy files."
                )
            return json.loads(text, object_pairs_hook=_without_repeats, parse_float=decimal)
        if _ENDLESS_KEY.search(text := read_text(path, limits.TOML_FILE)):
            raise InputError(_TOO_DEEP)
        return tomllib.loads(text, parse_float=decimal)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except InputError:
        raise
    except ValueError as error:
        reason = str(error).partition("; use sys.")[0]  # Python's advice on long integers
        raise InputError(
            f"not valid {language}: {reason}. Write numbers as 0.5 or 1e-6, text in straight "
            'quotes as "drop", and paths with /. Or check that the file is complete.'
        ) from None


def is_readable_json(text: str) -> bool:
    """Whether the text is within the limits. Every value follows a comma or a bracket."""
    return len(text) <= limits.FILE and sum(map(text.count, ",[{")) <= limits.JSON_VALUES


def decimal(text: str) -> float:
    """Like `float`, which would silently read 1e-400 as 0."""
    if not (value := float(text)) and text.lower().partition("e")[0].strip("+-0._"):
        raise InputError(f"{text:.40} is too small for a float. Write 0, or change units.")
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(entries := dict(pairs)) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key {repeated!r} is given twice")
    return entries


def protect(path: FilePath) -> None:
    """From now on, no output of this process replaces the input at `path`."""
    with suppress(OSError, ValueError):  # the reader says what is wrong with the path
        _inputs.add(Path(path).resolve(strict=True))


def _is_input(target: Path) -> bool:
    """Names do not tell: a file system may ignore their letter case."""
    return target.exists() and any(path.exists() and path.samefile(target) for path in [*_inputs])


def check_writable(path: FilePath) -> None:
    """Refuse a path before the work is done."""
    target = Path(os.path.realpath(path))
    if _is_input(target):
        reason = "it is the input file"
    elif os.path.lexists(target) and not target.is_file():
        reason = "it is not a regular file"
    elif target.exists() and not os.access(target, os.W_OK):
        reason = "it is read-only"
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
            if target.exists():
                _with_access_of(target, draft)
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {_reason(error)}. Choose another path.") from None


def _with_access_of(target: Path, draft: Path) -> None:
    """Make the draft, so that nobody can read it who could not read the target."""
    draft.touch(0o600, exist_ok=False)
    status = target.stat()
    try:
        if draft.stat().st_gid != status.st_gid:
            shutil.chown(draft, group=status.st_gid)
    except PermissionError:  # the mode would open the file to another group
        return
    shutil.copymode(target, draft)


def _reason(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).lower()
