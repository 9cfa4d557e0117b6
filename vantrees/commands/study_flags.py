"""The flags that describe a study, or change that of a FILE. Each is a key of the problem file."""

from typing import NamedTuple

from vantrees.commands import declaring
from vantrees.commands.kinds import (
    CELLS,
    FORMULA,
    LIMIT,
    NAME,
    NAMES,
    NUMBER,
    NUMBERS,
    OVERRIDES,
    PATH,
    TABLES,
    WHOLE,
    Choice,
    Kind,
)
from vantrees.models import MODELS

Rows = dict[str, tuple[Kind | Choice | None, str]]

_MODEL: Rows = {
    "model": (
        NAME,
        f"One of {', '.join(sorted(MODELS))}. `vantrees init NAME` shows what it needs.",
    ),
    "parameters": (NAMES, "The parameters' names."),
    "dim": (WHOLE, "The dimension of a Gaussian mean, or of a function's argument."),
    "sigma": (NUMBER, "The standard deviation of the noise."),
    "covariance": (PATH, "A .csv or .npy file with the design's second moments."),
    "subspace": (PATH, "A .csv or .npy file with rows that span the target's subspace."),
    "categories": (WHOLE, "The number of categories, for frequencies."),
    "local": (None, "Give the asymptotic value at uniform frequencies."),
    "smoothness": (NUMBER, "The smoothness alpha of a Sobolev or Holder class."),
    "radius": (NUMBER, "The radius of the model's class, or of target-prediction's ball."),
    "moment": (NUMBER, "The order k in E|X|^k <= radius^k, for heavy-tailed-mean."),
    "density_bound": (NUMBER, "A bound on the design's density.  [default: 1]"),
    "design": (Choice("independent", "common"), "Whether curves share their points."),
    "points": (WHOLE, "Measurements per curve."),
    "curves": (Choice("smooth", "rough"), "Curves stray in the Sobolev norm, or only in L2."),
    "curve_radius": (NUMBER, "How far a curve strays from the mean."),
    "log_density": (FORMULA, "The log-density of one observation."),
    "variable": (NAME, "The observation's name in the log-density, or x,y.  [default: x]"),
    "support": (
        Kind("SET"),
        "Where the observation lies: real, positive, counts, [0, 1], 0..n or {-1, 1}. For a "
        "vector, one for all, or as 'x in real, d in binary'.  [default: real]",
    ),
    "censored": (Kind("LIMITS"), "Where a value is recorded as its limit: 'x > 5' or 'x < 0'."),
    "population": (TABLES, "A covariate of the log-density: 'z = {mean = 0, sd = 1}'. Repeatable."),
    "quadrature": (None, "Average a likelihood's information over the prior. Not certified."),
}
_TABLE: Rows = {
    "data": (PATH, "A site table: text, a workbook, or a Stata, SPSS, SAS or Parquet file."),
    "sheet": (NAME, "The workbook's sheet.  [default: the visible one with the columns]"),
    "covariates": (NAMES, "The columns that the model uses."),
    "site": (NAME, "The column that names the sites.  [default: one site]"),
    "intercept": (
        Choice("common", "site", "none"),
        "One intercept, one for each site, or none.  [default: common]",
    ),
    "categorical": (NAMES, "Numeric columns to treat as categories."),
    "missing": (Choice("drop", "complete"), "What becomes of rows with a missing cell."),
    "missing_codes": (CELLS, "Cells that mean missing: 999,-99 or age=999,bmi=unknown."),
    "real_values": (CELLS, "Cells that look like such codes, but are real: 999 or steps=999."),
    "weight": (NAME, "The column that says how many people each row stands for."),
    "subject": (NAME, "The column that names people with several rows."),
    "correlation": (NUMBER, "The correlation of the noise in one person's rows."),
}
_CLIENTS: Rows = {
    "n": (WHOLE, "Observations at each client."),
    "count": (WHOLE, "The number of copies of each client.  [default: 1]"),
    "override": (OVERRIDES, "One site's own keys, as north:rho=0.01,n=500. Repeatable."),
}
_PRIVACY: Rows = {
    "rho": (NUMBER, "The budget of zero-concentrated DP."),
    "epsilon": (NUMBER, "The budget of pure DP, or with a delta of approximate DP."),
    "delta": (NUMBER, "The delta of approximate DP."),
    "mu": (NUMBER, "The budget of Gaussian DP."),
    "kappa": (NUMBER, "Your own contraction constant."),
    "public": (None, "No privacy."),
    "bits": (
        LIMIT,
        "The most that each client may send, alone or beside a guarantee. inf lifts it.",
    ),
    "adjacency": (
        Choice("replace", "add-remove"),
        "How neighbouring data sets differ.  [default: replace]",
    ),
    "unit": (Choice("record", "client"), "What the guarantee protects.  [default: record]"),
    "trust": (
        Choice("none", "secure-aggregation", "curator"),
        "What lets the clients share one noise. With either, the floor is a curator's.  "
        "[default: none]",
    ),
}
_PRIOR: Rows = {
    "box": (NUMBERS, "Half-widths of the parameters' range: 10, or age=1,dose=20."),
    "ball": (NUMBER, "The radius of the parameters' range."),
    "information": (NUMBER, "The prior's information; 0 for an unbounded range."),
    "centre": (NUMBERS, "The centre of the range: 5, or age=0,dose=2.  [default: 0]"),
}
_LOSS: Rows = {
    "target": (NAMES, "The parameters whose error counts."),
    "contrast": (NUMBERS, "One combination of parameters whose error counts: dose=1,age=-10."),
}


class Flag(NamedTuple):
    table: str  # of the problem file
    heading: str  # in the help
    kind: Kind | Choice | None
    text: str


FLAGS = {
    key: Flag(table, heading, *row)
    for table, heading, rows in [
        ("privacy", "The clients' privacy, which overrides a FILE's", _PRIVACY),
        ("clients", "The clients, which override a FILE's", _CLIENTS),
        ("loss", "The loss, which overrides a FILE's", _LOSS),
        ("model", "Without a FILE, the model", _MODEL),
        ("model", "Without a FILE, a regression's site table", _TABLE),
        ("prior", "Without a FILE, the prior", _PRIOR),
    ]
    for key, row in rows.items()
}
WITH_A_FILE = [key for key in FLAGS if FLAGS[key].table in ("privacy", "clients", "loss")]


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")


SPELLINGS = {key: flag(key) for key in FLAGS}


def option(key: str, text: str | None = None, heading: str = declaring.OWN) -> declaring.Decorator:
    """The flag for a key of FLAGS. Its value is None unless it is given."""
    kind = FLAGS[key].kind
    unset = {} if kind else {"default": None}
    return declaring.option(flag(key), kind, text or FLAGS[key].text, heading, **unset)
