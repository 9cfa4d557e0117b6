"""Any word can name a symbol, so a slip such as `mn` or `\\hat{x}` would pass for one."""

import re
from collections.abc import Collection
from difflib import get_close_matches

from vantrees.base.checks import shown
from vantrees.symbolic.formula.operations import FUNCTIONS
from vantrees.symbolic.formula.tokens import GREEK

_INFINITE = ("inf", "infty", "infinity", "oo", "nan")
# Sizes, parameters and constants, which are seldom the names of functions.
_USUAL = {*"mndke", "alpha", "beta", "gamma", "delta", "epsilon", "rho", "theta", "pi"}
_LONE = re.compile(r"[A-Za-z]\w*")
_RUN_ON_SUBSCRIPT = re.compile(r"_[0-9]+[A-Za-z]|_([A-Za-z])[A-Za-z]+_\1$")


def no_function(name: str, arguments: str, known: Collection[str]) -> str | None:
    """Why a name that occurs only before a bracket is unlikely to be a factor."""
    stem = name.partition("_")[0]
    if name in known or (stem in _USUAL and not _LONE.fullmatch(arguments)):
        return None
    functions = [function for function in FUNCTIONS if function.islower()]
    close = [f" Did you mean {f!r}?" for f in get_close_matches(name, functions, 1, 0.75)]
    return (
        f"{shown(name)} is not a function that formulas have.{''.join(close)} For a product, "
        f"write {name}*({arguments if len(arguments) < 30 else '...'}). Otherwise write it out, in "
        "functions such as exp, log and erf."
    )


def slip(
    name: str, written: str, called: bool, known: Collection[str], others: Collection[str]
) -> str | None:
    """Why the name, as `written`, is unlikely to mean one symbol. `others` are in its formula."""
    if name in known:
        return None
    stem = re.split("[_0-9]", name)[0]
    if _RUN_ON_SUBSCRIPT.search(written):
        return "put a space after the subscript, as in m_1 n_1, or braces around it."
    if len(stem) == 1 or stem in GREEK.values() or stem == "ell":
        return None
    if name in _INFINITE:
        return "a formula holds finite numbers only."
    if stem in FUNCTIONS and re.fullmatch("_([0-9]+|[A-Za-z])", name.removeprefix(stem)):
        return f"{stem} takes no subscript; write log2(n) or min(a, b), for example."
    if stem in FUNCTIONS and (digits := name.removeprefix(stem)).isdecimal() and not called:
        return f"write {stem}({digits}), with the brackets."
    if written.startswith("\\"):
        return "this LaTeX command is not supported; write it in plain symbols."
    if called:
        return None
    if factors := _split(name, {*known, *others, *FUNCTIONS} - {name}):
        return f"{name} looks like a product; write {' '.join(factors)}."
    if name.isalpha() and (name[1:] in known or name[:-1] in known):  # as in Cp, with C new
        cut = 1 if name[1:] in known else -1
        head, tail = name[:cut], name[cut:]
        return f"{name} looks like a product; write {head} {tail}, or {head}_{tail} for one symbol."
    return None


def _split(word: str, names: Collection[str]) -> list[str] | None:
    """The word as a run of the names, if it is one."""
    runs: dict[int, list[str]] = {0: []}
    for at in range(len(word)):
        for name in sorted(names) if at in runs else ():
            if word.startswith(name, at):
                runs.setdefault(at + len(name), [*runs[at], name])
    return runs.get(len(word))
