"""Lists the limits for requesting and reading pages. See docs/limits.md."""

from convert.limits import MIB

RATE = 10  # Requests a second, unless the user says otherwise.
HOST_FAILURES = 20  # After this many failures in a row, a host is asked no more.
HEAD_SIZE = MIB  # This much of one page is read.
