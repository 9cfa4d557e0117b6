"""Problem files, and the matrix files and site tables beside them."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from vantrees.base import checks, storage
from vantrees.base.errors import InputError, inside
from vantrees.base.spelling import setting
from vantrees.models.model import study_of
from vantrees.models.overridden import Overridden
from vantrees.models.overriding import Overrides
from vantrees.privacy.guarantees import Adjacency, Unit
from vantrees.study.problem import Trust, parameter_names
from vantrees.study.rules import Study
from vantrees.tables.formats import is_table
from vantrees.tables.matrix_files import read_matrix

Source = storage.FilePath | Mapping[str, Any]

# A key that marks another of this package's JSON files, and what to do with such a file.
_OTHER_FILES = {
    "witness": "a certificate, not a problem file. `vantrees verify` rechecks it",
    "scenario": "a saved scenario, not a problem file. `vantrees simulate` runs it",
}


def load(
    source: Source,
    *,
    n: int | None = None,
    count: int | None = None,
    rho: float | None = None,
    epsilon: float | None = None,
    delta: float | None = None,
    mu: float | None = None,
    kappa: float | None = None,
    public: bool = False,
    adjacency: Adjacency | None = None,
    unit: Unit | None = None,
    trust: Trust | None = None,
    bits: int | None = None,
    override: Mapping[str, Mapping[str, Any]] | None = None,
) -> Study:
    """Read a problem file.

    `source` is the path of a JSON file if it ends in .json, and otherwise of a TOML file. Or it is
    a mapping of the same shape, in which matrices may be arrays and the model's `data` may be a
    pandas DataFrame. Paths are relative to the file, or for a mapping to the working directory.

    The other arguments replace what the file states. `n`, `count`, `bits`, `adjacency` and `unit`
    are each client's. `rho`, `epsilon`, `mu`, `kappa` or `public` is the level of each client not
    itself marked public. `epsilon` alone keeps a client's delta, and `delta` alone its epsilon.
    `override` maps a site's name to keys of its own, which come last: {"north": {"n": 500}}.
    `trust` is the whole study's: "none", "secure-aggregation" or "curator".

    Returns a study for `lower_bound`, `plan` and the like. That is a `Problem`, except for
    frequencies and function classes, whose hardest submodel is chosen when the bound is solved.

    Raises `InputError` if a file cannot be read, is over a limit or has a mistake, or if an
    argument would change nothing. The message names the file, the table and the key.
    """
    levels = {"rho": rho, "epsilon": epsilon, "delta": delta, "mu": mu, "kappa": kappa}
    kinds = {"adjacency": adjacency, "unit": unit, "trust": trust}
    given: dict[str, object] = {"n": n, "count": count, "bits": bits, **levels, **kinds}
    every = {key: value for key, value in given.items() if value is not None}
    every |= {"public": True} if checks.flag("public", public) else {}
    return read(source, {}, Overrides(every, _entries({} if override is None else override)))


def _entries(override: object) -> list[dict[str, Any]]:
    if isinstance(override, Mapping) and all(isinstance(x, Mapping) for x in override.values()):
        return [{**keys, "name": name} for name, keys in override.items()]
    raise InputError(
        "override maps a site's name to its keys, as in {'north': {'rho': 0.01}}; "
        f"found {checks.shown(override)}."
    )


def read(source: Source, changes: Mapping[str, Any], overrides: Overrides) -> Study:
    """The study with some of its tables replaced by `changes`, and its clients overridden."""
    study = _study(source, changes, overrides)
    overrides.check_used()
    return study


def _study(source: Source, changes: Mapping[str, Any], overrides: Overrides) -> Study:
    if isinstance(source, Mapping):
        return study_of(_Folder(source, changes, overrides, Path()))
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"load takes a path or a mapping; found {checks.shown(source)}.")
    path = Path(source)
    with inside(path):
        if is_table(path):
            raise InputError(
                "this is a table, not a problem file. `vantrees init --data TABLE` starts one."
            )
        tables = storage.read_document(path, "JSON" if path.suffix.lower() == ".json" else "TOML")
        for key, what in _OTHER_FILES.items():
            if isinstance(tables, dict) and key in tables and "clients" not in tables:
                raise InputError(f"this is {what}.")
        storage.protect(path)
        return study_of(_Folder(tables, changes, overrides, path.parent))


class _Folder(Overridden):
    """A document in which text, where a matrix or data is expected, is the path of a file."""

    def __init__(
        self, tables: object, changes: Mapping[str, Any], overrides: Overrides, folder: Path
    ) -> None:
        super().__init__(tables, overrides)
        self.tables |= changes
        self.folder = folder
        self.labels: list[str] = []
        given = self.tables.get("parameters")
        self.names = parameter_names(given) if isinstance(given, list | tuple) else ()

    def table(
        self, value: object, known: Collection[str], required: Collection[str] = ()
    ) -> dict[str, Any]:
        entries = super().table(value, known, required)
        if isinstance(entries.get("data"), str | os.PathLike):
            entries["data"] = self.folder / entries["data"]
            storage.protect(entries["data"])
        return entries

    def matrix(self, key: str, value: object) -> object:
        if not isinstance(value, str | os.PathLike):
            return value
        with inside(setting(key, checks.shown(os.fspath(value)))):
            square = key not in ("factor", "subspace")
            return read_matrix(self.folder / value, self.names, square, self.labels)
