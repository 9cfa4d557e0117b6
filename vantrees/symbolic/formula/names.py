"""Any word can name a symbol, so a slip such as `mn` or `\\hat{x}` would pass for one."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from itertools import accumulate

from vantrees.base.checks import shown
from vantrees.symbolic.formula.operations import FUNCTIONS
from vantrees.symbolic.formula.tokens import GREEK, Token

_INFINITE = ("inf", "infty", "infinity", "oo", "nan")
# Sizes, parameters and constants, which are seldom the names of functions.
_USUAL = {*"mndke", "alpha", "beta", "gamma", "delta", "epsilon", "rho", "theta", "pi"}
_LONE = re.compile(r"[A-Za-z]\w*")
_RUN_ON_SUBSCRIPT = re.compile(r"_[0-9]+[A-Za-z]|_([A-Za-z])[A-Za-z]+_\1$")
_OPENING, _BRACKETS = frozenset("([{"), frozenset("([{}])")


def arguments(text: str, tokens: Sequence[Token], at: int) -> tuple[str, set[str]] | None:
    """What a bracket at this place holds, as text and as tokens, if it looks like a call.

    f(x + 1) and f (x) do, and f (x + 1) looks like a product.
    """
    if tokens[at].text not in _OPENING:
        return None
    rest = tokens[at:]
    depths = accumulate((t.text in _OPENING) - (t.text in (")", "]", "}")) for t in rest)
    end = next((place for place, depth in enumerate(depths) if not depth), len(rest) - 1)
    inner = [token for token in rest[1:end] if token.text not in _BRACKETS]
    words = {token.text for token in inner}
    if [token.kind for token in inner] == ["name"]:
        return inner[0].text, words
    if re.fullmatch(r"(\\!|\\left|\\[bB]igg?l?)*", text[tokens[at - 1].end : rest[0].start]):
        return " ".join(text[rest[0].end : rest[end].start].removesuffix(r"\right").split()), words
    return None


def only_called(text: str, tokens: Sequence[Token], names: Collection[str]) -> set[str]:
    """Those of the names that the text never has as a plain symbol."""
    places = (at for at, token in enumerate(tokens) if token.text in names)
    return set(names) - {tokens[at].text for at in places if not arguments(text, tokens, at + 1)}


def no_function(name: str, inner: str, known: Collection[str]) -> str | None:
    """Why a name that occurs only before a bracket is unlikely to be a factor."""
    stem = name.partition("_")[0]
    if name in known or (stem in _USUAL and not _LONE.fullmatch(inner)):
        return None
    functions = [function for function in FUNCTIONS if function.islower()]
    close = [f" Did you mean {f!r}?" for f in get_close_matches(name, functions, 1, 0.75)]
    return (
        f"{shown(name)} is not a function that formulas have.{''.join(close)} For a product, "
        f"write {name}*({inner if len(inner) < 30 else '...'}). Otherwise write it out, in "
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
