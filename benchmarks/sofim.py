"""DP-FedSOFIM and its rivals on Fashion-MNIST: python -m benchmarks.sofim [JOURNAL]

It prints the tables of docs/reference/sofim.md and redraws its figure. A JOURNAL lets it resume.
"""

import sys
import tempfile
from pathlib import Path

from vantrees.datasets import load_dataset
from vantrees.display import drawing
from vantrees.display.figures import Axis, Figure, Legend
from vantrees.training import compare
from vantrees.training.figure import curves
from vantrees.training.outcomes import EARLY
from vantrees.training.report import listed, points

EPSILONS, ROUNDS = (0.5, 1, 5), 70
CONDITIONS = {"rounds": ROUNDS, "dirichlet": 0.5, "candidates": 64, "seeds": 10, "device": "cpu"}
DRAWN = ("gd", "ema", "sofim", "sofim-momentum", "adam")
FIGURE = Path(__file__).parents[1] / "docs" / "figures" / "sofim.png"


def table(title, columns, cell):
    """A row for each method, and a column for each comparison."""
    print(f"\n{title}\n\n| Method | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")
    for found in next(iter(columns.values())):
        cells = [cell(comparison[found.method]) for comparison in columns.values()]
        if any(cells):
            print(f"| `{found.method}` | {' | '.join(cells)} |", flush=True)


def accuracy(done):
    def cell(found):
        over = "" if found.method == "gd" else f" ({points(found.over_gd[done == ROUNDS])})"
        return f"{100 * found.accuracy[done - 1]:.1f}{over}"

    return cell


def ablation(found):
    return found.over_ema and " / ".join(map(points, found.over_ema))


def tuned(found):
    edges = f"; EDGE {', '.join(found.edges)}, gain {100 * found.edge_gain:.1f}"
    return listed(found.settings) + edges * bool(found.edges)


def show(title, columns):
    print(f"\n## {title}")
    for done in EARLY, ROUNDS:
        table(f"Round {done}, with the lead over gd", columns, accuracy(done))
    table("Rounds to 95% of gd's final accuracy", columns, lambda o: f"{o.rounds_to_95 or 'never'}")
    table("Over ema, early and at the end", columns, ablation)
    table("Seeds with McNemar's p < 0.05", columns, lambda o: f"{o._significant}")
    table("Settings", columns, tuned)


def costs(comparison):
    """benchmarks/training.py times the methods, in turn and in CPU time."""
    print("\n| Method | Bytes held | Bytes sent a round |\n|---|---:|---:|")
    for found in comparison:
        print(f"| `{found.method}` | {found.client_bytes:,.0f} | {found.sent_bytes:,.0f} |")


def draw(comparisons):
    panels = [
        curves({m: found[m].runs for m in DRAWN}, f"ε = {found.conditions.epsilon:g}")._replace(
            y=Axis("Test accuracy (%)" * (not place), range=(40, 82))
        )
        for place, found in enumerate(comparisons)
    ]
    drawing.draw(Figure([panels], (7.5, 2.9), [Legend("below")]), FIGURE)


def main(journal):
    data = load_dataset("fashion-mnist", features="resnet18", dim=64, records=20_000)

    def compared(epsilon, **options):
        """The journal lets two values of tune_at share their candidates."""
        return compare(data, epsilon=epsilon, journal=journal, **CONDITIONS, **options)

    for at in ROUNDS, EARLY:
        columns = {f"eps = {epsilon}": compared(epsilon, tune_at=at) for epsilon in EPSILONS}
        show(f"Tuned for round {at}", columns)
        if at == ROUNDS:
            costs(columns["eps = 1"])
            draw(list(columns.values()))
    random = {
        f"tuned for round {at}": compared(5, methods=DRAWN, start="random", tune_at=at)
        for at in (ROUNDS, EARLY)
    }
    show("From a random start, eps = 5", random)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1] if sys.argv[1:] else Path(folder) / "journal")
