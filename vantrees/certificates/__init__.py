"""A proof as a file, and its verification."""

from vantrees.certificates import report as report
