"""The kinds of file that hold a table. This loads no reader."""

from pathlib import Path

TEXT = (".csv", ".tsv", ".txt", ".tab", ".dat")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
DATA_SETS = (".dta", ".sav", ".zsav", ".sas7bdat", ".xpt", ".parquet")
SUFFIXES = (*TEXT, *(f"{suffix}.gz" for suffix in TEXT), *WORKBOOKS, *DATA_SETS)


def is_table(path: Path, suffixes: tuple[str, ...] = SUFFIXES) -> bool:
    return path.name.lower().endswith(suffixes)
