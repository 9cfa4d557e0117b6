"""A commented problem file, started from a site table. It holds no cell of the table."""

import json
import math
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from vantrees.tables.codes import Listed
from vantrees.tables.survey import Survey

GUESSES = "The values that `vantrees init` guessed have not been checked: {}."
# Without a response: how far an outcome might range, in units of sigma or of log-odds.
USUAL_RANGE = 10.0
BASELINES = {
    "logistic-regression": ("baseline", 0.2, "the event's probability for a typical record"),
    "poisson-regression": ("baseline", 1, "a typical record's events in one unit of time"),
    "proportional-hazards": ("median", 1, "a typical record's survival, in follow_up's unit"),
}


def problem_file(model: str, table: Path, found: Survey, has_covariates: bool) -> str:
    """Each slope's half-width lets its covariate alone move the outcome over its whole range."""
    is_linear = model == "linear-regression"
    outcome = found.outcome if is_linear else None
    size, reach, sigma = outcome or (USUAL_RANGE, USUAL_RANGE, 1.0)
    widths = {}
    for name, ends in found.ranges.items():
        low, high = ends or (0, 1)
        widths[name] = reach / (high - low or abs(high) or 1)
        size += widths[name] * max(abs(low), abs(high))
    guessed = ["covariates"] * (not has_covariates) + ["sigma"] * (is_linear and not outcome)
    guessed += ["correlation"] * (is_linear and found.layout.subject is not None)
    units = "people" if found.layout.subject else "records"
    return _file(
        f"A study of {sum(found.sites.values()):,} {units}. Run: vantrees bound FILE",
        "Its rounded figures come from the table, with no guarantee of privacy.",
        [*guessed, "box"],
        0.001,
        *_model(model, table, found),
        *([_noise(sigma, bool(outcome))] if is_linear else []),
        "",
        _line("[prior.box]", "GUESS: how large each coefficient may be, in its own units"),
        f"intercept = {_rounded(size)}",
        *(f"{_key(name)} = {_rounded(width)}" for name, width in widths.items()),
        "",
        _line("# [loss]", "by default, the summed squared error of all slopes"),
        f"# target = [{_quoted(next(iter(widths), 'intercept'))}]",
    )


def assumed_file(
    model: str, table: Path, found: Survey, has_covariates: bool, keys: Mapping[str, Any], fit: bool
) -> str:
    """`keys` of [model] name the outcome's columns, and the follow-up."""
    key, guess, meaning = BASELINES[model]
    # A fit finds a follow-up from the times, but a count does not tell how long it took.
    lacks_time = "follow_up" not in keys and model != "logistic-regression"
    lacks_time &= not (fit and "time" in keys)
    guessed = ["covariates"] * (not has_covariates) + ["follow_up"] * lacks_time + [key] * (not fit)
    target = next((name for name, slopes in found.slopes.items() if slopes), "intercept")
    ratios = [f"{{ {_key(target)} = 0.7 }}"] * (target in found.slopes)
    return _file(
        "A study whose records are drawn from the table's rows. Run: vantrees bound FILE",
        "The floor is on the standard error at the coefficients under [assume].",
        [*guessed, "target"],
        0.1,
        *_model(model, table, found),
        *(f"{name} = {_setting(value)}" for name, value in keys.items()),
        *[_line("follow_up = 1", "GUESS: how long a record is watched; or a column")] * lacks_time,
        "",
        "[assume]",
        _line("# " * (not fit) + "fit = true", "take the coefficients from the table's outcomes"),
        _line("# " * fit + f"{key} = {guess}", "GUESS: " * (not fit) + meaning),
        *(_line(f"# ratios = {x}", f"per unit; else {'as fitted' if fit else 1}") for x in ratios),
        "",
        "[loss]",
        _line(f"target = [{_quoted(target)}]", "GUESS: the effect that the study is about"),
    )


def _file(title: str, subtitle: str, guessed: list[str], rho: float, *study: str) -> str:
    lines = [
        f"# {title}",
        f"# {subtitle}",
        "",
        "# Check each line marked GUESS, and then delete this one from the report:",
        f"assumptions = [{_quoted(GUESSES.format(', '.join([*guessed, 'rho'])))}]",
        "",
        *study,
        "",
        "[privacy]",
        _line(f"rho = {rho}", "GUESS: zero-concentrated DP; or epsilon, epsilon with delta, or mu"),
        "",
        _line("# [[clients]]", "a site with a guarantee or a size of its own"),
        '# name = "..."',
        "# rho = 0.01",
        "# n = 1000",
    ]
    return "\n".join(lines) + "\n"


def _model(model: str, table: Path, found: Survey) -> Iterator[str]:
    layout = found.layout
    yield "[model]"
    yield f"name = {_quoted(model)}"
    yield _line(f"data = {_quoted(str(table.absolute()))}", "or a path relative to this file")
    if layout.sheet:
        yield f"sheet = {_quoted(layout.sheet)}"
    if layout.site:
        yield _line(f"site = {_quoted(layout.site)}", f"{len(found.sites):,} sites")
    else:
        yield _line('# site = "..."', "the column that names the sites; without it there is one")
    yield "# Keep only the columns that the analysis will use, and never the outcome."
    yield f"covariates = [{', '.join(map(_quoted, layout.covariates))}]"
    for name, reason in found.left_out.items():
        yield "# " + _quoted(textwrap.shorten(f"Left out {name}: {reason}.", 200))[1:-1]
    listed = f"categorical = [{', '.join(map(_quoted, layout.categorical))}]"
    yield _line(listed, "numeric columns that are codes; text columns always are")
    yield _line('intercept = "common"', 'or "site" for one at each site, or "none"')
    if layout.missing:
        yield _line('missing = "drop"', 'or "complete", to count incomplete rows as if observed')
    for key, values in ("missing_codes", layout.missing_codes), ("real_values", layout.real_values):
        if values:
            yield f"{key} = {_listed(values)}"
    if layout.reference:
        levels = (f"{_key(name)} = {_quoted(level)}" for name, level in layout.reference.items())
        yield f"reference = {{ {', '.join(levels)} }}"
    if layout.weight:
        yield _line(f"weight = {_quoted(layout.weight)}", "how many people a row stands for")
    if layout.subject:
        yield _line(f"subject = {_quoted(layout.subject)}", "the unit of privacy")
        if model == "linear-regression":
            yield _line("correlation = 0", "GUESS: of the noise in two rows of one person")


def _noise(sigma: float, is_fitted: bool) -> str:
    source = "from a least-squares fit" if is_fitted else "GUESS"
    return _line(f"sigma = {sigma:.3g}", f"{source}: the standard deviation of the outcome's noise")


def _rounded(value: float) -> str:
    """Up to 1, 2 or 5 times a power of ten, so that it gives away no column's range."""
    unit = 10.0 ** math.floor(math.log10(value))
    return f"{next((step for step in (1, 2, 5) if step * unit >= value), 10) * unit:g}"


def _listed(values: Listed) -> str:
    if isinstance(values, Mapping):
        return f"{{ {', '.join(f'{_key(name)} = {_listed(v)}' for name, v in values.items())} }}"
    return f"[{', '.join(map(_setting, values))}]"


def _setting(value: Any) -> str:
    if isinstance(value, list):
        return _listed(value)
    return _quoted(value) if isinstance(value, str) else repr(value)


def _line(setting: str, comment: str) -> str:
    return f"{setting:23} # {comment}"


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _quoted(name)


def _quoted(text: str) -> str:
    """JSON's strings are TOML's too, once DEL is escaped."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")
