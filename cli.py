"""Run the command line from a checkout: ``python cli.py bound examples/heart.toml``."""

from vantrees.__main__ import run

if __name__ == "__main__":
    run()
