"""Writes trial/*.csv: a SYNTHETIC two-arm trial at three sites. No row is a real person.

Run: python examples/trial.py
"""

import random
from pathlib import Path

SITES = {"north": 500, "east": 300, "south": 200}
RELAPSES = {0: 0.22, 1: 0.12}  # a little off the plan, as real trials are

if __name__ == "__main__":
    uniform = random.Random(1).random
    for site, patients in SITES.items():
        lines = ["patient,arm,relapse"]
        for patient in range(1, patients + 1):
            arm = int(uniform() < 0.5)
            relapse = "yes" if uniform() < RELAPSES[arm] else "no"
            lines.append(f"{patient},{arm},{relapse if uniform() > 0.02 else ''}")
        (Path(__file__).with_name("trial") / f"{site}.csv").write_text("\n".join(lines) + "\n")
