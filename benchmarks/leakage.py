"""Protection, sampling and the audit against their targets: python -m benchmarks.leakage"""

import subprocess
import sys
from pathlib import Path

import numpy as np

import vantrees as vt
from benchmarks.measure import seconds, verdict
from vantrees.leakage.mechanisms import MECHANISMS

CLI = Path(__file__).parents[1] / "cli.py"


def command(words):
    subprocess.run([sys.executable, CLI, *words.split()], check=True, capture_output=True)


def protection():
    vt.protection(1, 1)
    slowest = max(
        seconds(lambda e=epsilon, p=privacy: vt.protection(10**9, e, privacy=p))
        for epsilon in np.geomspace(1e-6, 100, 17)
        for privacy in ("ldp", "mbp", "mbp-uniform")
    )
    verdict("protection, dimension 1e9, slowest", f"{slowest * 1e3:.0f} ms", "0.1 s", slowest < 0.1)
    whole = seconds(lambda: command("protection --dim 1e9 --epsilon 100"), 5)
    verdict("the whole command", f"{whole:.2f} s", "1 s", whole < 1)


def sampling_seconds(name, dim, epsilon):
    mechanism, vectors = vt.mechanism(name, dim=dim, epsilon=epsilon), np.full((4, dim), dim**-0.5)
    return seconds(lambda: mechanism.sample(vectors), 3) / len(vectors)


def sampling():
    for name in MECHANISMS:
        small, large = (sampling_seconds(name, dim, 1) for dim in (10**6, 10**7))
        found = f"{small * 1e3:.0f} to {large * 1e3:.0f} ms = {large / small:.1f} times"
        verdict(f"{name}, dimension 1e6 to 1e7", found, "15 times", large < 15 * small)
        worst = max(sampling_seconds(name, 10**6, e) for e in (1e-6, 100, 1e6)) / small
        verdict(f"{name}, slowest epsilon over epsilon = 1", f"{worst:.1f}", 2, worst < 2)


def audit():
    taken = seconds(lambda: command("audit --device cpu"))
    verdict("the default audit, the whole command", f"{taken:.0f} s", "60 s", taken < 60)


if __name__ == "__main__":
    protection()
    sampling()
    audit()
