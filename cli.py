"""Run the command line from a checkout: ``python cli.py bound examples/heart.toml``."""

from vantrees.commands import main

if __name__ == "__main__":
    main()
