"""Does one job of the `importers` suite, and prints the CPU seconds that it took."""

import sys
import time
from datetime import UTC, datetime, timedelta
from typing import Any
from xml.sax.saxutils import escape

import convert


def _dicts(count: int) -> list[dict[str, Any]]:
    start = datetime(2021, 1, 1, tzinfo=UTC)
    return [
        {
            "loc": f"https://www.example.com/catalog/item-{n}"
            + "?colour=red&size=2" * (n % 10 == 0),
            "lastmod": start + timedelta(seconds=n * 7919 % 10**8),
            "changefreq": ("daily", "weekly", "monthly")[n % 3],
            "priority": (n % 10 + 1) / 10,
        }
        for n in range(count)
    ]


def _format_by_hand(rows: list[dict[str, Any]], output: str) -> None:
    with open(output, "w", encoding="utf-8") as file:
        file.write('<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n')
        for row in rows:
            file.write(
                f"<url><loc>{escape(row['loc'])}</loc>"
                f"<lastmod>{row['lastmod'].isoformat()}</lastmod>"
                f"<changefreq>{escape(row['changefreq'])}</changefreq>"
                f"<priority>{row['priority']}</priority></url>\n"
            )
        file.write("</urlset>\n")


def main(job: str, source: str, output: str) -> None:
    """`source` is a file, or the number of dicts to make."""
    rows = _dicts(int(source)) if source.isdecimal() else []
    start = time.process_time()
    if job == "by-hand":
        _format_by_hand(rows, output)
    elif job == "generator":
        convert.write((entry for entry in convert.read(source)), output, no_split=True)
    else:
        convert.write(rows or convert.read(source), output, no_split=True)
    print(time.process_time() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
