"""The page on what it rests on: assumptions, a paragraph to paste, and the proof."""

import math
import shlex

from vantrees.base.rounding import rounded_down
from vantrees.bounds import assumed_report, phrases
from vantrees.certificates.references import holds_rows
from vantrees.display.page import Block, Code, Quote
from vantrees.display.report import Section
from vantrees.dossier import precision, protection, question
from vantrees.dossier.dossiers import Dossier
from vantrees.planning.dials import listing
from vantrees.planning.enough_report import exact
from vantrees.privacy import ZCDP, ApproxDP, GaussianDP, PureDP, Renyi
from vantrees.version import __version__

SOFTWARE = (
    "The vantrees authors. vantrees: proved lower bounds for differentially private federated "
    f"protocols. Software, version {__version__}."
)
PAPER = "A Van Trees Lower Bound for Fully Interactive Differentially Private Federated Learning."
DEFINITIONS: dict[type, str] = {
    PureDP: "Calibrating Noise to Sensitivity in Private Data Analysis.",
    ApproxDP: "The Algorithmic Foundations of Differential Privacy.",
    ZCDP: "Concentrated Differential Privacy: Simplifications, Extensions, and Lower Bounds.",
    GaussianDP: "Gaussian Differential Privacy.",
    Renyi: "Rényi Differential Privacy.",
}
LEFT_OFF = (
    "vantrees gave the planner notes on this study. They are left off this page, since a note can "
    "quote a cell of the table."
)
TRUST = {"none": "no trusted server", **phrases.TRUSTED}
UNITS = {"record": "a record", "client": "a site's data"}
CHANGES = {"replace": "replacing", "add-remove": "adding or removing"}


def assumptions(dossier: Dossier) -> list[Block]:
    bound, plan = dossier.bound, dossier.plan
    lines = [*(plan or bound).assumptions, *(dossier.sites or bound).assumptions]
    lines += plan._search.assumptions if plan else ()
    blocks: list[Block] = [list(dict.fromkeys(lines))]
    if bound.scope == "assumed":
        blocks += assumed_report.sections(bound)[-1:]
    if dossier.notes and holds_rows(dossier._study):
        return [*blocks, LEFT_OFF]
    return [*blocks, *[Section("Notes", dossier.notes)] * bool(dossier.notes)]


def paragraph(dossier: Dossier) -> Quote:
    bound, plan, references = dossier.bound, dossier.plan, list[str]()

    def cite(work: str) -> str:
        references.extend([work] * (work not in references))
        return f"[{references.index(work) + 1}]"

    text = f"We plan to estimate {question.subject(dossier)} from {question.size(dossier)}"
    text += f", assuming {question.effect(dossier._target)}." if dossier._target else "."
    if private := protection.promised(dossier):
        sites = protection.stated(dossier)
        promises = [
            f"{protection.words(own)} {cite(DEFINITIONS[type(own)])} for "
            f"{CHANGES[own.adjacency]} {UNITS[own.unit]}"
            + f" (at {listing(sites[own])})"
            * (len(sites) > 1)
            for own in private[:3]
        ]
        promises += ["the guarantees of the other sites"] * (len(private) > 3)
        text += (
            f" All releases will satisfy {'; '.join(promises)}, with {TRUST[bound.problem.trust]}."
        )
    if bare := protection.bare(dossier):
        text += f" No guarantee of privacy is stated for {bare}."
    text += question.bits(dossier)
    text += f" We computed a lower bound on the error with vantrees {cite(SOFTWARE)}, using "
    if bound.certificate.constants == "sharp":
        text += "its own sharpening, which is not peer reviewed, of "
    text += f"the federated van Trees inequality {cite(PAPER)}."
    where = "at the assumed coefficients" if bound.scope == "assumed" else f"{bound.scope} error"
    text += f" {precision.claim(dossier)} ({where}; {bound.strength})."
    if plan:
        text += f" {precision.verdict(dossier, plan)}"
        if plan._search.last:
            text += f" {precision.reached(dossier, plan, plan._search.last)}"
    return Quote(text.replace("unproved steps below", "bound's unproved steps"), references)


def recheck(dossier: Dossier) -> list[Block]:
    bound, plan, source = dossier.bound, dossier.plan, list(dossier._source)
    constants = bound.certificate.constants
    has_size = plan and plan.last_ruled_out
    goal = {}
    if plan and plan.target_power:
        goal = {"power": exact(plan.target_power), "alpha": exact(plan.alpha)}
    elif plan:
        goal = {"rmse": exact(plan.target_rmse)}
    if source:
        study = shlex.join(source) + " --constants published" * (constants == "published")
        same = "" if source[0].startswith("--") else f" {shlex.join(source)}"
        flags = " ".join(f"--{key} {value}" for key, value in goal.items())
        floor = [f"vantrees bound {study} --certificate floor.json"]
        floor += [f"vantrees verify floor.json{same}"]
        size = [f"vantrees plan {study} {flags} --vary n --certificate size.json"]
        size += ["vantrees verify size.json"]
    else:
        rest = ', constants="published"' * (constants == "published")
        flags = ", ".join(f"{key}={value}" for key, value in goal.items())
        floor = [f"print(vantrees.verify(vantrees.lower_bound(study{rest}).certificate, study))"]
        size = [
            f'print(vantrees.verify(vantrees.plan(study, {flags}, vary="n"{rest}).certificate))'
        ]
    needs = "the study's description" + " and its table" * holds_rows(dossier._study)
    value = "is infinite" if bound.value == math.inf else f"is {rounded_down(bound.value)}"
    again: list[Block] = ["This does the same for the largest size that is ruled out.", Code(size)]
    return [
        f"Anyone with vantrees {__version__} and {needs} can make the proof again, and have it "
        "checked by a small part of the program that does not trust the search. It states the "
        f"floor on the squared error, which {value}.",
        Code(floor),
        *(again if has_size else []),
        "The check covers the arithmetic. It does not cover the theorem, the assumptions, or what "
        "was measured in simulation.",
    ]
