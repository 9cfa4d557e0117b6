"""Which labels of a column are one level, and which are different."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from vantrees.base import checks
from vantrees.tables.cells import FaultyCell, Labels, is_number, label_of, tidy

MOST_BANDS = 12
# Each family has two answers, and each answer its spellings in order of preference.
FAMILIES = (
    (("yes", "true", "y", "t", "1"), ("no", "false", "n", "f", "0")),
    (("male", "m"), ("female", "f")),
)
DITTO_MARKS = {'"', '""', "''", '-"-', "〃", "”", "“", "„", "ditto"}
STARTS_AS_NUMBER = re.compile(r"[^\w\s]{0,3} ?\d")
# With # for a number: 3+, 18-39, >=65, 2b, 4th, Gleason's 3+4 and R's (0,10].
_BAND = re.compile(
    r"(# ?\+|# ?(-|\N{EN DASH}|to) ?<?#|(>=?|≥) ?#)( ?[^\W\d]+)?|#([a-d]|th|\+#)|"
    r"\(#(, ?#)?\]|\[#(, ?#)?\)"
)
_FRACTION = re.compile(r"-?\d+[.,]\d+")
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[+-]\d+)?")
_ZEROS = re.compile(r"^0+(?=\d+$)|(^\d+\.\d+?)0+$")
_GENOTYPE = re.compile(r"(([a-z])[/|]?\2 ?)+")
# Accents, and punctuation that is not a sign or a decimal mark.
_ORNAMENTS = re.compile(r"[\u0300-\u036f _*'\"`;:]|[.,](?!\d)|\b-\b(?!\d)")


def texts_of(cells: Sequence[object]) -> list[str]:
    """Codes as they are written: 250.1 is not 250.10, although 2 is 2.0."""
    texts = list(map(tidy, cells))
    short = list(map(label_of, texts))
    if not any(map(_FRACTION.fullmatch, short)):
        return short
    known, pairs = set(texts), zip(texts, short, strict=True)
    return [text if text.endswith("00") and text[:-1] in known else s for text, s in pairs]


def are_levels(words: Sequence[str], numbers: Sequence[float], rows: int) -> bool:
    """Whether distinct cells are labels, such as 0, 1, 2+, and not measurements, such as 12 kg."""
    led = [word.casefold() for word in words if STARTS_AS_NUMBER.match(word)]
    shapes = Counter(re.sub(r"\d+([.,]\d+)*", "#", word) for word in led)
    if numbers:
        are_counts = all(number in range(MOST_BANDS) for number in numbers)
        return are_counts and len(led) == len(words) and all(map(_BAND.fullmatch, shapes))
    shape, count = shapes.most_common(1)[0] if led else ("", 0)
    if _BAND.fullmatch(shape):
        return count <= 2 * MOST_BANDS
    if count > MOST_BANDS:
        return False
    is_arm = len(led) < len(words) and 2 * len(words) <= rows  # 10 mg, 20 mg and placebo
    return 2 * count <= len(words) or is_arm


def answers(texts: Sequence[str], missing: Collection[str]) -> dict[str, str]:
    """For yes beside TRUE, or M beside male: the one key of each folded spelling."""
    keys = {text.casefold() for text in texts}.difference(missing)
    for family in FAMILIES:
        sides = [[key for key in side if key in keys] for side in family]
        others = keys.difference(*family)
        words = sum(len(side[0]) > 1 for side in sides if side)
        # Letters may mean anything, as N and F for near and far, unless words or pairs explain.
        is_clear = words == 2 or (
            (words or min(map(len, sides)) > 1) and all(len(key) > 1 for key in others)
        )
        if is_clear and len(keys & {"0", "1"}) != 1 and not any(map(is_number, others)):
            return {key: side[0] for side in sides for key in side}
    return {}


def of(
    texts: Sequence[str], missing: frozenset[str], role: str, as_written: Collection[str]
) -> Labels:
    """The level of each distinct text of a "site", "subject" or "category".

    Levels are sorted, so that the order of the rows changes nothing.
    """
    _refuse_quotes(texts)
    missing -= {text.casefold() for text in as_written}
    same = answers(texts, missing) if role == "category" else {}
    exact = _case_counts(texts, {*missing, *same}, role, as_written)
    pairs = zip(texts, map(str.casefold, texts), strict=True)
    keys = [text if fold in exact else same.get(fold, fold) for text, fold in pairs]
    spellings: dict[str, str] = {}
    for key, text in zip(keys, texts, strict=True):
        if key in (text, text.casefold()):
            spellings.setdefault(key, text)
    ordered = sorted((key for key in spellings if key not in missing), key=_numbers_first)
    places = {key: place for place, key in enumerate(ordered)}
    codes = np.array([places.get(key, -1) for key in keys], np.intp)
    notes = _doubts(dict(zip(texts, keys, strict=True)), spellings, missing, role == "subject")
    return Labels(codes, [spellings[key] for key in ordered], list(notes))


def _refuse_quotes(texts: Sequence[str]) -> None:
    known = set(texts)
    for place, text in enumerate(texts):
        if text.casefold() in DITTO_MARKS:
            raise FaultyCell(place, "like a ditto mark. Write out the value that it stands for.")
        if text.count('"') == 1 and (text[0] == '"' or (text[-1] == '"' and text[:-1] in known)):
            raise FaultyCell(place, "with a stray quote. Remove the quote.")


def _case_counts(
    texts: Sequence[str], settled: Collection[str], role: str, as_written: Collection[str]
) -> set[str]:
    """The folded labels whose spellings are different levels: Aa and AA, but not Male and male."""
    if len(set(map(str.casefold, texts))) == len(texts):
        return set()
    groups = defaultdict(list)
    for text in dict.fromkeys(texts):
        groups[text.casefold()].append(text)
    mixed = {key: group for key, group in groups.items() if group[1:] and key not in settled}
    if any(_is_deliberate(key, group, role) for key, group in mixed.items()):
        return set(mixed)
    exact = {key for key, group in mixed.items() if any(text in as_written for text in group)}
    for key, (first, second, *_) in mixed.items() if role == "category" else ():
        if key not in exact and len(key) < 3 and key.isalpha() and key.strip("ivx"):
            raise FaultyCell(
                texts.index(second),
                f"but it also has {checks.shown(first)}. If they are one level, spell them alike. "
                "If they are two, list them under real_values.",
            )
    return exact


def _is_deliberate(key: str, spellings: list[str], role: str) -> bool:
    """No slip of the shift key gives both aB3x and Ab3X, and a heterozygote needs both cases."""
    odd = [t for t in spellings if t not in (t.lower(), t.upper(), t.capitalize(), t.title())]
    is_genotype = role == "category" and _GENOTYPE.fullmatch(key) and key != "ii"
    return len(odd) > 1 or bool(is_genotype and set(spellings) - {key, key.upper()})


def _doubts(
    keys: dict[str, str], spellings: dict[str, str], missing: frozenset[str], are_people: bool
) -> Iterator[str]:
    """The readings of labels that the table's author may not have meant, one of each kind."""
    if marks := sorted(spellings[key] for key in spellings.keys() & missing - {""}):
        yield f"{' or '.join(map(repr, marks))} is read as missing."
    if "na" in spellings and "na" not in missing:
        yield f"{spellings['na']!r} is read as a name. If it means unknown, empty those cells."
    for text, key in keys.items():
        if text != (usual := spellings[key]) and key not in missing:
            reading = f"{checks.shown(text)} is read as {checks.shown(usual)}."
            yield "names that differ in letter case are one person." if are_people else reading
            break
    by_letters: dict[str, str] = {}
    for key, text in spellings.items():
        letters = _ORNAMENTS.sub("", unicodedata.normalize("NFKD", key.casefold()))
        letters = _ZEROS.sub(r"\1", letters) if letters[:1].isdigit() else letters
        if key not in missing and (other := by_letters.setdefault(letters, text)) != text:
            pair = f"{checks.shown(other)} and {checks.shown(text)}"
            yield (
                f"{'two similar names' if are_people else pair} are read as different. If they "
                "are the same, spell them alike."
            )
            break


def _numbers_first(key: str) -> tuple[float, str, str]:
    is_number = _NUMBER.fullmatch(key)
    return float(key) if is_number else np.inf, key.casefold(), key
