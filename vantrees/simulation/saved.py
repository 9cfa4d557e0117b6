"""A scenario as a JSON file, which is checked like any input when it is read."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from vantrees import models
from vantrees.base import checks, storage
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.models.laws import Categorical, Law
from vantrees.protocols.outline import LEAST_LEVEL, Entry
from vantrees.simulation.priors import PRIORS
from vantrees.simulation.scenario import Scenario, check_size

MARK, FORMAT = "scenario", 2  # the key that tells these files from problem files, and its value
REFERRING = ("lower_bound", "constants", "table", "problem")
LONGEST_SENTENCE = 4000
LEAST_SCALE = 1e-140


def check_path(path: storage.FilePath) -> None:
    if Path(path).suffix.lower() != ".json":
        raise InputError(f"cannot save a scenario as {path}: end its name with .json.")
    storage.check_writable(path)


def save(
    scenario: Scenario, path: storage.FilePath, reference: Mapping[str, Any] | None = None
) -> None:
    """With a `reference` to a table, all that comes from its rows is left to be recomputed."""
    check_path(path)
    floor = {"lower_bound": scenario.lower_bound, "constants": scenario.constants}
    content = json.dumps(
        {MARK: FORMAT, **({**floor, **reference} if reference else _plain(scenario))},
        allow_nan=False,
    )
    with storage.replacing(path) as draft:
        draft.write_text(content + "\n", encoding="utf-8")


def _plain(scenario: Scenario) -> dict[str, Any]:
    """The entries share their basis, so it is written once."""
    table = _values(scenario) | {"entries": list(map(_values, scenario.entries))}
    for entry in table["entries"]:
        if "basis" in entry:
            table["basis"] = entry.pop("basis")
    return table


def _values(record: Scenario | Entry) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):  # a table's rows go one after the other
            return (value.reshape(-1, value.shape[-1]) if value.ndim > 2 else value).tolist()
        return "inf" if value == math.inf else value

    values = {key: getattr(record, key) for key in _keys(type(record))}
    return {key: plain(value) for key, value in values.items() if value is not None}


def is_saved(path: Path) -> bool:
    with inside(path):
        content = storage.read_document(path, "JSON") if path.suffix.lower() == ".json" else None
    return isinstance(content, dict) and MARK in content


def load(path: Path) -> tuple[Scenario, bool]:
    """The scenario, and whether its bound was proved again."""
    if not is_saved(path):
        raise InputError(f"{path} is not a saved scenario. Read a problem file with load().")
    with inside(path):
        content = storage.read_document(path, "JSON")
        if checks.whole(MARK, version := content.pop(MARK)) > FORMAT:
            raise InputError(f"format {version} is newer than this release. Upgrade vantrees.")
        if "table" in content:
            return _recomputed(checks.table(content, REFERRING, required=REFERRING), path), True
        return _scenario(_table(content, _keys(Scenario), optional="basis")), False


def _recomputed(content: Mapping[str, Any], path: Path) -> Scenario:
    if find_spec("flint") is None:
        raise InputError(
            "it refers to a site table, whose bound needs python-flint. Install that; or, for "
            "public data, save the scenario again with --embed-rows."
        )
    from vantrees.certificates import references
    from vantrees.simulation.preparing import scenario_of

    return scenario_of(references.read(content, path), content["constants"])


def _scenario(table: dict[str, Any]) -> Scenario:
    law = _law(checks.choice("model", table["model"], models.MODELS))
    dim = len(centre := _array("centre", table["centre"], None))
    listed = checks.listed("entries", table["entries"])
    check_size(dim, len(listed))
    basis = _array("basis", table["basis"], dim, None) if "basis" in table else None
    keys, entries = [key for key in _keys(Entry) if key not in ("rows", "basis")], []
    for place, given in enumerate(listed):
        with inside(f"entry {place + 1}"):
            entries.append(_entry(_table(given, keys, optional="rows"), law, dim, basis))
    if basis is None and any(entry.design == "basis" for entry in entries):
        raise InputError("basis is missing; add it.")
    scales = _array("scales", table["scales"], dim, None)
    checks.whole("the number of columns in scales", scales.shape[1], most=dim)
    prior = checks.choice("prior", table["prior"], PRIORS)
    is_fixed = prior == "point" and not isinstance(law, Categorical)
    if is_fixed or np.abs(scales).max(axis=0).min() < LEAST_SCALE:
        raise InputError("the prior leaves a parameter known. Save the scenario again.")
    return Scenario(
        model=law.name,
        lower_bound=checks.number("lower_bound", table["lower_bound"], 1e-300, 1e300),
        strength=checks.choice("strength", table["strength"], ("certified", "numerical")),
        constants=checks.choice("constants", table["constants"], ("published", "sharp")),
        prior=prior,
        centre=centre,
        scales=scales,
        loss=_array("loss", table["loss"], None, dim),
        entries=tuple(entries),
        assumptions=_sentences("assumptions", table["assumptions"]),
        notes=_sentences("notes", table["notes"]),
    )


def _law(model: str) -> Law:
    if models.MODELS[model].law is None and find_spec("flint") is None:
        raise InputError(f"the model {model} needs python-flint, which is not installed.")
    if not isinstance(law := models.law_of(model), Law):
        raise InputError(f"model cannot be {model}, which draws no records of its own.")
    return law


def _entry(table: dict[str, Any], law: Law, dim: int, basis: Array | None) -> Entry:
    design = checks.choice("design", table["design"], law.designs)
    whole_rank = dim if design == "basis" or isinstance(law, Categorical) else None
    factor = _array("factor", table["factor"], whole_rank, dim)
    rank = checks.whole("the number of rows in factor", len(factor), most=dim)
    n, points = checks.whole("n", table["n"]), checks.whole("points", table["points"])
    if points != (needed := {"identity": rank, "gaussian": 1}.get(design, points)):
        raise InputError(f"points must be {needed} for this design; found {points}.")
    rows = None
    if design == "table":
        rows = _array("rows", table.get("rows"), n * points, rank).reshape(n, points, rank)
    elif "rows" in table:
        raise InputError("rows are for the design table. Remove them.")
    allocation = _array("allocation", table["allocation"], rank, rank)
    if not factor.any():
        raise InputError("its records tell nothing. Remove the entry.")
    if rows is not None:  # they are whitened
        checks.number("the largest entry of rows", np.abs(rows).max(), 1e-3, 1e12)
    return Entry(
        name=checks.label("name", table["name"]),
        n=n,
        count=checks.whole("count", table["count"]),
        level=_level("level", table["level"]),
        is_pure=checks.flag("is_pure", table["is_pure"]),
        local_epsilon=_level("local_epsilon", table["local_epsilon"], least=0),
        adjacency=checks.choice("adjacency", table["adjacency"], ("replace", "add-remove")),
        unit=checks.choice("unit", table["unit"], ("record", "client")),
        design=design,
        factor=factor,
        allocation=allocation,
        points=points,
        spread=checks.number("spread", table["spread"]),
        rows=rows,
        basis=basis if design == "basis" else None,
    )


def _keys(kind: type[Scenario | Entry]) -> list[str]:
    return [field.name for field in fields(kind)]


def _table(value: object, keys: list[str], optional: str) -> dict[str, Any]:
    return checks.table(value, [*keys, optional], required=keys)


def _array(key: str, value: object, *shape: int | None) -> Array:
    """None in `shape` stands for any length."""
    if value is None:
        raise InputError(f"{key} is missing; add it.")
    found = checks.array(key, value)
    if found.ndim != len(shape) or any(
        size not in (None, length) for size, length in zip(shape, found.shape, strict=True)
    ):
        wanted = " by ".join(str(size or "any number") for size in shape)
        raise InputError(
            f"{key} must have {wanted} entries; found {' by '.join(map(str, found.shape)) or 1}. "
            "Save the scenario again."
        )
    return found


def _level(key: str, value: object, least: float = LEAST_LEVEL) -> float:
    return math.inf if value == "inf" else checks.number(key, value, least)


def _sentences(key: str, value: object) -> tuple[str, ...]:
    lines = checks.listed(key, value)
    return tuple(checks.label(f"each of {key}", line, LONGEST_SENTENCE) for line in lines)
