"""Reports on levels of Maximum Bayesian Privacy."""

import math

from vantrees.base.rounding import rounded_down, rounded_up
from vantrees.display.report import Report, Section, Table
from vantrees.display.shown import report_of
from vantrees.leakage.levels.results import LevelEstimate, PrivacyLevels


@report_of.register
def of_levels(levels: PrivacyLevels) -> Report:
    # A lower level would claim more privacy than there is. A conversion is exact as it was typed.
    ldp, mbp = (
        rounded_up(level, 6) if levels.given == "channel" else f"{level:.16g}"
        for level in (levels.ldp, levels.mbp)
    )
    sentences = {
        "channel": f"The channel's level of local DP is {ldp}. "
        f"For this prior, its level of Maximum Bayesian Privacy is {mbp}.",
        "ldp": f"Local DP at {ldp} gives Maximum Bayesian Privacy at {mbp}, for every prior.",
        "mbp": f"Maximum Bayesian Privacy at {mbp} for one prior gives local DP at {ldp}, "
        "on that prior's support.",
    }
    return Report([sentences[levels.given]], [])


@report_of.register
def of_estimate(found: LevelEstimate) -> Report:
    low, high = _ends(found.interval)
    lead = [
        f"The level of Maximum Bayesian Privacy at this release is estimated as "
        f"{found.estimate:.4g}. It lies between {low} and {high}, by a method that fails with "
        f"probability at most {found.gamma:.15g}."
    ]
    if found.heuristic:
        lead.insert(
            0, "Heuristic, and no bound: an attack's success rate stands for the posterior."
        )
    rows = [("level", low, high), ("level, Theorem 5.5 as printed", *_ends(found.printed))]
    if found.distortions and found.printed_distortions:
        rows += [
            (f"least unbiased distortion, dimension {found.dim:,}", *_ends(found.distortions)),
            ("equations 5 and 6 as printed: no bound", *_ends(found.printed_distortions)),
        ]
    assumptions = [
        "The samples are independent. The level is the whole mechanism's only if this release is "
        "the most revealing one (Assumption D.1); otherwise the mechanism's is higher, and allows "
        "less distortion.",
        f"Theorem 5.5's zeta is {found.zeta:.4g}. It takes the least observed frequency for the "
        "least probability, which is not proved.",
    ]
    table = Table(("", "from", "to"), rows, "lrr")
    return Report(lead, [Section("Intervals", table), Section("Assumptions", assumptions)])


def _ends(interval: tuple[float, float]) -> tuple[str, str]:
    low, high = interval
    return rounded_down(low, 4), rounded_up(high, 4) if high < math.inf else "no limit"
