# ruff: noqa: RUF001
"""Text to tokens. Every way of writing a thing ends as one spelling, and keeps its place."""

import re
import unicodedata
from typing import Literal, NamedTuple

from vantrees.base import limits
from vantrees.base.checks import shown
from vantrees.base.errors import InputError

GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξοπρστυφχψω"
}
GREEK |= {letter.upper(): name.capitalize() for letter, name in GREEK.items()}

_SAME_CHARACTER = str.maketrans("−–×·⋅∙∗÷⁄∕ᐟɑ∣⩽⩾≲≳", "--*****////α|≤≥≤≥")
_SAME_TOKEN = {
    "**": "^", "≤": "<=", "≥": ">=", "==": "=", "√": "sqrt", "and": ",",
    "\\cdot": "*", "\\times": "*", "\\wedge": "∧", "\\vee": "∨",
    "\\land": "∧", "\\lor": "∨", "\\dfrac": "frac", "\\tfrac": "frac",
    "\\le": "<=", "\\leq": "<=", "\\lesssim": "<=", "\\ge": ">=", "\\geq": ">=", "\\gtrsim": ">=",
    "\\varepsilon": "epsilon", "\\vartheta": "theta", "\\varphi": "phi", "\\varrho": "rho",
}  # fmt: skip
_TOKEN = re.compile(
    rf"""(?P<space>\s+|\\[,;!\ ]|\\(?=[{{}}])|\$
                 |\\(?:left|right|[bB]igg?[lr]?|q?quad|displaystyle)(?![A-Za-z]))
      | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<name>(?P<stem>log1p(?![A-Za-z])|\\?[A-Za-z]+|[{"".join(GREEK)}]|√)
                 (?P<tail>[0-9]*(?:_[A-Za-z0-9]+|_\{{[A-Za-z0-9]+\}})*))
      | (?P<sign>\*\*|<=|>=|==|[-+*/^!|,()\[\]{{}}<>=≤≥∧∨])""",
    re.VERBOSE,
)


class Token(NamedTuple):
    kind: Literal["number", "name", "sign", "end"]
    text: str
    start: int
    end: int


def mistake(text: str, place: int, what: str) -> InputError:
    """An error on one line, with a mark in front of the character at `place`."""
    before, after = text[max(0, place - 24) : place], text[place : place + 24]
    excerpt = f"{'...' * (place > 24)}{before}▸{after}{'...' * (len(text) > place + 24)}"
    return InputError(f"at character {place + 1} of {excerpt!r}: {what}")


def as_text(given: object) -> str:
    if not isinstance(given, str):
        raise InputError(f"a formula must be text in quotes; found {shown(given)}.")
    return given


def tokens(text: str) -> list[Token]:
    """The tokens of `text`, and an end. A superscript becomes `raised ( ... )`."""
    if len(text) > limits.FORMULA:
        raise InputError(
            f"a formula has at most {limits.FORMULA} characters; this has {len(text):,}."
        )
    plain, places = _flattened(text)
    found, at = [], 0
    while at < len(plain):
        if plain[at] == "\0" and text[places[at]] != "\0":
            found.append(Token("sign", "raised", places[at], places[at]))
            at += 1
            continue
        if not (match := _TOKEN.match(plain, at)):
            raise mistake(text, places[at], f"{text[places[at]]!r} has no meaning in a formula.")
        start, end, at = places[at], places[match.end() - 1] + 1, match.end()
        if match["number"]:
            found.append(Token("number", match[0], start, end))
        elif match["name"]:
            stem = _SAME_TOKEN.get(match["stem"], match["stem"])
            word = GREEK.get(stem, stem).lstrip("\\")
            tail = re.sub("[{}]", "", match["tail"])
            if tail and (match["stem"] == "√" or not word.isalnum()):  # as in √2
                tail, at, end = "", match.end("stem"), places[match.end("stem") - 1] + 1
            found.append(Token("name" if word.isalnum() else "sign", word + tail, start, end))
        elif match["sign"]:
            found.append(Token("sign", _SAME_TOKEN.get(match[0], match[0]), start, end))
    return [*found, Token("end", "", len(text), len(text))]


def _flattened(text: str) -> tuple[str, list[int]]:
    """Text on one baseline, and where each character came from. NFKC alone reads n² as n2."""
    styles = [
        "<super>" if c == "ᐟ" else unicodedata.decomposition(c).partition(" ")[0] for c in text
    ]
    pieces = []
    for place, (character, style) in enumerate(zip(text, styles, strict=True)):
        piece = unicodedata.normalize("NFKC", character).translate(_SAME_CHARACTER)
        first, last = styles[place - 1 : place] != [style], styles[place + 1 : place + 2] != [style]
        if style == "<super>":
            piece = "\0(" * first + piece + ")" * last
        elif style == "<sub>":
            piece = "_{" * first + piece + "}" * last
        elif style == "<fraction>":
            if text[place - 1 : place].isdecimal():
                raise mistake(text, place, "write a mixed number as a sum or a decimal.")
            piece = f"({piece})"
        pieces.append(piece)
    return "".join(pieces), [place for place, piece in enumerate(pieces) for _ in piece]
