"""A certificate as a JSON file."""

import base64
import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vantrees import checks, schema, storage
from vantrees.certificate import Certificate, checked_claim, well_formed
from vantrees.checks import Array
from vantrees.errors import InputError, inside
from vantrees.files import references
from vantrees.privacy import CONSTANTS, Constants
from vantrees.problem import Problem
from vantrees.rules import Study
from vantrees.schema.reading import REMARKS, check_format

FORMAT = 2
REQUIRED = ("format", "lower_bound", "constants", "problem", "witness")
KEYS = (*REQUIRED, "remarks_digest", "table")
EDITED = (
    "that the certificate's caveats are complete. They or its assumptions were edited after it "
    "was saved. Verify it against its study."
)


def save(certificate: Certificate, path: storage.FilePath, embed_rows: bool) -> None:
    problem, witness = certificate.problem, certificate.witness
    refers = references.holds_rows(problem) and not embed_rows
    numbers = witness.size + sum(c.fisher.values.size for c in problem.clients if not refers)
    if numbers > storage.MOST_VALUES or not storage.is_readable_json(
        text := _json(certificate, path, refers)
    ):
        raise InputError(
            f"cannot write {path}: a certificate has at most {storage.MOST_VALUES:,} values "
            "and 1 GiB. In Python, verify(bound.certificate) needs no file."
        )
    with storage.replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def _json(certificate: Certificate, path: storage.FilePath, refers: bool) -> str:
    problem, witness = certificate.problem, certificate.witness
    content: dict[str, Any] = {
        "format": FORMAT,
        "lower_bound": schema.json_number(certificate.lower_bound),
        "constants": certificate.constants,
    }
    if refers:
        content |= references.written(problem, path) | {"witness": _sealed(witness, problem)}
    else:
        content |= {"problem": schema.problem_table(problem), "witness": witness.tolist()}
    content["remarks_digest"] = _digest(content["problem"])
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
            claim = math.inf if entries["lower_bound"] == "inf" else entries["lower_bound"]
            constants = checks.choice("constants", entries["constants"], CONSTANTS)
            return cls(Path(path), checked_claim(claim), constants, entries)

    def opened(self, study: Study | None = None) -> Certificate:
        """A table's problem is recomputed: from the table of `study`, if that is given."""
        entries = self.entries
        with inside(self.path):
            if "table" in entries:
                problem: Problem = references.read(entries, self.path, study)
                witness = _unsealed(entries["witness"], problem)
            else:
                problem, witness = _stated(entries["problem"]), entries["witness"]
            if self._is_edited():
                problem = replace(problem, caveats=[EDITED, *problem.caveats])
            return well_formed(problem, witness, self.claim, self.constants)

    def _is_edited(self) -> bool:
        """Format 1 has no digest, but was always written with both lists."""
        tables = self.entries["problem"]
        if self.entries["format"] == 1 and "remarks_digest" not in self.entries:
            return not all(key in tables for key in REMARKS)
        return self.entries.get("remarks_digest") != _digest(tables)


def _stated(tables: object) -> Problem:
    with inside("problem"):
        document = schema.Document(tables)
        if "model" in document.tables:
            raise InputError("a certificate states each client's information, not a model.")
        return document.explicit_problem()


def _digest(tables: Mapping[str, Any]) -> str:
    """No check can recompute the sentences, so this shows whether they are still those written."""
    return hashlib.sha256(json.dumps([tables.get(key) for key in REMARKS]).encode()).hexdigest()


def _cipher(problem: Problem) -> Any:
    """AES-SIV, keyed by the table's rows. The witness's row for a parameter that one person alone
    informs, such as their site's intercept or a rare level, is linear in their covariates."""
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

    source = references.source_of(problem)
    assert source
    return AESSIV(source.secret)


def _sealed(witness: Array, problem: Problem) -> dict[str, Any]:
    sealed = _cipher(problem).encrypt(witness.astype("<f8").tobytes(), None)
    return {"shape": witness.shape, "sealed": base64.b64encode(sealed).decode()}


def _unsealed(given: object, problem: Problem) -> Array:
    from cryptography.exceptions import InvalidTag

    with inside("witness"):
        entries = checks.table(given, ("shape", "sealed"), required=("shape", "sealed"))
        try:
            content = _cipher(problem).decrypt(base64.b64decode(entries["sealed"]), None)
            return np.frombuffer(content, "<f8").reshape(entries["shape"])
        except (InvalidTag, TypeError, ValueError):
            raise InputError("it is damaged. Save the certificate again.") from None
