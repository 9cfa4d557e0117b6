"""A table's problem as a saved file holds it: a problem file, a path and a fingerprint."""

import os
from collections.abc import Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

from vantrees.base import checks, storage
from vantrees.base.errors import InputError, inside
from vantrees.models.model import study_of
from vantrees.models.table_design import TableClient
from vantrees.privacy import Score
from vantrees.study import schema
from vantrees.study.clients import Client, PopulationClient
from vantrees.study.problem import Problem
from vantrees.study.rules import Study
from vantrees.tables.audit import TableProblem
from vantrees.tables.source import Source

KEYS = ("path", "fingerprint")
ALTERED = (
    "the study holds a table's rows, and was changed in Python, so that the table no longer gives "
    "it. Make the change in what you pass to load; or, for public data, pass embed_rows=True."
)


class OtherTableError(InputError):
    """The table's rows are not those that the file was made from."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def source_of(study: Study) -> Source | None:
    return study._source if isinstance(study, TableProblem) else None


def holds_rows(study: Study) -> bool:
    return any(
        isinstance(c, TableClient) or (isinstance(c, PopulationClient) and c._from_table)
        for c in study.clients
    )


def written(problem: Study, path: storage.FilePath) -> dict[str, Any]:
    """The keys `table` and `problem` of the file at `path`. Neither has a number of any row."""
    source = source_of(problem)
    if not (source and isinstance(problem, Problem) and _is_as_read(problem, source)):
        raise InputError(f"cannot write {path}: {ALTERED}")
    tables = {"model": source.model, **schema.frame_table(problem)}
    del tables["parameters"]
    tables["loss"] = tables["loss"] or {"matrix": 1}  # a table's default counts only the slopes
    if source.frame:
        del tables["prior"], tables["loss"]
    if source.assume is not None:
        del tables["prior"]
        tables["assume"] = source.assume
    tables["clients"] = [_site_table(client, source) for client in problem.clients]
    place = _relative(source.data, Path(path)) if isinstance(source.data, Path) else None
    return {"table": {"path": place, "fingerprint": source.fingerprint}, "problem": tables}


def read(content: Mapping[str, Any], path: Path, study: Study | None = None) -> TableProblem:
    """The problem that `written` gave, recomputed from its table or from that of `study`."""
    with inside("table"):
        table = checks.table(content["table"], KEYS, required=KEYS)
    if study is None:
        data: object = _data(table["path"], path)
    else:
        data = _matching(source_of(study), table["fingerprint"], "the study's table").data
    with inside("problem"):
        document = schema.Document(content["problem"])
        if not isinstance(model := document.tables.get("model"), Mapping):
            raise InputError("model is missing. It says how the table was read.")
        document.tables["model"] = {**model, "data": data}
        problem = study_of(document)
    assert isinstance(problem, TableProblem)  # no other model takes data
    _matching(problem._source, table["fingerprint"], f"the table {table['path']}")
    return problem


def _matching(source: Source | None, fingerprint: object, name: str) -> Source:
    if source is None:
        raise OtherTableError("the file was made from a site table, and the study has none.")
    if source.fingerprint != fingerprint:
        raise OtherTableError(
            f"{name} does not have the sites, rows and covariates that the file was made from."
        )
    return source


def _data(given: object, path: Path) -> Path:
    if given is None:
        raise InputError(
            "its table was a DataFrame, whose rows are not in this file. Write verify(path, study)."
        )
    data = path.resolve().parent / checks.label("path", given, 4096)
    if not os.path.isfile(data):  # noqa: PTH113, since Path's raises on some paths
        raise InputError(
            f"this file holds no rows, and needs the table at {data}. Put it there, or mend "
            "that path. A proof can also be verified with its study."
        )
    storage.protect(data)
    return data


def _relative(data: Path, path: Path) -> str:
    """So that the two files can move together."""
    folder = path.resolve().parent
    return Path(os.path.relpath(data, folder) if data.drive == folder.drive else data).as_posix()


def _is_as_read(problem: Problem, source: Source) -> bool:
    """Whether only the keys of a problem file differ from what the table gave."""
    pairs = zip(problem.clients, source.clients, strict=False)
    return (
        source.frame in (None, (problem.prior, problem.loss))
        and len(problem.clients) == len(source.clients)
        and all(_is_site(now, then) for now, then in pairs)
    )


def _is_site(now: Client, then: Client) -> bool:
    """A score is recomputed too, so it must be the table's, or none."""
    is_linear = isinstance(then, TableClient) and then.is_linear
    own = Score("fixed-design") if is_linear else getattr(then.privacy, "score", None)
    kept = attrgetter("fisher", "scale", "name", "score_shape")
    return kept(now) == kept(then) and (
        not now.privacy.is_approximate or vars(now.privacy)["score"] in (None, own)
    )


def _site_table(client: Client, source: Source) -> dict[str, Any]:
    table = {"name": client.name, "n": client.n, "count": client.count}
    table |= schema.limits_table(client)
    if client.privacy.is_approximate:
        table.pop("score", None)  # it comes from the rows
    return {**table, **source.own.get(client.name or "", {})}
