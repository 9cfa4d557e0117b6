"""The readers' advice is worded for a problem file. This words it for the flags in its place."""

import re
from collections.abc import Mapping
from typing import Any

from vantrees.commands.study_flags import FLAGS, flag

KEY = "|".join(FLAGS)
# In this order. A message that none of them fits is still true of the flags, key for flag.
REWORDINGS = {
    r"^(model|privacy|prior|loss|client 1|site 'all rows'): ": "",
    r"^name cannot be": "--model cannot be",
    r"^\[prior\] is missing": "the prior is missing",
    r"^it has no privacy": "there is no privacy",
    r"Give rho, epsilon, .*": "Give --rho, --epsilon, --mu or --kappa; or --public.",
    r"Give it here or under \[model\]\.": "Add it.",
    r"needs an epsilon beside it, in the same table": "needs --epsilon",
    r"^give exactly one of .*; found (\w+ and .*)\.": r"\1 are alternatives; keep one.",
    r"(?<=needs )(?=site,)|(?<=Set )(?=missing:)|(?<=Give the table as )(?=data)": "--",
    r"set (missing|real)_(codes|values) = \{ (.*?) = \[(\S+)\] \}": r"add --\1-\2 \3=\4",
    r"under (missing|real)_(codes|values)": r"under --\1-\2",
    r"(?<=under )(?=categorical)|(?<=[Gg]ive )(?=covariates)|(?<=and no )(?=response)": "--",
}


def for_flags(message: str, flags: Mapping[str, Any]) -> str:
    for pattern, wording in REWORDINGS.items():
        message = re.sub(pattern, wording, message)
    if unknown := re.match(rf"unknown key '({KEY})'", message):
        model = flags["model"]
        return (
            f"{flag(unknown[1])} does not go with --model {model}. `vantrees init {model}` shows "
            "what does."
        )
    if table := re.match(r"(prior|loss)(?= does not apply)", message):
        given = next(key for key in flags if FLAGS[key].table == table[1])
        return flag(given) + message[table.end() :]
    # The keys that a message opens with, and any setting such as intercept = "site".
    opening = rf"^({KEY})( (and|needs) ({KEY}))*(?= (is|are|must|cannot|needs|has|describes)\b|,)"
    message = re.sub(
        opening, lambda m: re.sub(rf"\b({KEY})\b", lambda k: flag(k[0]), m[0]), message
    )
    return re.sub(
        rf"\b({KEY}) = (?:true|\"([\w-]+)\"|(\d+|'[^']*'))",
        lambda m: " ".join(filter(None, [flag(m[1]), m[2], m[3]])),
        message,
    )
