"""A certificate as a JSON file."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from vantrees.base import checks, limits, storage
from vantrees.base.errors import InputError, inside
from vantrees.certificates import references, sealing
from vantrees.display.json import json_of
from vantrees.privacy import CONSTANTS, Constants
from vantrees.proofs.claims import Claim, checked_claim, well_formed
from vantrees.proofs.clipping import Clipping
from vantrees.study import schema
from vantrees.study.problem import Problem
from vantrees.study.rules import Study, is_trusting
from vantrees.study.schema.reading import REMARKS, check_format

FORMAT = 2
REQUIRED = ("format", "lower_bound", "constants", "problem", "witness")
KEYS = (*REQUIRED, "remarks_digest", "table", "choices")
EDITED = (
    "that the certificate's caveats are complete. They, its trust or its assumptions were edited "
    "after it was saved. Verify it against its study."
)


def save(certificate: Claim, path: storage.FilePath, embed_rows: bool) -> None:
    problem, witness = certificate.problem, certificate.witness
    refers = references.holds_rows(problem) and not embed_rows
    with_rows = Clipping.name in certificate._choices
    parts = (x for c in problem.clients for x in (c.fisher, with_rows and c.rows_of_score) if x)
    sizes = chain(
        (x.values.size for x in parts),
        (s.rows.size for x in problem._populations for s in x.strata),
    )
    numbers = witness.size + (0 if refers else sum(sizes))
    if numbers > limits.JSON_VALUES or not storage.is_readable_json(
        text := _json(certificate, path, refers, with_rows)
    ):
        raise InputError(
            f"cannot write {path}: a certificate has at most {limits.JSON_VALUES:,} values "
            "and 1 GiB. In Python, verify(bound.certificate) needs no file."
        )
    with storage.replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def _json(certificate: Claim, path: storage.FilePath, refers: bool, with_rows: bool) -> str:
    problem, choices = certificate.problem, certificate._choices
    content: dict[str, Any] = {
        "format": FORMAT,
        "lower_bound": json_of(certificate.lower_bound),
        "constants": certificate.constants,
    }
    if refers:
        content |= references.written(problem, path) | sealing.sealed(certificate)
    else:
        content["problem"] = schema.problem_table(problem, with_rows)
        content["witness"] = certificate.witness.tolist()
        content |= {"choices": choices} if choices else {}
    content["remarks_digest"] = _digest(content["problem"], problem)
    return json.dumps(content, allow_nan=False) + "\n"


class Stored(NamedTuple):
    """A certificate's file, before any table is read."""

    path: Path
    claim: float
    constants: Constants
    entries: Mapping[str, Any]

    @classmethod
    def read(cls, path: storage.FilePath) -> "Stored":
        with inside(path):
            is_toml = Path(path).suffix.lower() == ".toml"
            content = None if is_toml else storage.read_document(Path(path), "JSON")
            if not isinstance(content, dict) or "format" not in content or "clients" in content:
                raise InputError("not a certificate. Make one with `vantrees bound --certificate`.")
            check_format(content["format"], FORMAT)
            entries = checks.table(content, KEYS, required=REQUIRED)
            if not isinstance(entries.get("remarks_digest", ""), str):
                raise InputError("remarks_digest must be text. Save the certificate again.")
            if (claim := entries["lower_bound"]) == math.inf:  # as 1e400 is read
                raise InputError('lower_bound is too large. Write "inf" for an infinite one.')
            constants = checks.choice("constants", entries["constants"], CONSTANTS)
            return cls(
                Path(path), checked_claim(math.inf if claim == "inf" else claim), constants, entries
            )

    @property
    def has_table(self) -> bool:
        return "table" in self.entries

    def opened(self, study: Study | None = None) -> Claim:
        """A table's problem is recomputed: from the table of `study`, if that is given."""
        entries, choices = self.entries, self.entries.get("choices", {})
        with inside(self.path):
            if self.has_table:
                problem: Problem = references.read(entries, self.path, study)
                witness = sealing.witness(entries["witness"], problem)
                choices = sealing.choices(choices, problem)
            else:
                problem, witness = _stated(entries["problem"]), entries["witness"]
            if self._is_edited(problem):
                problem = replace(problem, caveats=[EDITED, *problem.caveats])
            return well_formed(problem, witness, self.claim, self.constants, choices)

    def _is_edited(self, problem: Problem) -> bool:
        """Format 1 has no digest, but always had both lists, and never a trust."""
        tables = self.entries["problem"]
        if self.entries["format"] == 1 and "remarks_digest" not in self.entries:
            return is_trusting(problem) or not all(key in tables for key in REMARKS)
        return self.entries.get("remarks_digest") != _digest(tables, problem)


def _stated(tables: object) -> Problem:
    with inside("problem"):
        document = schema.Document(tables)
        if "model" in document.tables:
            raise InputError("a certificate states each client's information, not a model.")
        return document.explicit_problem()


def _digest(tables: Mapping[str, Any], problem: Problem) -> str:
    """No check can recompute the sentences or the trust, so this shows whether they changed."""
    stated = [tables.get(key) for key in REMARKS] + [problem.trust] * is_trusting(problem)
    return hashlib.sha256(json.dumps(stated).encode()).hexdigest()
