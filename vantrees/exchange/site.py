"""A site's half of a run. The coordinator is not trusted: only a charged release leaves here."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from vantrees.base import checks, limits, storage
from vantrees.base.errors import InputError, inside
from vantrees.exchange import files, noising, remarks
from vantrees.exchange.ledgers import Budget, Ledger, locked
from vantrees.exchange.messages import Asked
from vantrees.exchange.results import Answer
from vantrees.exchange.rows import Reading, Records

RESEND = "Ask the coordinator to send it again."


class Stated(NamedTuple):
    """What the site says of itself. A ledger keeps it from its first use."""

    budget: Budget | None = None
    n: int | None = None
    reading: Reading = Reading()


def answer(
    exchange: Path,
    site: str,
    table: Path,
    ledger: Path | None,
    stated: Stated,
    dry_run: bool = False,
) -> Answer:
    """To the latest request for this site in the folder, or to one request's file."""
    folder, content, asked = _request(exchange, site)
    path = ledger or table.with_name(f"ledger-{files.slug(site)}.json")
    target = files.path_of(folder, "answer", asked.round, site)
    storage.protect(table)
    if target.is_symlink():  # whoever shares the folder could aim it at any file of the site's
        raise InputError(f"{target} is a link. Delete it.")
    if path.resolve() == target.resolve():
        raise InputError(f"{path} is where the answer goes. Choose another path for the ledger.")
    with locked(path):
        known = _kept(path, stated) if path.exists() else None
        if not (known or ledger):
            _refuse_second_ledger(table)
        stored = _stored(known, path, folder, asked, content["checksum"])
        if known and stored:
            if not dry_run:
                files.write(target, stored)
            return _told(asked, known, stored, path, target, "repeated", dry_run)
        if not (known or stated.budget):
            raise InputError(f"{path} is new, so give the site's budget: --rho, --epsilon or --mu.")
        reading = known.reading if known else stated.reading
        sheet = reading.opened(table, is_first=known is None)
        reading = reading if known else replace(reading, decimal=sheet.decimal, names=sheet.names)
        book = known or Ledger(stated.budget or {}, stated.n or asked.n, reading, table.name)
        costs = noising.costs(asked.law, [one.scale for one in asked.sums])
        _check_budget(book, asked, costs)
        with inside(table):
            records = Records(sheet, reading, asked.form)
        # As they were understood: the ledger must not charge by the request's spelling of a law.
        sent = {key: getattr(asked, key) for key in ("run", "site", "round", "law")}
        sent |= {"request": content["checksum"], "n": book.n, "costs": costs}
        if not dry_run:
            storage.check_writable(target)
            sent = files.sealed("answer", sent | {"sums": noising.released(asked, records)})
            book.charged(sent).write(path)  # before the answer, which a second call writes again
            files.write(target, sent)
        state = "first" if known is None else "later"
        told = _told(asked, book.charged(sent), sent, path, target, state, dry_run)
        return replace(told, notes=tuple(remarks.on(records, book.n)))


def _request(exchange: Path, site: str) -> tuple[Path, files.Content, Asked]:
    path = exchange
    if not exchange.is_file():
        if not (turns := files.turns(exchange, "request", site)):
            raise InputError(
                f"{exchange} has no request for {checks.shown(site)}. Check the folder, and the "
                "site's name in the study."
            )
        path = files.path_of(exchange, "request", turns[-1], site)
    content = files.read(path, "request", RESEND, limits.RUN_MESSAGE)
    with inside(path):
        asked = Asked.read(content)
        if asked.site.casefold() != site.casefold():
            raise InputError(
                f"it is for {checks.shown(asked.site)}, and not for this site. {RESEND}"
            )
    return path.parent, content, asked


def _kept(path: Path, stated: Stated) -> Ledger:
    ledger = Ledger.read(path)
    ours = {"budget": stated.budget, "n": stated.n, **vars(stated.reading)}
    theirs = {"budget": ledger.budget, "n": ledger.n, **vars(ledger.reading)}
    for key, value in ours.items():
        if value is not None and value != theirs[key]:
            raise InputError(
                f"{path} fixed {key.replace('_', ' ')} at its first use, as {theirs[key]}. Leave "
                "it out, or give the same."
            )
    return ledger


def _refuse_second_ledger(table: Path) -> None:
    for other in table.parent.glob("ledger-*.json"):
        if Ledger.read(other).table == table.name:
            raise InputError(
                f"{other} is already the ledger of {table.name}. Give it as --ledger, so that its "
                "people keep one budget."
            )


def _stored(
    ledger: Ledger | None, path: Path, folder: Path, asked: Asked, checksum: str
) -> files.Content | None:
    """The answer to this very request, if there is one. Earlier ones must all be in the ledger."""
    answers = ledger.answers if ledger else ()
    if same := [one for one in answers if one["request"] == checksum]:
        return same[0]
    if others := {one["site"] for one in answers if one["run"] == asked.run} - {asked.site}:
        raise InputError(
            f"{path} is the ledger of {min(others)} in this run. Give this site's own."
        )
    turns = [one["round"] for one in answers if one["run"] == asked.run]
    if asked.round <= max(turns, default=0):
        raise InputError(
            f"round {max(turns)} of this run is answered, so this other request for round "
            f"{asked.round} is stale or was edited. {RESEND}"
        )
    sent = (
        files.path_of(folder, "answer", x, asked.site)
        for x in files.turns(folder, "answer", asked.site)
    )
    shown = (files.read(one, "answer", "Delete it.", limits.RUN_MESSAGE) for one in sent)
    if len(turns) < asked.round - 1 or any(one not in answers for one in shown):
        raise InputError(
            f"this site has answered before, but {path} {'lacks it' if ledger else 'is missing'}. "
            "Give the ledger that was used as --ledger, or restore it. Nothing was spent."
        )
    return None


def _check_budget(ledger: Ledger, asked: Asked, costs: list[float]) -> None:
    """A study that could not be finished would waste its first rounds."""
    needed = ledger.share(asked.law, [*costs, *noising.costs(asked.law, asked.later)])
    if ledger.spent + needed > 1:
        shown = f"{float(needed):.1%}" if needed < 100 else "many times"
        raise InputError(
            f"this round and the later ones would take {shown} of the site's budget, and "
            f"{float(1 - ledger.spent):.1%} is left. Nothing was spent. Ask the coordinator to "
            "plan with what is left."
        )


def _told(
    asked: Asked,
    ledger: Ledger,
    sent: files.Content,
    path: Path,
    target: Path,
    state: str,
    dry_run: bool,
) -> Answer:
    later = ledger.share(asked.law, noising.costs(asked.law, asked.later))
    return Answer(
        asked.site,
        asked.round,
        None if dry_run else str(target),
        str(path),
        ledger.budget,
        ledger.n,
        float(ledger.share(asked.law, sent["costs"])),
        float(ledger.spent),
        float(later),
        is_new=state == "first",
        is_repeated=state == "repeated",
        _asked=asked,
        _subject=ledger.reading.subject,
    )
