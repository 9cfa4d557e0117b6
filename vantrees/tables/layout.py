"""What a table's columns are for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from vantrees.base import checks
from vantrees.base.errors import InputError
from vantrees.base.spelling import choosing, spelt
from vantrees.tables import codes, header, terms
from vantrees.tables.cells import label_of

INTERCEPT = "intercept"


@dataclass(frozen=True)
class Layout:
    """Each field is a key of [model]."""

    covariates: Sequence[str]
    site: str | None = None
    subject: str | None = None
    categorical: Sequence[str] = ()
    intercept: str = "common"
    missing: str | None = None
    missing_codes: codes.Listed | None = None
    real_values: codes.Listed | None = None
    sheet: str | None = None
    weight: str | None = None
    reference: Mapping[str, str] | None = None

    def __post_init__(self) -> None:
        for key in "covariates", "categorical":
            given = checks.listed(key, getattr(self, key))
            vars(self)[key] = [checks.label(f"each of {key}", name) for name in given]
        for key in "site", "subject", "sheet", "weight":
            if getattr(self, key) is not None:
                vars(self)[key] = checks.label(key, getattr(self, key))
        for key in codes.KEYS:
            if getattr(self, key) is not None:
                vars(self)[key] = codes.checked(key, getattr(self, key))
        vars(self)["intercept"] = checks.choice(
            INTERCEPT, self.intercept, ("common", "site", "none")
        )
        if self.missing is not None:
            vars(self)["missing"] = checks.choice("missing", self.missing, ("drop", "complete"))
        if self.reference is not None:
            vars(self)["reference"] = _levels(self.reference)
        if self.weight and self.subject:
            raise InputError(
                f"{spelt('weight')} counts people, so it does not go with {spelt('subject')}. "
                "Keep one."
            )
        for name in self.categorical:
            if not header.matches(name, terms.spellings(self.covariates)):
                raise InputError(f"{name!r} is in categorical but not in covariates. Add it there.")
        if self.intercept == "site" and self.site is None:
            raise InputError(
                f"{choosing('intercept', 'site')} needs {spelt('site')}, the column that names the "
                "sites."
            )
        if self.intercept == "none" and not self.covariates:
            raise InputError("there is nothing to estimate. Give covariates or an intercept.")
        if self.intercept != "none" and header.matches(INTERCEPT, self.covariates):
            raise InputError(
                "a covariate is called intercept. Remove it, or set "
                f"{choosing('intercept', 'none')}."
            )

    @property
    def identifiers(self) -> list[str]:
        return [name for name in (self.site, self.subject) if name is not None]


def _levels(given: object) -> dict[str, str]:
    if not isinstance(given, Mapping):
        raise InputError('reference must be a table by category, such as { stage = "II" }.')
    return {
        checks.label("each name in reference", name): checks.label(
            "each level in reference", label_of(level)
        )
        for name, level in given.items()
    }
