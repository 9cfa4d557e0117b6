"""The time to derive each rate of the catalogue: python -m benchmarks.rates"""

from functools import partial

import vantrees as vt
from benchmarks.measure import seconds, verdict
from vantrees.symbolic.rates.catalogue import CATALOGUE


def refuse(formula):
    try:
        vt.balance(formula)
    except vt.InputError:
        return
    raise AssertionError(f"{formula} was not refused")


def main():
    # A derivation runs in a fork that is thrown away, so a repeat finds no cache of the last.
    # Only the reading of a model's formulas is remembered.
    for name in CATALOGUE:
        took = seconds(lambda name=name: str(vt.rate(name)), repeats=3)
        verdict(f"{name}, with its report", f"{took:.2f} s", "under 1 s", took < 1)
    took = seconds(partial(refuse, "exp(p) + n/p"), repeats=3)
    verdict("Refusing exp(p)", f"{took:.2f} s", "under 1 s", took < 1)
    print(f"Table 1: {seconds(vt.rate_table):.2f} s")
    for name, groups in [("nonparametric-regression", 6), ("functional-mean-independent", 3)]:
        print(f"{name}, {groups} groups: {seconds(partial(vt.rate, name, groups=groups)):.2f} s")


if __name__ == "__main__":
    main()
