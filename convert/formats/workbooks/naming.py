"""The names by which we know our own workbooks."""

AUTHOR = "sitemap-convert"
FIRST_SHEET = "Pages"


def continuation(sheet: str, number: int) -> str:
    """Not "Pages (2)", which is what Excel calls a copy."""
    return f"{sheet} continued {number}"
