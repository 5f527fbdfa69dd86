"""Lists the limits for redirect sheets. See docs/limits.md."""

MIXED_CHAIN = 100  # Steps through a map whose old addresses are both paths and URLs.
MAP_WILDCARDS = 10_000  # The wildcard rows of a map are held in memory.
