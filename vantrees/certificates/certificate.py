"""A proof that can be saved and loaded, and its verification. Neither needs a solver."""

from dataclasses import dataclass, replace
from os import PathLike

from vantrees.base import checks, storage
from vantrees.base.errors import InputError
from vantrees.certificates import rows, stored
from vantrees.certificates.references import OtherTableError
from vantrees.models.loading import Source, load
from vantrees.proofs.claims import Claim, Origin, Verification, judge, mismatch
from vantrees.study.rules import Rules, Study


@dataclass(frozen=True, eq=False)
class Certificate(Claim):
    """The claim that `witness` proves `lower_bound` for `problem`. Only `verify` judges it.

    Take one from `Bound.certificate` or `Certificate.load`. `witness` is the matrix Y of
    the theorem, or its diagonal. `lower_bound` is on the mean squared error, and may be
    infinite. `constants` is "published" or "sharp".
    """

    def save(self, path: storage.FilePath, *, embed_rows: bool = False) -> None:
        """Write JSON to `path`. An existing file is replaced whole or not at all.

        The file refers to a site table by its path and a fingerprint. With `embed_rows`, which is
        for public data, it needs no table, and rows can be read from it.

        Raises `InputError` if the path cannot be written, or the file would be too large to load.
        """
        stored.save(self, path, checks.flag("embed_rows", embed_rows))

    @classmethod
    def load(cls, path: storage.FilePath) -> "Certificate":
        """Read the certificate at `path`, and the table that it refers to. No claim is checked.

        Raises `InputError` if a file cannot be read, the certificate is malformed, or the table
        has changed.
        """
        return cls(*vars(stored.Stored.read(path).opened()).values())


def verify(
    certificate: Certificate | storage.FilePath,
    study: Study | Source | None = None,
    *,
    exact: bool = False,
) -> Verification:
    """Recheck a proof in ball arithmetic, with no solver.

    `certificate` is a `Certificate`, or the path of a saved one. The budgets, the prior's
    information and that of a table's sites are recomputed. With a `study`, or whatever `load`
    takes, the proof must be about that study, whose own numbers and caveats then count.
    With `exact`, the check is slower and runs in Arb alone, so that it assumes nothing of the BLAS.

    Returns a result that is true only if the claim holds. It has `verified`, `claimed`,
    `lower_bound` (the claim if it holds, and otherwise what the witness does prove), `strength`,
    `constants`, `assumptions`, `checked`, `problem`, `mismatch` and `exact`.

    Raises `InputError` if a file is unreadable or malformed. A false claim is no error.
    """
    if not isinstance(certificate, Certificate | str | PathLike):
        raise InputError(
            f"verify takes a path or a bound's .certificate; found {checks.shown(certificate)}."
        )
    exact = checks.flag("exact", exact)
    if isinstance(certificate, Certificate):
        return _judged(certificate, _loaded(study), "certificate", exact)
    file, study = stored.Stored.read(certificate), _loaded(study)
    try:
        origin: Origin = "table" if file.has_table else "certificate"
        return _judged(file.opened(study), study, origin, exact)
    except OtherTableError as error:
        return mismatch(file.claim, file.constants, "study" if study else "table", error.reason)


def _judged(claim: Claim, study: Study | None, origin: Origin, exact: bool) -> Verification:
    verdict = judge(claim, study, origin, exact)
    more = rows.assumptions(verdict.problem, Rules(verdict.constants)) if verdict.problem else []
    return replace(verdict, assumptions=(*verdict.assumptions, *more))


def _loaded(study: Study | Source | None) -> Study | None:
    return study if isinstance(study, Study | None) else load(study)
