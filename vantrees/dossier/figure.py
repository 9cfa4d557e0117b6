"""The sweep's figure for a lay reader: one small figure for each panel, with the goal in it."""

import textwrap

from vantrees.bounds import phrases
from vantrees.display.figures import Curve, Figure, Guide, Legend, Look, Mark, Panel
from vantrees.display.page import Block, Plate
from vantrees.display.shown import figure_of
from vantrees.dossier.dossiers import Dossier
from vantrees.planning.sweep_figure import LINES

SIZE = 4.3, 3.7
GOAL = Look("#2e7d32", "-.", width=1)


def trade_off(dossier: Dossier) -> list[Block]:
    if (sweep := dossier.sweep) is None:
        return []
    plan, error = dossier.plan, phrases.error(dossier._study)
    of_error, *of_power = figure_of(sweep).rows[0]
    marks = [mark for mark in of_error.marks if not _has(mark, LINES["published"])]
    marks += [Guide("y", plan.target_rmse, GOAL)] if plan else []
    other = "no trust" if dossier.bound._is_pooled else "with trust"
    least = sweep._floors["no_privacy"]
    names = {LINES["lower_bound"]: "floor", LINES["curator"]: other, ":": least}
    figures = {f"The {error} and its floor": _alone(of_error._replace(marks=marks), names)}
    caption = (
        f"No {phrases.anyone(dossier._study)} can lie below the solid line, which is drawn in "
        f"steps because each point proves only what lies to its left. The other two lines are the "
        f"floors with {'no' if dossier.bound._is_pooled else 'a'} trusted server, and with {least}."
    )
    if sweep.is_simulated:
        caption += (
            " Diamonds were measured in simulation, and their bars are two standard errors. In "
            "the shaded band nothing is known."
        )
    if of_power and plan and plan.target_power:
        panel = of_power[0]._replace(y=of_power[0].y._replace(label="Power (%)"))
        panel = panel._replace(marks=[*panel.marks, Guide("y", 100 * plan.target_power, GOAL)])
        figures["The power and its limit"] = _alone(panel, {"-": "limit"})
        caption += " The limit on the power is a normal approximation."
    if sweep.keys[0].startswith("budget"):
        text = "A larger budget means less noise: a more precise result, and a weaker promise."
    else:
        text = "There is no budget to trade, so the figure varies the size of the study."
    return [text, Plate(figures, caption)]


def _has(mark: Mark, line: str) -> bool:
    return isinstance(mark, Curve) and mark.look.line == line


def _alone(panel: Panel, names: dict[str, str]) -> Figure:
    """With a key for each kind of mark. `names` are those of curves, by their lines."""
    keys = {}
    for mark in panel.marks:
        if isinstance(mark, Curve):
            keys[names.get(mark.look.line, "measured")] = mark.look
        elif isinstance(mark, Guide):
            keys["planned" if mark.axis == "x" else "goal"] = mark.look
    across = panel.x._replace(label=textwrap.fill(panel.x.label, 40))
    up = panel.y._replace(label=textwrap.fill(panel.y.label, 26))
    return Figure([[panel._replace(x=across, y=up)]], SIZE, [Legend("below", [*keys.items()])])
