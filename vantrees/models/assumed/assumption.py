"""The [assume] table: coefficients, ratios and a baseline, or a fit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from vantrees.base import checks
from vantrees.base.checks import Array
from vantrees.base.errors import InputError, inside
from vantrees.models.assumed import covariates
from vantrees.models.coefficients import Coefficients
from vantrees.study.outcomes import OUTCOMES, Bernoulli, CensoredExponential, Gaussian
from vantrees.study.schema import Document

KEYS = ("coefficients", "ratios", "baseline", "median", "fit")


@dataclass(frozen=True)
class Assumption:
    model: str
    entries: Mapping[str, Any]

    @classmethod
    def of(cls, document: Document, model: str) -> "Assumption":
        with inside("assume"):
            entries = checks.table(document.tables["assume"], KEYS)
            checks.flag("fit", entries.get("fit", False))
        return cls(model, entries)

    @property
    def is_fitted(self) -> bool:
        return bool(self.entries.get("fit"))

    @property
    def has_baseline(self) -> bool:
        return bool(self.entries.keys() & {"baseline", "median"})

    def lacks_baseline(self, known: Coefficients) -> bool:
        """Whether some intercept is 0 only because nothing states it."""
        stated = known.by_place("coefficients", self.entries.get("coefficients", {}))
        return not (self.has_baseline or stated.keys() >= set(range(len(known.intercepts))))

    def values(self, known: Coefficients, typical: Array, fitted: Array | None = None) -> Array:
        """What is stated replaces what was `fitted`, or else 0. A baseline is that of a record
        whose slopes have the columns `typical`."""
        values = np.zeros(len(known.names)) if fitted is None else fitted.copy()
        count = len(known.intercepts)
        with inside("assume"):
            stated = known.by_place("coefficients", self.entries.get("coefficients", {}))
            ratios = self._log_ratios(known)
            if both := stated.keys() & ratios.keys():
                name = known.names[min(both)]
                raise InputError(f"{name!r} has a coefficient and a ratio; keep one.")
            values[[*stated, *ratios]] = [*stated.values(), *ratios.values()]
            if (predictor := self._baseline()) is not None:
                if not count or min(stated, default=count) < count:
                    key = checks.one_of(self.entries, ("baseline", "median"))
                    other = "coefficients sets it too" if count else "the model has none"
                    raise InputError(f"{key} sets the intercept, but {other}. Remove one of them.")
                values[:count] = predictor - typical @ values[count:]
        return values

    def _log_ratios(self, known: Coefficients) -> dict[int, float]:
        ratios = known.by_place("ratios", self.entries.get("ratios", {}))
        if ratios and OUTCOMES[self.model] is Gaussian:
            raise InputError("a linear model has no ratios. Give differences, as coefficients.")
        if min(ratios, default=math.inf) < len(known.intercepts):
            raise InputError("the intercept has no ratio. Give the baseline instead.")
        named = ((at, f"the ratio for {known.names[at]!r}", x) for at, x in ratios.items())
        return {at: math.log(checks.scale(name, x)) for at, name, x in named}

    def _baseline(self) -> float | None:
        """Its linear predictor."""
        outcome = OUTCOMES[self.model]
        if not self.has_baseline:
            return None
        given = self.entries[key := checks.one_of(self.entries, ("baseline", "median"))]
        if key == "median":
            if outcome is not CensoredExponential:
                raise InputError(
                    "median is a survival time, for proportional-hazards. Give baseline."
                )
            return math.log(math.log(2) / checks.scale(key, given))
        if outcome is Bernoulli:
            chance = checks.probability(key, covariates.share(key, given))
            return math.log(chance / (1 - chance))
        if outcome is Gaussian:
            return checks.number(key, given, -math.inf)
        return math.log(checks.scale(key, given))
