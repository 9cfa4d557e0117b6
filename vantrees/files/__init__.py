"""Problem files, and the matrix files beside them."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vantrees import checks, models, storage
from vantrees.errors import InputError, inside
from vantrees.files.matrices import read_matrix
from vantrees.problem import parameter_names
from vantrees.rules import Study
from vantrees.schema import Document


def load(source: storage.FilePath | Mapping[str, Any]) -> Study:
    """The problem in a TOML or JSON file, or in a mapping of the same shape."""
    if isinstance(source, Mapping):
        return models.study_of(_Folder(source, Path()))
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"load takes a path or a mapping; found {checks.shown(source)}.")
    path = Path(source)
    with inside(path):
        tables = storage.read_document(path, "JSON" if path.suffix.lower() == ".json" else "TOML")
        return models.study_of(_Folder(tables, path.parent))


class _Folder(Document):
    """A document in which text, where a matrix is expected, is the path of a file."""

    def __init__(self, tables: object, folder: Path) -> None:
        super().__init__(tables)
        self.folder = folder
        given = self.tables.get("parameters")
        self.names = parameter_names(given) if isinstance(given, list | tuple) else ()

    def matrix(self, key: str, value: object) -> object:
        if not isinstance(value, str | os.PathLike):
            return value
        with inside(f"{key} = {checks.shown(os.fspath(value))}"):
            return read_matrix(self.folder / value, self.names, square=key != "factor")
