"""Named models: each turns a document with a [model] table into a study."""

from collections.abc import Callable, Mapping
from pkgutil import resolve_name

from vantrees.base import checks
from vantrees.base.errors import InputError, inside
from vantrees.study.rules import Study
from vantrees.study.schema import Document

# The module and function that read each. They load on use, since some need SymPy or pandas.
MODELS = {
    "gaussian-mean": "gaussian_mean:read",
    "frequencies": "frequencies:read",
    "linear-regression": "regression:read_linear",
    "logistic-regression": "regression:read_logistic",
    "target-prediction": "target_prediction:read",
    "nonparametric-regression": "nonparametric:read",
    "functional-mean": "functional_mean:read",
    "likelihood": "likelihood:read",
}


def study_of(document: Document) -> Study:
    if "model" not in document.tables:
        return document.explicit_problem()
    with inside("model"):
        table = document.tables["model"]
        entries = table.items() if isinstance(table, Mapping) else ()
        names = [value for key, value in entries if checks.folded(str(key)) == "name"]
        if not names:
            raise InputError(f"it must be a table with a name: one of {', '.join(MODELS)}.")
        reader = MODELS[checks.choice("name", names[0], MODELS)]
    read: Callable[[Document], Study] = resolve_name(f"{__name__}.{reader}")
    return read(document)
