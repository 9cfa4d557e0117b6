"""Stata, SPSS, SAS and Parquet files, whose columns have names and types of their own."""

from pathlib import Path
from typing import Any

import pandas as pd

from vantrees.base import limits
from vantrees.base.errors import InputError
from vantrees.tables.cells import tidy

READERS = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}

ValueLabels = dict[Any, str]


def read(path: Path) -> tuple[pd.DataFrame, dict[str, ValueLabels]]:
    """The cells, and the value labels by column. What the file declares as missing is empty."""
    try:
        return (_parquet(path), {}) if path.suffix.lower() == ".parquet" else _labelled(path)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # a damaged file raises errors of many kinds
        raise InputError(
            f"cannot read the file ({tidy(error)[:200]!r}). Save it again, or as .csv."
        ) from None


def _parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    about = parquet.read_metadata(path.absolute())
    _check_size(about.num_rows, about.num_columns)
    groups = map(about.row_group, range(about.num_row_groups))
    if sum(group.total_byte_size for group in groups) > limits.FILE:
        raise InputError("unpacked, the file is over the limit of 1 GiB.")
    # By default, one empty cell would turn a column of long codes into floats.
    return pd.read_parquet(path.absolute(), dtype_backend="numpy_nullable")


def _labelled(path: Path) -> tuple[pd.DataFrame, dict[str, ValueLabels]]:
    import pyreadstat

    reader = getattr(pyreadstat, f"read_{READERS[path.suffix.lower()]}")
    _, about = reader(str(path.absolute()), metadataonly=True)
    _check_size(about.number_rows or 0, about.number_columns)
    frame, about = reader(str(path.absolute()))
    singles = [name for name, kind in about.readstat_variable_types.items() if kind == "float"]
    frame = frame.astype({name: "float32" for name in singles if frame[name].dtype.kind == "f"})
    return frame, {tidy(name): labels for name, labels in about.variable_value_labels.items()}


def _check_size(rows: int, columns: int) -> None:
    if rows * columns > limits.DATA_SET_CELLS:
        raise InputError(
            f"the file has {rows:,} rows and {columns:,} columns, over the limit of "
            f"{limits.DATA_SET_CELLS:.0e} cells. Save only the columns that the model uses."
        )
