"""Seeded inputs."""

import random
from collections.abc import Iterator
from pathlib import Path

SITE = "https://www.example.com"
_WORDS = "amber basket copper dune ember fern granite harbour indigo juniper kettle linen".split()
_HEADER = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
    ' xmlns:xhtml="http://www.w3.org/1999/xhtml"'
    ' xmlns:image="http://www.google.com/schemas/sitemap-image/1.1">\n'
)


def _path(number: int) -> str:
    # Scattered, so that the input is in no order that helps a sort.
    mixed = number * 2654435761 % 2**32
    first, second, third = (_WORDS[mixed // 12**n % 12] for n in range(3))
    return f"/catalog/{first}/{second}-{third}-{mixed}"


def _records(kind: str, count: int) -> Iterator[str]:
    """`kind` is plain, rich, duplicates (a fifth of them) or moved (a tenth are other pages)."""
    chance = random.Random(1)
    for number in range(count):
        if kind == "duplicates" and number % 5 == 4:
            number = chance.randrange(number // 5 + 1) * 5
        if kind == "moved" and number % 10 == 0:
            number += count
        path, pick = _path(number), chance.randrange
        lastmod = (
            f"{2020 + pick(6)}-{1 + pick(12):02}-{1 + pick(28):02}"
            f"T{pick(24):02}:{pick(60):02}:{pick(60):02}+00:00"
        )
        more = _extensions(path) if kind == "rich" else ""
        yield (
            f"  <url>\n    <loc>{SITE}{path}</loc>\n    <lastmod>{lastmod}</lastmod>\n"
            f"    <changefreq>{('daily', 'weekly', 'monthly')[pick(3)]}</changefreq>\n"
            f"    <priority>0.{1 + pick(9)}</priority>\n{more}  </url>\n"
        )


def _extensions(path: str) -> str:
    links = "".join(
        f'    <xhtml:link rel="alternate" hreflang="{language}" href="{SITE}/{language}{path}"/>\n'
        for language in ("en", "de", "fr")
    )
    return links + "".join(
        f"    <image:image>\n      <image:loc>{SITE}/img{path}-{n}.jpg</image:loc>\n"
        f"      <image:title>View {n} of the {path.split('/')[2]} range</image:title>\n"
        "    </image:image>\n"
        for n in (1, 2)
    )


def write_xml(path: Path, kind: str, count: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(_HEADER)
        file.writelines(_records(kind, count))
        file.write("</urlset>\n")
