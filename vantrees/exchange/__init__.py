"""The whole-record protocol between real sites, by files.

A site must trust `site`, `ledgers`, `noising`, `rows` and `messages`, with the clip in
`protocols/whole/sums.py`. Whatever else runs there only says what vector a record stands for.
"""

from vantrees.exchange import report as report
