"""Records beside their reconstructions: a row for each mechanism, a column for each level."""

import math
from typing import TYPE_CHECKING

import numpy as np

from vantrees import plots, storage
from vantrees.checks import Array
from vantrees.leakage.audits import Audit
from vantrees.reports.protection_plot import LABELS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SHOWN = 3
MOST_LEVELS = 8


def draw(audit: Audit, path: storage.FilePath | None) -> "Figure":
    bare, *rest = audit.rows
    found = {(row.mechanism.name, row.mechanism.epsilon): row for row in rest if row.mechanism}
    names = list(dict.fromkeys(name for name, _ in found))
    levels = sorted({level for _, level in found}, reverse=True)
    places = np.linspace(0, len(levels) - 1, min(len(levels), MOST_LEVELS))
    levels = [levels[round(place)] for place in places]
    columns = max(len(levels), 2)
    with plots.figure(path, 1.5 * columns + 0.9, 0.85 * len(names) + 0.9) as figure:
        panels = figure.subplots(len(names) + 1, columns)
        for panel in panels.flat:
            panel.set(xticks=[], yticks=[], frame_on=False)
        _show(panels[0, 0], audit.records, audit, "the records")
        _show(panels[0, 1], bare.reconstructions, audit, "without noise")
        for line, name in zip(panels[1:], names, strict=True):
            line[0].set_ylabel(LABELS[name], rotation=0, ha="right", va="center")
            for panel, level in zip(line, levels, strict=False):
                title = rf"$\varepsilon$ = {level:g}"
                _show(panel, found[name, level].reconstructions, audit, title)
    return figure


def _show(panel: "Axes", records: Array, audit: Audit, title: str) -> None:
    """As square images where the number of features allows, and otherwise as curves."""
    panel.set_title(title, size="small", pad=3)
    side = math.isqrt(records.shape[1])
    if side < 4 or side**2 != records.shape[1]:
        panel.plot(records[:SHOWN].T, ".-" if side < 4 else "-", linewidth=0.8)
        drawn = np.vstack([audit.records[:SHOWN], *(r.reconstructions[:SHOWN] for r in audit.rows)])
        margin = (np.ptp(drawn) or 1) / 10
        panel.set_ylim(drawn.min() - margin, drawn.max() + margin)
        return
    low, high = float(audit.records.min()), float(audit.records.max())
    images = records[:SHOWN].reshape(-1, side, side)
    spaced = np.pad(images, ((0, 0), (0, 0), (0, 1)), constant_values=np.nan)
    panel.imshow(np.hstack(list(spaced)), cmap="gray_r", vmin=low, vmax=high)
