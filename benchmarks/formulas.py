"""Refusals of formulas, and likelihoods: python -m benchmarks.formulas"""

from contextlib import suppress
from functools import partial

from benchmarks import measure
from vantrees import InputError, load, lower_bound
from vantrees.symbolic import formula
from vantrees.symbolic.likelihoods.information import fisher

REFUSED = {
    "9^9^9^9": "9^9^9^9",
    "the same through exp and log": "exp(9^9 x)^(log(9)/x)",
    "a factorial of a factorial": "((9!)!)!",
    "nested 10,000 deep": "(" * 10_000 + "x" + ")" * 10_000,
    "nested 900 deep": "(" * 900 + "x" + ")" * 900,
    "Python code": '__import__("os")',
}
DENSITIES = {
    "Laplace": ("-|x - theta|/b - log(2 b)", "real"),
    "logistic": ("theta - x - 2 log(1 + exp(theta - x))", "real"),
    "Cauchy": ("-log(pi) - log(1 + (x - theta)^2)", "real"),
    "Poisson": ("x log(lambda) - lambda - log(x!)", "counts"),
    "Bernoulli": ("x log(theta) + (1 - x) log(1 - theta)", "binary"),
    "normal": ("-(x - mu)^2/(2 sigma^2) - log(sigma) - log(2 pi)/2", "real"),
}
PROBIT = "x log Phi(a + b z) + (1 - x) log Phi(-a - b z)"
TOBIT = "-(x - a - b z)^2/(2 s^2) - log(s) - log(2 pi)/2"
PAIR = "-((x-a)^2 - 2 r (x-a)(y-b) + (y-b)^2)/(2(1-r^2)) - log(2 pi) - log(1-r^2)/2"
NORMAL = {"population": {"z": {"mean": 0, "sd": 1}}}
# The log-density, its other keys, and the centre of a box of half-width 0.2.
RECORDS = {
    "probit": (PROBIT, {"support": "binary", **NORMAL}, {"a": 0, "b": 1}),
    "Tobit": (TOBIT.replace(" - b z", ""), {"censored": "x < 0"}, {"a": 0, "s": 2}),
    "Tobit regression": (TOBIT, {"censored": "x < 0", **NORMAL}, {"a": 0, "b": 1, "s": 2}),
    "censored exponential": (
        "log(r) - r x",
        {"support": "positive", "censored": "x > 2"},
        {"r": 1},
    ),
    "von Mises": ("k cos(x - m) - log(2 pi I0(k))", {"support": "[-pi, pi]"}, {"m": 0, "k": 2}),
    "bivariate normal": (PAIR, {"variable": "x, y"}, {"a": 0, "b": 0, "r": 0.3}),
    "narrow mixture": ("log(0.9 phi(x - a) + 100 phi(1000 (x - a - 3)))", {}, {"a": 0}),
}
STEP = {
    "model": {
        "name": "likelihood",
        "log_density": "-(x - theta - tanh(2000 (theta - 0.37))/4)^2/2 - log(2 pi)/2",
        "quadrature": True,
    },
    "prior": {"box": 1},
    "clients": [{"n": 10, "public": True}],
}


def refuse(text):
    with suppress(InputError):
        formula.parse(text)
        raise AssertionError("the formula was accepted")


def study(text, keys, centre, quadrature=False):
    model = {"name": "likelihood", "log_density": text, "quadrature": quadrature, **keys}
    tables = {"population": model.pop("population", {}), "parameters": list(centre)}
    clients, prior = [{"n": 1000, "public": True}], {"centre": centre, "box": 0.2}
    return load(tables | {"model": model, "prior": prior, "clients": clients})


def records():
    for name, (text, keys, centre) in RECORDS.items():
        seconds = measure.seconds(partial(fisher, text, **keys), 3)
        measure.verdict(f"The information of {name}", f"{seconds:.2f} s", "under 3 s", seconds < 3)
        seconds = measure.seconds(partial(study, text, keys, centre), 1)
        bound, mean = (lower_bound(study(text, keys, centre, each)) for each in (False, True))
        share = bound.value / mean.value
        print(f"  a {bound.strength} study: {seconds:.2f} s, {share:.0%} of quadrature's floor")


if __name__ == "__main__":
    for name, text in REFUSED.items():
        seconds = measure.seconds(partial(refuse, text), 3)
        measure.verdict(f"Refusing {name}", f"{seconds:.3f} s", "under 1 s", seconds < 1)
    for name, (text, support) in DENSITIES.items():
        print(f"{name}: {measure.seconds(partial(fisher, text, support=support), 3):.2f} s")
    print(f"Quadrature over a narrow step: {measure.seconds(partial(load, STEP), 3):.2f} s")
    records()
