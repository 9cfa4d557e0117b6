"""The options that save a proof."""

from typing import TYPE_CHECKING

from vantrees.base.errors import InputError
from vantrees.commands.declaring import Decorator, given, option, together
from vantrees.commands.kinds import PATH

if TYPE_CHECKING:
    from vantrees.study.rules import Study

embed_rows = option(
    "--embed-rows",
    None,
    "Write a site table's numbers into the saved file, which then needs no table. Rows can be "
    "read from it, so this is for public data.",
)


def certificate(what: str) -> Decorator:
    saves = option("--certificate", PATH, f"Save the proof of {what}, for `vantrees verify`.")
    return together(saves, embed_rows)


def check_embedding(path: object, flag: str) -> None:
    if path is None and given("embed_rows"):
        raise InputError(f"--embed-rows is for a saved file. Add {flag} PATH.")


def notes(path: object, study: "Study", embed_rows: bool) -> list[str]:
    from vantrees.certificates.references import holds_rows

    is_open = embed_rows and holds_rows(study)
    return [f"{path} holds the table's covariates, and is not private."] * is_open
