"""`python -m vantrees`, and the installed command."""

import sys


def run() -> None:
    try:
        from vantrees.commands import main

        main()
    except KeyboardInterrupt:  # the command line was still loading
        sys.exit(130)


if __name__ == "__main__":
    run()
