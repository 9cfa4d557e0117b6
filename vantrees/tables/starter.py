"""A commented problem file, started from a site table. It holds no cell of the table."""

import json
import math
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path

from vantrees.tables.codes import Listed
from vantrees.tables.survey import Survey

GUESSES = "The values that `vantrees init` guessed have not been checked: {}."
# Without a response: how far an outcome might range, in units of sigma or of log-odds.
USUAL_RANGE = 10.0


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
    lines = [
        f"# A study of {sum(found.sites.values()):,} {units}. Run: vantrees bound FILE",
        "# Its rounded figures come from the table, with no guarantee of privacy.",
        "",
        "# Check each line marked GUESS, and then delete this one from the report:",
        f"assumptions = [{_quoted(GUESSES.format(', '.join([*guessed, 'box', 'rho'])))}]",
        "",
        *_model(model, table, found),
        *([_noise(sigma, bool(outcome))] if is_linear else []),
        "",
        _line("[prior.box]", "GUESS: how large each coefficient may be, in its own units"),
        f"intercept = {_rounded(size)}",
        *(f"{_key(name)} = {_rounded(width)}" for name, width in widths.items()),
        "",
        _line("# [loss]", "by default, the summed squared error of all slopes"),
        f"# target = [{_quoted(next(iter(widths), 'intercept'))}]",
        "",
        "[privacy]",
        _line("rho = 0.001", "GUESS: zero-concentrated DP; or epsilon, epsilon with delta, or mu"),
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
    return f"[{', '.join(_quoted(x) if isinstance(x, str) else repr(x) for x in values)}]"


def _line(setting: str, comment: str) -> str:
    return f"{setting:23} # {comment}"


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _quoted(name)


def _quoted(text: str) -> str:
    """JSON's strings are TOML's too, once DEL is escaped."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")
