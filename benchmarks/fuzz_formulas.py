"""The formula reader of `benchmarks.fuzz`."""

import math
from contextlib import suppress

import mpmath as mp
import sympy

import vantrees as vt
from benchmarks import fuzz_inputs as inputs
from vantrees.symbolic import formula

# Why a well-formed formula may be refused.
NO_VALUE = ("too large", "infinite or undefined", "not a real number", "no real value")
LIKE_A_CALL = "For a product, write"  # a name that occurs only before a bracket


def read_formula(rng):
    """A well-formed formula has its tree's value. A damaged one only has to be read or refused."""
    tree = inputs.formula(rng, rng.randint(1, 5))
    if rng.random() < 0.3:
        text = inputs.damaged_text(rng, tree.text)
        return formula.parse(text) if rng.random() < 0.8 else formula.parse_relation(f"x < {text}")
    expected = value_of(tree)
    try:
        found = formula.parse(tree.text)
    except vt.InputError as error:
        excuses = NO_VALUE if expected is None else NO_VALUE[:1]
        if any(words in str(error) for words in (*excuses, LIKE_A_CALL)):
            raise
        raise AssertionError(f"{tree.text} was refused: {error}") from None
    if expected is not None:
        point = {s: sympy.Float(inputs.POINT[s.name], 60) for s in found.free_symbols}
        with suppress(formula.TimeLimitError):
            value = formula.limited(lambda: complex(found.xreplace(point).evalf(30)), seconds=2)
            is_close = abs(value - expected) <= 1e-9 * (1e-9 + abs(expected))
            assert is_close, f"{tree.text} has the value {expected}, not {value}"
    return found


def value_of(tree):
    """None unless every step is real and of ordinary size, and rounding plays no part."""
    with suppress(ArithmeticError, ValueError):
        rough, fine = (float(mp.workdps(digits)(inputs.tame)(tree)) for digits in (30, 60))
        return fine if math.isclose(rough, fine) else None
    return None
