"""The splits of a score as a plain table, with a row for each."""

from typing import Any

from vantrees.base import checks
from vantrees.base.errors import InputError
from vantrees.numerics.matrices import Diagonal
from vantrees.study.clients import Client
from vantrees.study.score_splits import Split, SplitClient, splits_of

KEY = "score_splits"


def table(client: Client) -> dict[str, Any]:
    splits = splits_of(client)
    return {KEY: list(map(list, splits))} if splits else {}


def read(given: object, client: Client) -> Client:
    """The client with these splits, if any are given."""
    if given is None:
        return client
    rows = checks.array(KEY, given)
    if rows.shape[1:] != (len(Split._fields),) or rows.min() < 0:
        raise InputError(
            f"{KEY} must be rows of four numbers, none negative: E h^2, E hf, E f^2 and E|f|."
        )
    is_number = isinstance(client.fisher, Diagonal) and client.fisher.values.size == 1
    if not is_number or client.rows_of_score:
        raise InputError(f"{KEY} is for one parameter. Give fisher as a single number.")
    return SplitClient.of(client, client.fisher.values.item(), map(Split._make, rows.tolist()))
