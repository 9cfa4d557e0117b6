"""The time to derive each rate of the catalogue: python -m benchmarks.rates"""

import statistics
import time
from functools import partial
from itertools import product

import vantrees as vt
from benchmarks.measure import seconds, verdict
from tests.symbolic.test_balance_logarithms import check_seed
from vantrees.symbolic.rates.catalogue import CATALOGUE


def refuse(formula):
    try:
        vt.balance(formula)
    except vt.InputError:
        return
    raise AssertionError(f"{formula} was not refused")


OTHERS = {
    "A balance with a logarithm": partial(vt.balance, "p^(-2 alpha) + p log(p)/n"),
    "A balance with an exponential": partial(vt.balance, "p^(-2 alpha) + exp(2 p^beta)/n"),
    "A derivative": partial(
        vt.rate, "nonparametric-regression", scale="p^(2 s/d)", assume="alpha > s"
    ),
}
VARIANTS = [
    {},
    {"mse": "eta"},
    {"privacy": "approximate"},
    {"privacy": "zcdp", "bits": "b"},
    {"unlike": True},
]


def timed(title, derive):
    took = seconds(lambda: str(derive()), repeats=3)
    verdict(f"{title}, with its report", f"{took:.2f} s", "under 3 s", took < 3)


def main():
    # A derivation runs in a fork that is thrown away, so a repeat finds no cache of the last.
    # Only the reading of a model's formulas is remembered.
    for name, variant in product(CATALOGUE, VARIANTS):
        timed(f"{name} {variant or ''}".strip(), partial(vt.rate, name, **variant))
    for title, derive in OTHERS.items():
        timed(title, derive)
    took = seconds(partial(refuse, "exp(-p) + exp(p^2)/n"), repeats=3)
    verdict("Refusing two exponentials", f"{took:.2f} s", "under 1 s", took < 1)
    print(f"Table 1: {seconds(vt.rate_table):.2f} s")
    for name, groups in [("nonparametric-regression", 6), ("functional-mean-independent", 3)]:
        print(f"{name}, {groups} groups: {seconds(partial(vt.rate, name, groups=groups)):.2f} s")
    random_formulas(200)


def random_formulas(count):
    """Those of the tests, each against brute force. The times include that check."""
    times, reached = [], 0
    for seed in range(count):
        start = time.perf_counter()
        reached += check_seed(seed)
        times.append(time.perf_counter() - start)
    print(f"{reached} of {count} random formulas are derived, and agree with brute force.")
    print(f"Median {statistics.median(times):.2f} s, longest {max(times):.1f} s, ", end="")
    print(f"{sum(each > 3 for each in times)} over 3 s")


if __name__ == "__main__":
    main()
