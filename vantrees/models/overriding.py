"""Sizes and guarantees that are given beside a study, and replace those that it states."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from vantrees.base import checks
from vantrees.base.errors import InputError, inside
from vantrees.base.spelling import as_keys, is_flag, spelt
from vantrees.study.problem import TRUSTS
from vantrees.study.schema import guarantees
from vantrees.tables.cells import label_of

Entries = Mapping[str, Any]

SIZES = ("n", "count")
LEVEL = (*guarantees.KINDS, "delta")


class Overrides:
    """Keys for `every` client, and entries for named `sites`, which come after them. A `trust`
    among the former is the whole study's.

    It serves one reading of a study, and remembers what it did there. An epsilon by itself leaves
    a client's delta as it is, if the study `is_file`.
    """

    def __init__(self, every: Entries, sites: Sequence[Entries] = (), is_file: bool = True) -> None:
        every = dict(every)
        self.trust = (
            checks.choice("trust", every.pop("trust"), TRUSTS) if "trust" in every else None
        )
        # The study's own mistakes must not be blamed on a flag, so flags are spelt only here.
        self._words = {key: spelt(key) for key in (*every, "override")}
        self._purely = "--delta 0" if is_flag("epsilon") else "delta=0"
        self._every, self._is_file = _checked(every), is_file
        self._sites: list[tuple[str, Entries]] = []
        for site in sites:
            name = checks.label("a site's name", site["name"])
            with inside(self._place(name)), as_keys((*SIZES, *guarantees.KEYS)):
                keys = {checks.folded(str(k)): v for k, v in site.items() if k != "name"}
                if len(keys) < len(site) - 1 or "name" in keys:
                    raise InputError("a key is given twice; keep one.")
                self._sites.append((name, _checked(keys)))
        self._by_site: dict[str, Entries] = {}
        self._is_found = False
        self._used: set[str] = set()
        self._replaced: dict[str, list[str]] = {}  # the sites that had each level
        self._spared: dict[str, list[str]] = {}  # the sites of which each sentence is true

    def __bool__(self) -> bool:
        return bool(self._every or self._sites)

    @property
    def mentions_privacy(self) -> bool:
        return guarantees.is_mentioned([self._every, *(keys for _, keys in self._sites)])

    def find(self, names: Collection[str]) -> Mapping[str, Entries]:
        """The entries by the study's own `names`, which they match whatever the letter case."""
        by_key = {checks.folded(name): name for name in names}
        self._by_site, self._is_found = {}, True
        for given, keys in self._sites:
            with inside(self._place(given)):
                name = given if given in names else by_key.get(checks.folded(label_of(given)))
                if name is None:
                    raise InputError(
                        f"the study has no such site. {checks.suggestion(given, names)}"
                    )
                if name in self._by_site:
                    raise InputError("an earlier entry is for the same site; merge the two.")
                self._by_site[name] = keys
        return self._by_site

    def applied(
        self, names: Sequence[str], own: Entries, default: Entries, known: Collection[str]
    ) -> dict[str, Any]:
        """The entry `own` of the clients with these `names`, given [privacy] and the `known` keys.

        Several names share an entry only if none of them was found.
        """
        with inside(self._place(names[0])):
            site = checks.table(self._by_site.get(names[0], {}), known)
        if _level(own):
            guarantees.read(own, default)  # a mistake is one even where it is replaced
        every, entries = self._reaching(names, own, default), dict(own)
        for keys in every, site:
            before, level = _level(entries) or _level(default), _level(keys)
            if level.keys() == {"delta"}:
                if "epsilon" not in before:
                    raise InputError(f"{self._place(names[0])}: delta needs an epsilon beside it.")
                level = before | level
            elif level.keys() == {"epsilon"} and before.get("delta") and self._is_file:
                level["delta"] = before["delta"]
                if keys is site or not _level(site):
                    kept = f"Delta stays {float(before['delta']):g} at {{}}"
                    purely = "delta=0" if keys is site else self._purely
                    self._spare(f"{kept}; for pure DP, add {purely}.", names)
            if level:
                entries = {key: value for key, value in entries.items() if key not in LEVEL}
            entries |= {**keys, **level}
        is_public = "public" in (_level(entries) or _level(default))
        self._used |= every.keys() - (guarantees.QUALIFIERS if is_public else ())
        return entries

    def _reaching(self, names: Sequence[str], own: Entries, default: Entries) -> Entries:
        """Those of the keys for every client that apply to these."""
        level, before = _level(self._every), _level(own) or _level(default)
        if level and "public" not in level and "public" in _level(own):
            reason = "The data of {} stay public."
        elif level.keys() == {"delta"} and "epsilon" not in before:
            reason = "No epsilon is stated at {}, so no delta is set there."
        else:
            if before and level.keys() - {"delta"}:
                self._replaced.setdefault(_words(before), []).extend(names)
            return self._every
        if not _level(self._by_site.get(names[0], {})):
            self._spare(reason, names)
        return {key: value for key, value in self._every.items() if key not in level}

    def _spare(self, sentence: str, names: Sequence[str]) -> None:
        self._spared.setdefault(sentence, []).extend(names)

    def _place(self, name: str) -> str:
        return f"{self._words['override']} {checks.shown(name)}"

    def check_used(self) -> None:
        if self and not self._is_found:  # a reader that never asked must not drop them in silence
            word = self._words[next(iter(self._every), "override")]
            raise InputError(f"{word} does not reach this model's clients. Set it in the file.")
        for key in (key for key in self._every if key not in self._used):
            reason = (
                "no client states an epsilon. Give one too."
                if key == "delta"
                else "every client is public. Give a site its own budget with "
                f"{self._words['override']}."
            )
            raise InputError(f"{self._words[key]} changes nothing: {reason}")

    @property
    def notes(self) -> list[str]:
        """At most one, on what a reader of the study would not expect."""
        sentences = [text.format(_some(names)) for text, names in self._spared.items()]
        if len(self._replaced) > 1:
            word = self._words[next(iter(_level(self._every)))]
            levels = [f"{level} at {_some(names)}" for level, names in self._replaced.items()]
            rest = f"; and {len(levels) - 3:,} more" * (len(levels) > 3)
            sentences.insert(0, f"{word} replaced unlike levels: {'; '.join(levels[:3])}{rest}.")
        return [" ".join(sentences)] if sentences else []


def _checked(keys: Entries) -> Entries:
    for key in SIZES:
        if key in keys:
            checks.whole(key, keys[key])
    stated = {key: value for key, value in keys.items() if key in guarantees.KEYS}
    lacks_epsilon = _level(stated).keys() == {"delta"}  # the study's own may serve
    guarantees.read_default(stated | ({"epsilon": 1} if lacks_epsilon else {}))
    return keys


def _level(entries: Entries) -> dict[str, Any]:
    level = {key: entries[key] for key in LEVEL if key in entries}
    return {key: value for key, value in level.items() if key != "public" or value}


def _words(level: Entries) -> str:
    named = {"public": "no privacy", "renyi": "a Renyi curve"}
    return " with ".join(named.get(key) or f"{key} = {float(level[key]):g}" for key in level)


def _some(names: Sequence[str]) -> str:
    return checks.some(list(dict.fromkeys(names)))
