"""The protocol that protects whole records, at assumed coefficients.

A site runs `residuals`, `requests` and `sums`. The rest is the server's, and knows only the
`blueprint` and what was released. The method is in docs/mathematics/whole-records.md.
"""

NAME = "clipped-scores"
