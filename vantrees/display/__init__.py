"""A report as data, and its renderers. It knows no subject."""
