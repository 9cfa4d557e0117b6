"""Reports on levels of Maximum Bayesian Privacy."""

import math

from vantrees.leakage.levels import LevelEstimate, PrivacyLevels
from vantrees.reports.render import Report, Section, Table
from vantrees.rounding import rounded_down, rounded_up


def of_levels(levels: PrivacyLevels) -> Report:
    ldp, mbp = (f"{x:.6g}" if x < math.inf else "infinite" for x in (levels.ldp, levels.mbp))
    sentences = {
        "channel": f"The channel's level of local DP is {ldp}. "
        f"For this prior, its level of Maximum Bayesian Privacy is {mbp}.",
        "ldp": f"Local DP at {ldp} gives Maximum Bayesian Privacy at {mbp}, for every prior.",
        "mbp": f"Maximum Bayesian Privacy at {mbp} for one prior gives local DP at {ldp}, "
        "on that prior's support.",
    }
    return Report([sentences[levels.given]], [])


def of_estimate(found: LevelEstimate) -> Report:
    low, high = _ends(found.interval)
    lead = [
        f"The level of Maximum Bayesian Privacy at this release is estimated as "
        f"{found.estimate:.4g}. With {100 * (1 - found.gamma):g}% confidence it lies between {low} "
        f"and {high}."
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
        "the most revealing one (Assumption D.1); otherwise the mechanism's is higher.",
        f"Theorem 5.5's zeta is {found.zeta:.4g}. It takes the least observed frequency for the "
        "least probability, which is not proved.",
    ]
    table = Table(("", "from", "to"), rows, "lrr")
    return Report(lead, [Section("Intervals", table), Section("Assumptions", assumptions)])


def _ends(interval: tuple[float, float]) -> tuple[str, str]:
    low, high = interval
    return rounded_down(low, 4), rounded_up(high, 4) if high < math.inf else "no limit"
