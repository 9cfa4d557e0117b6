"""Problems as plain tables: the shape of a problem file, and of the problem in a certificate."""

from vantrees.study.schema.reading import Document
from vantrees.study.schema.writing import frame_table, guarantee_table, limits_table, problem_table

__all__ = ["Document", "frame_table", "guarantee_table", "limits_table", "problem_table"]
