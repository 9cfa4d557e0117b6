"""Formulas, and what is derived from them: rates, closed forms and information."""
