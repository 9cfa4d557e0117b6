"""The verb: gather the results, and write the page."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from vantrees.base import checks, storage
from vantrees.base.errors import InputError
from vantrees.bounds import phrases
from vantrees.bounds.results import Bound, check_study, lower_bound
from vantrees.display.json import json_keys
from vantrees.display.page import Page, as_page
from vantrees.display.report import Report
from vantrees.display.shown import report_of
from vantrees.dossier import figure, methods, precision, protection, question
from vantrees.dossier.dossiers import Dossier, trade_off
from vantrees.planning.goals import Goal, effect
from vantrees.planning.plans import plan
from vantrees.planning.site_values import sites
from vantrees.privacy import Constants
from vantrees.study.rules import Study
from vantrees.version import __version__

POWER = 0.8
TITLE = "Privacy and precision of a planned study"


def report(
    problem: Study,
    path: storage.FilePath,
    *,
    rmse: float | None = None,
    power: float | None = None,
    alpha: float | None = None,
    title: str | None = None,
    source: Sequence[str] = (),
    constants: Constants = "sharp",
    simulate: bool = True,
    progress: Callable[[str], None] | None = None,
) -> Dossier:
    """Write one HTML page for an ethics board or a grant, under a `title`. It holds no row.

    The goal is an `rmse`, or a `power` at the level `alpha`, as for `plan`. By default it is a
    power of 0.8 if one target has an assumed effect. With `simulate`, a real protocol shows what is
    enough. `source` has the words that give this study on the command line, such as
    ["trial.toml"]. The page uses them to say how to recheck the proof, and without them says it in
    Python.
    """
    check_study(problem)
    _check_path(path)
    title = TITLE if title is None else checks.label("title", title, 200)
    words = list(map(str, checks.listed("source", source)))
    simulate, say = checks.flag("simulate", simulate), progress or (lambda line: None)
    bound = lower_bound(problem, constants=constants, progress=progress)
    power = _power(problem, bound, rmse, power, alpha)
    dossier = Dossier(Path(path), bound, _study=problem, _source=words)
    if bound.value < math.inf:
        if rmse or power:
            goal: dict[str, Any] = {
                "rmse": rmse,
                "power": power,
                "alpha": alpha,
                "simulate": simulate,
            }
            found = plan(problem, vary="n", constants=constants, progress=progress, **goal)
            dossier = replace(dossier, plan=found)
        dossier = replace(
            dossier,
            sweep=trade_off(problem, bound, alpha, simulate, say),
            sites=sites(problem, constants=constants, progress=progress),
        )
    text = as_page(_page(dossier, title))
    with storage.replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")  # a file's name may be bytes
    return dossier


def _check_path(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"path must be text or a Path; found {checks.shown(path)}.")
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"cannot write {path}: end its name with .html. For a PDF, print the page from a "
            "browser."
        )
    storage.check_writable(path)


def _power(
    study: Study, bound: Bound, rmse: float | None, power: float | None, alpha: float | None
) -> float | None:
    """The goal's, once the goal is checked."""
    if rmse is None and power is None and bound.targets and effect(study):
        power = POWER
    if (rmse, power, alpha) == (None, None, None):
        return None
    Goal.of(study, rmse, POWER if rmse is None and power is None else power, alpha)
    return power


def _page(dossier: Dossier, title: str) -> Page:
    byline = (
        f"Written by vantrees {__version__}. It describes a plan, and reports no study's results."
    )
    return Page(
        title,
        byline,
        {"Privacy": protection.summary(dossier), **precision.summary(dossier)},
        {
            "The question": question.asked(dossier),
            "What is protected, and from whom": protection.scope(dossier),
            "What the privacy budget means": protection.meaning(dossier),
            "What is impossible": precision.impossible(dossier),
            "What is enough": precision.enough(dossier),
            "The trade-off": figure.trade_off(dossier),
            "Each site's part": question.parts(dossier),
            "What a trusted server would change": precision.trusted(dossier),
            "Assumptions": methods.assumptions(dossier),
            "A methods paragraph to paste": [methods.paragraph(dossier)],
            "How to recheck the proof": methods.recheck(dossier),
        },
    )


@report_of.register
def of_dossier(dossier: Dossier) -> Report:
    lead = [f"Wrote {dossier.path}.", *precision.summary(dossier).values()]
    return Report(lead, notes=dossier.notes)


json_keys(
    Dossier,
    omit="bound plan sweep sites",
    path=lambda dossier: str(dossier.path),
    **phrases.FLOOR,
    strength="bound.strength",
    notes="notes",
)
