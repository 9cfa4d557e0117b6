"""What a table's columns are for."""

from collections.abc import Sequence
from dataclasses import dataclass

from vantrees.base import checks
from vantrees.base.errors import InputError
from vantrees.base.spelling import choosing, spelt
from vantrees.tables import codes, header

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

    def __post_init__(self) -> None:
        for key in "covariates", "categorical":
            given = checks.listed(key, getattr(self, key))
            vars(self)[key] = [checks.label(f"each of {key}", name) for name in given]
        for key in "site", "subject", "sheet":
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
        for name in self.categorical:
            if not header.matches(name, self.covariates):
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
