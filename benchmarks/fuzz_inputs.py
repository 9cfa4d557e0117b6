# ruff: noqa: RUF001
"""Seeded inputs for `benchmarks.fuzz`: formulas with a known value, and damaged documents."""

import copy
import json
import math
import operator
from collections.abc import Callable
from typing import NamedTuple

import mpmath as mp

SUM, PRODUCT, QUOTIENT, SIGNED, POWER, ATOM = range(6)  # how tightly a formula's text binds
POINT = {"x": "0.73", "n": "2.3", "rho": "0.31", "sigma_1": "1.7"}
SPELLINGS = {
    "x": ["x"],
    "n": ["n"],
    "rho": ["rho", "ρ", r"\rho", r"\varrho"],
    "sigma_1": ["σ₁", "sigma_1", r"\sigma_{1}"],
}
NUMERALS = ["0", "1", "2", "3", "7", "12", "0.5", ".25", "3.", "1e-3", "2.5E+1", "999", "1e300"]
FUNCTIONS = {
    "exp": mp.exp, "log": mp.log, r"\ln": mp.log, "log2": lambda x: mp.log(x, 2),
    "log10": mp.log10, "log1p": mp.log1p, "sqrt": mp.sqrt, "√": mp.sqrt, "abs": abs,
    "sin": mp.sin, "cos": mp.cos, "tan": mp.tan, "arctan": mp.atan, "sinh": mp.sinh,
    "cosh": mp.cosh, "tanh": mp.tanh, "erf": mp.erf, "erfc": mp.erfc, "Γ": mp.gamma,
    "lgamma": lambda x: mp.log(mp.gamma(x)), "factorial": mp.factorial,
}  # fmt: skip
# A pattern, how tightly it binds, how tightly each part must bind, and what it computes.
FORMS = [
    ("{} + {}", SUM, (SUM, PRODUCT), operator.add),
    ("{}-{}", SUM, (SUM, PRODUCT), operator.sub),
    ("{} − {}", SUM, (SUM, PRODUCT), operator.sub),
    ("{}*{}", PRODUCT, (PRODUCT, SIGNED), operator.mul),
    (r"{} \cdot {}", PRODUCT, (PRODUCT, SIGNED), operator.mul),
    ("{} ({})", PRODUCT, (SIGNED, SUM), operator.mul),
    ("{} n", PRODUCT, (SIGNED,), lambda a: a * mp.mpf(POINT["n"])),
    ("{}/{}", QUOTIENT, (PRODUCT, SIGNED), operator.truediv),
    (r"\frac{{{}}}{{{}}}", ATOM, (SUM, SUM), operator.truediv),
    ("-{}", SIGNED, (SIGNED,), operator.neg),
    ("{}^{}", POWER, (ATOM, SIGNED), operator.pow),
    ("{}**{}", POWER, (ATOM, SIGNED), operator.pow),
    ("{}²", POWER, (ATOM,), lambda a: a**2),
    ("{}⁻¹ᐟ³", POWER, (ATOM,), lambda a: a ** (mp.mpf(-1) / 3)),
    ("{}!", POWER, (ATOM,), mp.factorial),
    (r"\sqrt[3]{{{}}}", ATOM, (SUM,), mp.cbrt),
    ("|{}|", ATOM, (SUM,), abs),
    ("({} ∧ {})", ATOM, (PRODUCT, PRODUCT), min),
    ("({} ∨ {})", ATOM, (PRODUCT, PRODUCT), max),
    (r"\min\left\{{{}, {}, {}\right\}}", ATOM, (SUM, SUM, SUM), min),
    ("binomial({}, {})", ATOM, (SUM, SUM), mp.binomial),
    ("Beta({}, {})", ATOM, (SUM, SUM), mp.beta),
    ("log²({})", ATOM, (SUM,), lambda a: mp.log(a) ** 2),
]
CALLS = [(name + "({})", ATOM, (SUM,), function) for name, function in FUNCTIONS.items()]
ODD_TEXT = [
    *"\0\t\n\r\x1b\x7f\x85\xa0\u200b\u2028\u202e\ufeff\u0301ßİ٣½²₁ⅷﬁ𝑥∞😀",
    *"\"'\\#,;.=-+_^|!()[]{}<>&%$e09 ",
    *["nan", "inf", "1e999", "1e-999", "9" * 30, "<b>", "gamma(", r"\sqrt[", r"\frac", "log"],
]


class Formula(NamedTuple):
    """`value()` computes it at POINT in mpmath, and raises where a step is not a tame real."""

    text: str
    binding: int
    value: Callable[[], mp.mpf]


def formula(rng, depth):
    """A random tree, written with only the brackets that docs/reference/formulas.md asks for."""
    if depth == 0 or rng.random() < 0.15:
        if rng.random() < 0.4:
            numeral = rng.choice(NUMERALS)
            return Formula(numeral, ATOM, lambda: mp.mpf(numeral))
        name = rng.choice(list(POINT))
        return Formula(rng.choice(SPELLINGS[name]), ATOM, lambda: mp.mpf(POINT[name]))
    pattern, binding, needs, function = rng.choice(CALLS if rng.random() < 0.2 else FORMS)
    parts = [formula(rng, depth - 1) for _ in needs]
    pairs = zip(parts, needs, strict=True)
    texts = [part.text if part.binding >= need else f"({part.text})" for part, need in pairs]
    return Formula(pattern.format(*texts), binding, lambda: function(*map(tame, parts)))


def tame(part):
    if not isinstance(value := part.value(), mp.mpf) or (value and not 1e-9 < abs(value) < 1e4):
        raise ArithmeticError
    return value


def damaged_text(rng, text):
    start = rng.randrange(len(text) + 1)
    end = start + rng.choice([0, 0, 1, 1, 3])
    return text[:start] + rng.choice([*ODD_TEXT, "", text[start:end] * 50]) + text[end:]


def damaged_bytes(rng, content):
    place = rng.randrange(len(content) + 1)
    if (draw := rng.random()) < 0.15:
        return content[:place]
    if draw < 0.3:
        return content[:place] + rng.randbytes(1) + content[place + 1 :]
    text = damaged_text(rng, content.decode(errors="surrogateescape"))
    return text.encode(errors="surrogateescape")


class Raw(str):
    """Text that goes into a document as it is."""


# No key takes any of these, so a document that holds one must be refused.
POISONS = [
    math.nan, math.inf, -math.inf, 10**400, -(10**400),
    *map(Raw, ["1e-400", "1e400", "9" * 5000, "0x" + "f" * 5000, "1979-05-27", "07:32:00"]),
    *(Raw("[" * depth + "1" + "]" * depth) for depth in (4, 70, 300, 900, 5000)),
    Raw("{" + "a." * 2000 + "a = 1}"), Raw("[0x" + "f" * 5000 + "]"),
]  # fmt: skip
NUMBERS = [
    0, -0.0, 1, 2, 3, 7, 50, -1, 0.5, 1 - 1e-16, 1e-3, 1e-9, 1e-17, 1e-49, 1e-50, 1e-99, 1e-100,
    1e-160, 1e-300, 5e-324, 710, 1e9, 2**53 + 1, 10**18, 2**64, 1e49, 1e50, 1e99, 1e100, 1.7e308,
]  # fmt: skip
OTHERS = [
    True, False, None, "", " ", "inf", "1", "a" * 3000, "\ud800", "m.csv", "m.npy", "sites.csv",
    "absent.npy", "a\nb.csv", "a\0.npy", ".", [], {}, [[]], [{}], [None], [[1], 2], [[1, 2], [3]],
]  # fmt: skip
GUARANTEES = [
    {"rho": 0.1}, {"epsilon": 1}, {"mu": 0.5}, {"kappa": 0.2}, {"public": True},
    {"renyi": {"orders": [2, 8], "epsilons": [0.1, 0.5]}}, {"epsilon": 1, "delta": 1e-6},
    *({"epsilon": 1, "delta": 1e-6, "score": score}
      for score in ("gaussian", "fixed-design", {"radius": 2}, {"fourth_moment": 9})),
]  # fmt: skip
SQUARE = [[2, 1, 0], [1, 2, 1], [0, 1, 2]]
ALTERNATIVES = {
    "prior": [
        {"box": 2}, {"ball": 3, "centre": 1}, {"gaussian": SQUARE}, {"gaussian": 4},
        {"information": 0}, {"information": SQUARE}, {"sobolev": {"smoothness": 2, "radius": 1}},
        {"unseen": {"smoothness": 1, "radius": 1, "points": 5}},
    ],
    "loss": [
        {}, {"target": [0]}, {"contrast": [1, -1, 2]}, {"contrast": 1}, {"matrix": SQUARE},
        {"matrix": [[1, 1, 0], [1, 1, 0], [0, 0, 0]]}, {"factor": [*SQUARE, [1, 1, 1]]},
    ],
    "privacy": [
        *GUARANTEES, *(keys | {"adjacency": "add-remove", "unit": "client"} for keys in GUARANTEES)
    ],
}  # fmt: skip
EXTRA_KEYS = {
    "scale": 2, "count": 3, "sigma": 2, "dim": 2, "name": "a", "covariance": 1, "centre": 1,
    "points": 4, "local": True, "quadrature": True, "density_bound": 2, "design": "common",
    "curves": "rough", "intercept": "site", "missing": "complete", "categorical": ["sex"],
    "subject": "age", "correlation": 0.3, "caveats": ["a"], "parameters": 3, "format": 1,
    "unit": "client", "score": "gaussian", "observes": [0], "factor": SQUARE,
}  # fmt: skip


def places(tree):
    """Each pair of a container and a key in it."""
    if isinstance(tree, dict | list):
        for key in tree if isinstance(tree, dict) else range(len(tree)):
            yield tree, key
            yield from places(tree[key])


def is_poisoned(tree):
    return any(holder[key] is poison for holder, key in places(tree) for poison in POISONS)


def varied(rng, tables):
    """A copy with other priors, losses and guarantees, which is usually still valid."""
    tables = copy.deepcopy(tables)
    for key, options in ALTERNATIVES.items():
        if key in tables and rng.random() < 0.25:
            tables[key] = copy.deepcopy(rng.choice(options))
    return tables


def mutate(rng, tree):
    """Change one place in a list or table."""
    if not (found := list(places(tree))):
        return
    draw = rng.random()
    if draw < 0.5:  # a number for a number gets furthest
        found = [(h, key) for h, key in found if type(h[key]) in (int, float)] or found
    if rng.random() < 0.6:  # or a matrix's many entries would take nearly every turn
        found = [(h, key) for h, key in found if isinstance(h, dict)] or found
    holder, key = rng.choice(found)
    value = holder[key]
    if draw < 0.5:
        holder[key] = rng.choice(NUMBERS)
    elif draw < 0.58:
        holder[key] = scaled(value, rng.choice([1e-200, 1e-90, 1e-45, -1, 0, 1e45, 1e90]))
    elif draw < 0.68:
        holder[key] = rng.choice(POISONS)
    elif draw < 0.78:
        other, place = rng.choice(found)
        holder[key] = copy.deepcopy(
            rng.choice([*OTHERS, *[[value], {"a": value}, other[place]] * 3])
        )
    elif draw < 0.84:
        del holder[key]
    elif type(value) is str and draw < 0.92:
        holder[key] = damaged_text(rng, value)
    elif isinstance(holder, list):
        holder.append(copy.deepcopy(value))
    elif draw < 0.88:
        holder[damaged_text(rng, key)] = holder.pop(key)
    else:
        key, value = rng.choice(list(EXTRA_KEYS.items()))
        holder[key] = rng.choice([copy.deepcopy(value), rng.choice(POISONS)])


def stretch(rng, tree):
    """Push numbers and whole matrices towards their limits, which leaves most problems valid."""
    for holder, key in list(places(tree)):
        if isinstance(holder, dict) and rng.random() < 0.25:
            if key in ("n", "count", "points"):
                holder[key] = rng.choice([1, 2, 10**9, 10**9, 10**18])
            elif key not in ("dim", "categories", "target", "observes", "smoothness", "delta"):
                holder[key] = scaled(holder[key], 10.0 ** rng.choice([-47, -20, -6, 6, 20, 47]))


def scaled(value, factor):
    if isinstance(value, list):
        return [scaled(entry, factor) for entry in value]
    return value * factor if type(value) in (int, float) and abs(value) < 1e300 else value


def written(value, is_json, is_top=True):
    """JSON or TOML. No library writes the values that neither allows."""
    if isinstance(value, dict):
        sign = ": " if is_json else " = "
        pairs = [written(k, is_json) + sign + written(v, is_json, False) for k, v in value.items()]
        return "\n".join(pairs) if is_top and not is_json else "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(written(entry, is_json, False) for entry in value) + "]"
    if isinstance(value, Raw) or (isinstance(value, float) and not is_json):
        return str(value)
    return json.dumps(value, ensure_ascii=is_json)
