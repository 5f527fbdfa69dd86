"""Seeded inputs that vary as generators' do: optional and repeated elements, orders, spellings."""

import csv
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from pathlib import Path
from random import Random
from xml.sax.saxutils import escape

SITE = "https://www.example.com"
_WORDS = "amber basket copper dune ember fern granite harbour indigo juniper kettle linen".split()
_ODD_WORDS = ("café", "tea &amp; cake", "it&#8217;s", "&quot;new&quot;")
_GOOGLE = "http://www.google.com/schemas/sitemap"
_URLSET = (
    '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'
    f' xmlns:xhtml="http://www.w3.org/1999/xhtml" xmlns:image="{_GOOGLE}-image/1.1"'
    f' xmlns:video="{_GOOGLE}-video/1.1" xmlns:news="{_GOOGLE}-news/0.9"'
    ' xmlns:mobile="http://www.baidu.com/schemas/sitemap-mobile/1/">\n',
    "</urlset>\n",
)
_RSS = (
    '<rss version="2.0" xmlns:dc="http://purl.org/dc/elements/1.1/">\n'
    "<channel>\n<title>Notes</title>\n",
    "</channel>\n</rss>\n",
)
_FRAMES = {
    "atom": ('<feed xmlns="http://www.w3.org/2005/Atom">\n<title>Notes</title>\n', "</feed>\n"),
    "blog": _RSS,
    "escaped-html": _RSS,
    "raw-html": _RSS,
    "shop": (_RSS[0].replace(">", ' xmlns:g="http://base.google.com/ns/1.0">', 1), _RSS[1]),
    "extension": (_URLSET[0].replace(">", ' xmlns:shop="urn:example:shop">'), _URLSET[1]),
}
_FOREIGN_WORDS = "янтарь корзина медь дюна 琥珀 篮子 花岗岩 港口 靛蓝 папоротник 水壶 лён".split()
_PRODUCT_FIELDS = (
    "brand color size material pattern gender age_group condition gtin mpn sale_price "
    "product_type item_group_id shipping_weight custom_label_0 custom_label_1"
).split()


class _Page:
    """The values of one entry."""

    def __init__(self, number: int, chance: Random) -> None:
        # Scattered, so that the input is in no order that helps a sort.
        mixed = number * 2654435761 % 2**32
        self.section, second, third = (_WORDS[mixed // 12**n % 12] for n in range(3))
        self.number = number
        self.path = f"/catalog/{self.section}/{second}-{third}-{mixed}"
        self.url = SITE + self.path
        self.pick = chance.randrange
        self.one_of = chance.choice
        self.moment = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(seconds=self.pick(190_000_000))
        self.changefreq = self.one_of(("daily", "weekly", "monthly"))
        self.priority = f"0.{1 + self.pick(9)}"

    def date(self) -> str:
        iso = self.moment.isoformat()
        return self.one_of((iso, iso, iso[:10], iso[:19] + "Z", iso[:19] + ".250+02:00"))

    def words(self, count: int, *, is_escaped: bool = True) -> str:
        words = [self.one_of(_WORDS) for _ in range(count)]
        if not self.pick(4):
            words[self.pick(count)] = self.one_of(_ODD_WORDS if is_escaped else _ODD_WORDS[:1])
        return " ".join(words).capitalize()

    def sometimes(self, text: str, one_in: int = 2) -> str:
        return "" if self.pick(one_in) else text


def _element(tag: str, text: object, attributes: str = "") -> str:
    return f"    <{tag}{attributes}>{text}</{tag}>\n"


def _parent(tag: str, *children: str) -> str:
    return f"  <{tag}>\n{''.join(children)}  </{tag}>\n"


def _plain(page: _Page, *more: str) -> str:
    return _parent(
        "url",
        _element("loc", page.url),
        _element("lastmod", page.moment.isoformat()),
        _element("changefreq", page.changefreq),
        _element("priority", page.priority),
        *more,
    )


def _varied(page: _Page, *more: str) -> str:
    hints = [
        page.sometimes(_element("changefreq", page.changefreq)),
        page.sometimes(_element("priority", page.priority)),
    ]
    return _parent(
        "url",
        _element("loc", page.url + page.sometimes("?size=m&amp;page=2", 10)),
        _element("lastmod", page.date()),
        *hints[:: page.one_of((1, 1, -1))],
        *more,
    )


def _image(page: _Page, number: int, *more: str) -> str:
    return _parent(
        "image:image", _element("image:loc", f"{SITE}/img{page.path}-{number}.jpg"), *more
    )


def _rich(page: _Page) -> str:
    links = (
        f'    <xhtml:link rel="alternate" hreflang="{code}" href="{SITE}/{code}{page.path}"/>\n'
        for code in ("en", "de", "fr")
    )
    images = (
        _image(page, n, _element("image:title", f"View {n} of the {page.section} range"))
        for n in (1, 2)
    )
    return _plain(page, *links, *images)


def _gallery(page: _Page) -> str:
    def captions() -> Iterator[str]:
        for tag in ("image:title", "image:caption"):
            yield page.sometimes(_element(tag, f"<![CDATA[{page.words(4, is_escaped=False)}]]>"))

    return _varied(page, *(_image(page, n, *captions()) for n in range(page.pick(13))))


def _news(page: _Page) -> str:
    news = _parent(
        "news:news",
        _parent(
            "news:publication",
            _element("news:name", "The Example Times"),
            _element("news:language", page.one_of(("en", "de"))),
        ),
        _element("news:publication_date", page.date()),
        _element("news:title", page.words(7)),
        page.sometimes(_element("news:keywords", page.words(3).replace(" ", ", ")), 3),
    )
    return _parent("url", _element("loc", page.url), news, page.sometimes(_image(page, 1), 3))


def _baidu(page: _Page) -> str:
    kind = page.one_of(("", ' type="mobile"', ' type="pc,mobile"', ' type="htmladapt"'))
    return _varied(page, f"    <mobile:mobile{kind}/>\n")


def _video(page: _Page) -> str:
    embed = f' allow_embed="{page.one_of(("yes", "no"))}"' + page.sometimes(' autoplay="ap=1"')
    video = _parent(
        "video:video",
        _element("video:thumbnail_loc", f"{SITE}/thumbs/{page.number}.jpg"),
        _element("video:title", page.words(5)),
        _element("video:description", page.words(18)),
        page.sometimes(_element("video:content_loc", f"{SITE}/media/{page.number}.mp4")),
        _element("video:player_loc", f"{SITE}/player?id={page.number}&amp;hd=1", embed),
        _element("video:duration", 1 + page.pick(3600)),
        page.sometimes(_element("video:rating", page.pick(51) / 10), 4),
        _element("video:publication_date", page.date()),
        *(_element("video:tag", page.one_of(_WORDS)) for _ in range(page.pick(5))),
        _element("video:uploader", page.words(2), f' info="{SITE}/users/{page.pick(500)}"'),
    )
    return _parent("url", _element("loc", page.url), video)


def _repairs(page: _Page) -> str:
    return _parent(
        "url",
        _element("loc", page.url),
        _element("lastmod", f"{page.moment:%Y-%m-%d %H:%M:%S}"),
        _element("changefreq", page.changefreq.title()),
        _element("priority", page.priority),
    )


def _atom(page: _Page) -> str:
    mail = page.sometimes(_element("email", "desk@example.com"), 3)
    html = _element("summary", f"&lt;p&gt;{page.words(20)}&lt;/p&gt;", ' type="html"')
    return _parent(
        "entry",
        _element("title", page.words(6)),
        f'    <link rel="alternate" type="text/html" href="{page.url}"/>\n',
        _element("id", f"tag:example.com,2020:{page.number}"),
        page.sometimes(_element("published", page.moment.isoformat())),
        _element("updated", page.moment.isoformat()),
        _parent("author", _element("name", page.words(2)), mail),
        page.sometimes(html, 4) or _element("summary", page.words(20)),
    )


def _blog(page: _Page) -> str:
    def verbatim(tag: str, count: int, frame: str = "{}") -> str:
        return _element(tag, f"<![CDATA[{frame.format(page.words(count, is_escaped=False))}]]>")

    return _parent(
        "item",
        _element("title", page.words(6)),
        _element("link", page.url),
        page.sometimes(_element("comments", f"{page.url}#respond")),
        verbatim("dc:creator", 2),
        _element("pubDate", format_datetime(page.moment)),
        *(verbatim("category", 1) for _ in range(1 + page.pick(4))),
        _element("guid", f"{SITE}/?p={page.number}", ' isPermaLink="false"'),
        verbatim("description", 30, page.one_of(("<p>{}</p>", "{} [&#8230;]"))),
    )


def _at(page: _Page, url: str) -> str:
    """Return the plain record with another URL."""
    page.url = url
    return _plain(page)


def _foreign_path(page: _Page) -> str:
    section, name = page.one_of(_FOREIGN_WORDS), page.one_of(_FOREIGN_WORDS)
    return _at(page, f"{SITE}/catalog/{section}/{name}-{page.number}")


def _with_query(page: _Page, ampersand: str, one_in: int = 4) -> str:
    return _at(page, page.url + page.sometimes(f"?size=m{ampersand}page=2", one_in))


def _commented(page: _Page) -> str:
    return _plain(page, f"    <!-- <expires>{page.moment:%Y-%m-%d}</expires> -->\n")


def _with_html(page: _Page, escaped: Callable[[str], str]) -> str:
    """Return an item whose description is HTML that is not well-formed XML."""
    first, second = page.words(12, is_escaped=False), page.words(12, is_escaped=False)
    html = f'<p>{first}<br>{second} <img src="{SITE}/img/{page.number}.jpg"></p>'
    return _parent(
        "item",
        _element("title", page.words(6)),
        _element("link", page.url),
        _element("pubDate", format_datetime(page.moment)),
        _element("description", escaped(html)),
    )


def _product(page: _Page) -> str:
    return _parent(
        "item",
        _element("g:id", page.number),
        _element("title", page.words(5)),
        _element("description", page.words(20)),
        _element("link", page.url),
        _element("g:image_link", f"{SITE}/img{page.path}.jpg"),
        _element("g:price", f"{page.pick(200)}.99 EUR"),
        *(page.sometimes(_element(f"g:{name}", page.one_of(_WORDS))) for name in _PRODUCT_FIELDS),
    )


_RECORDS: dict[str, Callable[[_Page], str]] = {
    "plain": _plain,
    "duplicates": _plain,  # A fifth of them.
    "moved": _plain,  # A tenth are other pages.
    "varied": _varied,
    "rich": _rich,
    "gallery": _gallery,
    "news": _news,
    "baidu": _baidu,
    "video": _video,
    "repairs": _repairs,
    "atom": _atom,
    "blog": _blog,
    "shop": _product,
    "foreign-paths": _foreign_path,
    "foreign-host": lambda page: _at(page, f"https://www.bücher.example{page.path}"),
    "extension": lambda page: _plain(page, _element("shop:sku", page.number)),
    "relative": lambda page: _at(page, page.path),
    "queries": lambda page: _with_query(page, "&amp;"),
    "few-queries": lambda page: _with_query(page, "&amp;", one_in=10),
    "bare-ampersands": lambda page: _with_query(page, "&"),
    "commented": _commented,
    "escaped-html": lambda page: _with_html(page, escape),
    "raw-html": lambda page: _with_html(page, str),
}


def _pages(kind: str, count: int) -> Iterator[_Page]:
    chance = Random(1)
    for number in range(count):
        if kind == "duplicates" and number % 5 == 4:
            number = chance.randrange(number // 5 + 1) * 5
        if kind == "moved" and number % 10 == 0:
            number += count
        yield _Page(number, chance)


def write_xml(path: Path, kind: str, count: int) -> None:
    header, footer = _FRAMES.get(kind, _URLSET)
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n' + header)
        file.writelines(map(_RECORDS[kind], _pages(kind, count)))
        file.write(footer)


def write_dated(path: Path, spelling: str, count: int) -> None:
    """Write a table of URLs and dates. `spelling` is a format for `strftime`."""
    with path.open("w", encoding="utf-8") as file:
        file.write("loc,lastmod\n")
        file.writelines(f"{page.url},{page.moment:{spelling}}\n" for page in _pages("dated", count))


def write_crawl(path: Path, count: int) -> None:
    """A crawler's export: a title, a date, and columns of its own."""
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["Address", "Status Code", "Title 1", "Last Modified", "Depth", "Owner"])
        for page in _pages("crawl", count):
            title = page.words(5, is_escaped=False) + page.sometimes(", and more", 5)
            owner = page.sometimes(page.one_of(_WORDS))
            table.writerow([page.url, 200, title, page.date(), page.pick(6), owner])
