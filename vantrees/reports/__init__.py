"""Reports: their content once, and a renderer for each medium."""

from vantrees.reports.render import Report, Section, Table, as_html, as_latex, as_text

__all__ = ["Report", "Section", "Table", "as_html", "as_latex", "as_text"]
