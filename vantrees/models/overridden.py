"""A document whose clients are read with their overrides."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from vantrees.base import checks
from vantrees.base.errors import InputError, inside
from vantrees.models.overriding import SIZES, Entries, Overrides
from vantrees.study.clients import place_of
from vantrees.study.schema import Document
from vantrees.study.schema.reading import CLIENT_KEYS

NO_ROWS = "the site has no complete row, so there is nothing to scale."


class Overridden(Document):
    """A table's sites need no entry of [[clients]], so its reader calls `at_sites`."""

    def __init__(self, tables: object, overrides: Overrides) -> None:
        super().__init__(tables)
        self.overrides, self.trust = overrides, overrides.trust or self.trust

    @contextmanager
    def client_table(self, index: int, extra_keys: Collection[str]) -> Iterator[dict[str, Any]]:
        if not self.overrides:
            with super().client_table(index, extra_keys) as entries:
                yield entries
            return
        name = self._names[index]
        with super().client_table(index, extra_keys) as entries:
            yield self._applied([name], entries, extra_keys)

    def at_sites(
        self, kept: Mapping[str, int], listed: Mapping[str, Entries], extra_keys: Collection[str]
    ) -> Mapping[str, Entries]:
        """The entries of the sites with any `kept` rows, of which some are `listed` in the file."""
        found, names = self.overrides.find(kept), [name for name in kept if kept[name]]
        for name in found:
            if not kept[name] and found[name].keys() & SIZES:
                raise InputError(f"site {checks.shown(name)}: {NO_ROWS}")
        entries = dict(listed)
        for name in names:
            if name in listed or name in found:
                with inside(f"site {checks.shown(name)}"):
                    entries[name] = self._applied([name], listed.get(name, {}), extra_keys)
        if others := [name for name in names if name not in entries]:
            entries |= dict.fromkeys(others, self._applied(others, {}, extra_keys))
        return entries

    def _applied(
        self, names: Sequence[str], own: Entries, extra_keys: Collection[str]
    ) -> dict[str, Any]:
        known = *CLIENT_KEYS, *extra_keys
        return self.table(self.overrides.applied(names, own, self.default_privacy, known), known)

    @cached_property
    def _is_open(self) -> bool:
        return super()._is_open and not self.overrides.mentions_privacy

    @cached_property
    def _names(self) -> list[str]:
        """As planning has them: parts of one site share its name."""
        names = [
            str(_entry(client, "site") or _entry(client, "name") or place_of(index, None)).strip()
            for index, client in enumerate(self.tables["clients"])
        ]
        self.overrides.find(dict.fromkeys(names))
        return names


def _entry(table: object, key: str) -> object:
    """Of a table that is not yet checked."""
    entries = table.items() if isinstance(table, Mapping) else ()
    return next((value for name, value in entries if checks.folded(str(name)) == key), None)
