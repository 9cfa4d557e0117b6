"""What [model] says of the columns that real sites will read."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from vantrees.base import checks
from vantrees.base.errors import inside
from vantrees.study.forms import Form
from vantrees.study.outcomes import OUTCOMES, CensoredExponential
from vantrees.tables import codes, terms
from vantrees.tables.cells import label_of


def of(
    model: str,
    settings: Mapping[str, Any],
    own: Mapping[str, terms.Term],
    levels: Mapping[str, Sequence[str]],
    binary: Iterable[str],
) -> Form:
    is_timed = OUTCOMES[model] is CensoredExponential
    keys = ("event", "time") if is_timed else ("response", "follow_up")
    with inside("model"):
        outcome, time = (
            checks.label(key, settings[key]) if isinstance(settings.get(key), str) else None
            for key in keys
        )
        listed = codes.checked("missing_codes", settings.get("missing_codes", {}))
        values = None
        if "event_values" in settings:
            from vantrees.tables import responses  # it loads pandas

            values = responses.checked_values(settings["event_values"])
    names = [*terms.variables(own), *filter(None, (outcome, time))]
    missing = {name: list(map(label_of, codes.for_column(listed, name, False))) for name in names}
    return Form(
        model,
        checks.folded(settings.get("intercept", "common")) != "none",
        list(map(list, own.values())),
        {name: list(each) for name, each in levels.items()},
        list(binary),
        outcome,
        time,
        values,
        {name: each for name, each in missing.items() if each},
    )
