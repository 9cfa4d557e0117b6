"""Reports: their content once, and a renderer for each medium."""

from vantrees.reports.bound import bound_json, of_bound
from vantrees.reports.render import Report, Section, Table, as_html, as_latex, as_text

__all__ = ["Report", "Section", "Table", "as_html", "as_latex", "as_text", "bound_json", "of_bound"]
