"""The page on what is protected, from whom, and how well."""

import math
from dataclasses import replace

from vantrees.base.rounding import rounded_up
from vantrees.bounds import guarantee_line, phrases
from vantrees.certificates.references import holds_rows
from vantrees.display.page import Block
from vantrees.display.report import Table
from vantrees.dossier import guesses
from vantrees.dossier.dossiers import Dossier
from vantrees.planning.dials import listing
from vantrees.planning.enough_report import exact
from vantrees.planning.site_values import SMALL_STUDY
from vantrees.privacy import ZCDP, ApproxDP, GaussianDP, Guarantee, Kappa, Public, PureDP, Renyi
from vantrees.study.clients import site_names

RHO = "\N{GREEK SMALL LETTER RHO}"
FROM_WHOM = {
    "none": "Records stay at their site, which sends only summaries with random noise added. The "
    "promise covers all that the site ever sends for this study. So it holds against the "
    "coordinator, the other sites and any reader of the results, even if they work together.",
    "secure-aggregation": "Records stay at their site. The coordinator sees only sums over all "
    "sites, to which each site adds a part of the noise. The promise holds against the coordinator "
    "and any reader of the results, but only if every site adds its part and keeps it secret. "
    "vantrees prices secure aggregation, and does not run it.",
    "curator": "The sites hand their records to one trusted curator, who publishes only results "
    "with random noise added. The promise holds against any reader of those results. It hides "
    "nothing from the curator.",
}
SECRETS = {
    ("record", "replace"): "which of two possible records belongs to a given person",
    ("record", "add-remove"): "whether a given person is in the study",
    ("client", "replace"): "which of two possible data sets belongs to a given site",
    ("client", "add-remove"): "whether a given site's data are in the study",
}
UNITS = {"record": "one person's record", "client": "all of one site's records at once"}
LIMITS = [
    "It does not hide what the study finds about people in general, nor the number of records at "
    "each site, and it does not guard a site's own computers.",
    "It counts each person once. Someone who is counted twice, at one site or at two, or who is "
    "also in other studies, has a weaker promise.",
    "It holds only if the software that is run keeps to the budget.",
]
FROM_A_TABLE = (
    "This page holds no row. Its figures were computed from a table with no noise, so they are not "
    "themselves covered by the promise."
)


def stated(dossier: Dossier) -> dict[Guarantee, list[str]]:
    """The sites that have each guarantee, whatever is known of their scores."""
    clients, found = dossier._study.clients, dict[Guarantee, list[str]]()
    for name, client in zip(site_names(clients), clients, strict=True):
        own = client.privacy
        own = replace(own, score=None) if isinstance(own, ApproxDP) else own
        found.setdefault(own, []).append(name)
    return found


def promised(dossier: Dossier) -> list[Guarantee]:
    """Those that say something of a person, the weakest first."""
    private = (own for own in stated(dossier) if not isinstance(own, Public | Kappa))
    return sorted(private, key=lambda g: (guesses.best_guess(g), guesses.odds_factor(g)))[::-1]


def words(guarantee: Guarantee) -> str:
    match guarantee:
        case ZCDP(rho):
            return f"zero-concentrated differential privacy with {RHO} = {exact(rho)}"
        case PureDP(epsilon) | ApproxDP(epsilon, 0):
            return f"differential privacy with ε = {exact(epsilon)}"
        case ApproxDP(epsilon, delta):
            return f"differential privacy with ε = {exact(epsilon)} and δ = {exact(delta)}"
        case GaussianDP(mu):
            return f"Gaussian differential privacy with μ = {exact(mu)}"
        case Renyi(orders, epsilons):
            curve = [
                f"{exact(e)} at order {exact(a)}" for a, e in zip(orders, epsilons, strict=True)
            ]
            return f"Rényi differential privacy with ε = {listing(curve)}"
        case Kappa(kappa):
            return f"a contraction constant κ = {exact(kappa)}"
    return "no privacy"


def summary(dossier: Dossier) -> str:
    if not (private := promised(dossier)):
        return "The study states no guarantee of privacy for any person."
    weakest, others = private[0], bare(dossier)
    where = "At the site with the weakest guarantee, someone" if private[1:] else "Someone"
    text = (
        f"{where} who sees all that is released, and guesses from even odds {_secret(weakest)}, is "
        f"right at most {guesses.best_guess(weakest):.1%} of the time. A coin gets 50%."
    )
    if way := phrases.TRUSTED.get(dossier._study.trust):
        text += f" This relies on {way}."
    return text + f" Nothing is promised at {others}." * bool(others)


def scope(dossier: Dossier) -> list[Block]:
    table = FROM_A_TABLE * holds_rows(dossier._study)
    if not (private := promised(dossier)):
        return [summary(dossier), table]
    units = " or, at some sites, ".join(dict.fromkeys(UNITS[own.unit] for own in private))
    text = f"The promise is that what is released would be nearly the same, whatever is in {units}."
    if dossier.bound.scope == "assumed":
        text += " That covers the outcome and every covariate."
    else:
        text += (
            " Some protocols protect only the outcomes, and treat the covariates as public: ask "
            "which kind will be run."
        )
    if others := bare(dossier):
        text += f" Nothing is promised at {others}."
    return [text, FROM_WHOM[dossier._study.trust], "The promise has limits.", LIMITS, table]


def meaning(dossier: Dossier) -> list[Block]:
    if not (private := promised(dossier)):
        return []
    sites, shown = stated(dossier), private[:SMALL_STUDY]
    secrets = dict.fromkeys(map(_secret, private))
    rows = [
        (
            "all" if len(sites) == 1 else listing(sites[own]),
            words(own) + f", on {_secret(own)}" * (len(secrets) > 1),
            f"{guesses.best_guess(own):.1%}",
            _odds(own),
        )
        for own in shown
    ]
    header = "Sites", "Guarantee", "Right at most", "Odds grow at most"
    return [
        "Picture an observer who sees all that is released, knows all the other data, and must "
        f"guess {', or '.join(secrets)}. The table says how often the best possible guess is right "
        "if both answers were equally likely, and how far the observer's odds on the true answer "
        "can grow, whatever they were before. Both hold for any protocol that keeps the budget, "
        "and are rounded up.",
        Table(header, rows, "llrr"),
        f"These are the {len(shown)} weakest of {len(private):,}." * (len(shown) < len(private)),
        _example(private[0], "By the first row," if private[1:] else "So"),
        *(f"In technical terms: {line}" for line in guarantee_line.lines(dossier._study)),
    ]


def _example(guarantee: Guarantee, lead: str) -> str:
    """Odds of 1 to 9, times the factor."""
    if (factor := guesses.odds_factor(guarantee)) == math.inf:
        return ""
    after = min(math.floor(100 * factor / (9 + factor)) + 1, 100)
    return f"{lead} a true suspicion of 10% rises to {after}% at most{_when(guarantee)}."


def _odds(guarantee: Guarantee) -> str:
    if (factor := guesses.odds_factor(guarantee)) == math.inf:
        return "no limit"
    return f"{rounded_up(factor, 3)}-fold{_when(guarantee)}"


def _when(guarantee: Guarantee) -> str:
    runs = guesses.RARELY
    return ", always" if guesses.is_sure(guarantee) else f", in at least {runs - 1} runs of {runs}"


def _secret(guarantee: Guarantee) -> str:
    return SECRETS[guarantee.unit, guarantee.adjacency]


def bare(dossier: Dossier) -> str:
    """The sites whose guarantee says nothing of a person."""
    found = (sites for own, sites in stated(dossier).items() if isinstance(own, Public | Kappa))
    names = [name for sites in found for name in sites]
    return listing(names) if names else ""
