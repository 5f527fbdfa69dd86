"""Lets `python -m convert` run the command."""

from convert.cli import main

if __name__ == "__main__":
    main()
