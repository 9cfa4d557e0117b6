"""From a problem file with [assume] or [population] to its problem."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from vantrees.base import checks
from vantrees.base.errors import InputError, inside
from vantrees.base.spelling import spelt
from vantrees.models import common
from vantrees.models.assumed import doubts, forms, studies
from vantrees.models.assumed.assumption import Assumption
from vantrees.models.assumed.described import QUADRATURE, Description
from vantrees.models.model import Reader
from vantrees.study.forms import Form
from vantrees.study.outcomes import OUTCOMES, CensoredExponential
from vantrees.study.populations import Population
from vantrees.study.problem import Problem
from vantrees.study.schema import Document

SHARED_KEYS = ("covariates", "intercept", "reference", "site_sd")
TABLE_KEYS = (
    *("data", "site", "categorical", "weight", "event_values", "data_is_public"),
    *("missing", "missing_codes", "real_values", "sheet"),
)
AT_SITES = "event_values", "missing_codes"  # a real run reads the sites' own tables by these
ADVICE = dict.fromkeys(
    ("subject", "correlation", "covariance"),
    "does not go with [assume], where each record is one person, drawn from a table or from "
    "[population]. Remove it.",
) | {
    "icc": "is given as site_sd, the standard deviation between sites. That is sigma sqrt(icc / "
    "(1 - icc)), with 1.81 for sigma in a logistic model.",
    "follow_up": "goes only with poisson-regression and proportional-hazards. Remove it.",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DescribedProblem(Problem):
    _doubts: Sequence[str] = ()
    _form: Form | None = None

    def warnings(self) -> Sequence[str]:
        return self._doubts


class AssumedOnly(Reader):
    """A model whose information has no bound over a range of coefficients."""

    takes_populations = True

    def study(self, document: Document) -> Problem:
        if "assume" not in document.tables:
            raise InputError(
                f"{self.name} needs a problem file with [assume] in place of a prior: the rate and "
                f"the ratios that you expect. `vantrees init {self.name}` starts one."
            )
        return read(document, self.name)


def outcome_keys(name: str) -> tuple[str, ...]:
    return ("time", "event") if OUTCOMES[name] is CensoredExponential else ("response",)


def read(document: Document, name: str) -> Problem:
    common.refuse(document, ["parameters"], "the covariates name the parameters")
    known = *SHARED_KEYS, *TABLE_KEYS, *outcome_keys(name), *studies.client_keys(name)
    for given in map(checks.folded, map(str, document.tables["model"])):
        if given in ADVICE and given not in known:
            raise InputError(f"model: {given} {ADVICE[given]}")
    settings = common.settings(document, known)
    assumption = Assumption.of(document, name)
    if "data" in settings:
        from vantrees.models.assumed import pilot  # only a table needs pandas

        return pilot.read(document, settings, assumption)
    if assumption.is_fitted:
        raise InputError(
            "assume: fit needs a table with a response. Give it as data, under [model]."
        )
    description = described(document, settings, studies.client_keys(name))
    values = assumption.values(description.known, description.typical)
    maker = studies.Maker(document, name, settings, description.known, values)
    maker.site_sd  # noqa: B018, so that its errors name no client
    populations: dict[Hashable, Population] = {}
    clients = []
    for place, site in enumerate(description.sites):
        with document.client_table(place, site.entries):
            own = place * description.known.has_own_intercepts
            if (key := (site.key, repr(site.entries.get("sigma")), own)) not in populations:
                own_strata, fixed = description.strata(site), description.randomised(site)
                populations[key] = maker.population(own_strata, place, site.entries, fixed)
            clients.append(maker.client(site.entries, populations[key]))
    frame = maker.frame(clients, description.assumptions)
    frame["caveats"][:0] = [QUADRATURE] * (not description.is_exact)
    has_follow_up = all("follow_up" in {**settings, **site.entries} for site in description.sites)
    notes = (
        *doubts.on_defaults(assumption, description.known, has_follow_up),
        *doubts.on_units(maker, description.terms, description.spreads),
    )
    form = forms.of(name, settings, description.terms, description.levels, description.binary)
    return DescribedProblem(**frame, _doubts=notes, _form=form)


def described(
    document: Document, settings: Mapping[str, Any], own_keys: tuple[str, ...]
) -> Description:
    with inside("model"):
        if stray := [spelt(key) for key in settings if key in TABLE_KEYS and key not in AT_SITES]:
            raise InputError(
                f"{stray[0]} describes a site table. Give the table as {spelt('data')}."
            )
    return Description(document, settings, own_keys)
