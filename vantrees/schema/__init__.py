"""Problems as plain tables: the shape of a problem file, and of the problem in a certificate."""

from vantrees.schema.reading import Document
from vantrees.schema.writing import guarantee_table, json_number, problem_table

__all__ = ["Document", "guarantee_table", "json_number", "problem_table"]
