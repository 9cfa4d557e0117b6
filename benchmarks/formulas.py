"""Refusals of formulas, and likelihoods: python -m benchmarks.formulas"""

from contextlib import suppress
from functools import partial

from benchmarks import measure
from vantrees import InputError, load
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


if __name__ == "__main__":
    for name, text in REFUSED.items():
        seconds = measure.seconds(partial(refuse, text), 3)
        measure.verdict(f"Refusing {name}", f"{seconds:.3f} s", "under 1 s", seconds < 1)
    for name, (text, support) in DENSITIES.items():
        print(f"{name}: {measure.seconds(partial(fisher, text, support=support), 3):.2f} s")
    print(f"Quadrature over a narrow step: {measure.seconds(partial(load, STEP), 3):.2f} s")
