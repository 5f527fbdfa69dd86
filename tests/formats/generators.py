"""Seeded random documents that imitate sitemap generators: fixed habits, and a few oddities."""

from tests.support import SITE, A, B, C, urlset

# Each kind has a list of usual values and a list of odd ones.
VALUES = {
    "url": (
        [A, B, f"{SITE}/", f"{A}?x=1&amp;y=2", f"{SITE}/茶", f"{SITE}:8080/a#b", f"{A}?a&#038;b"],
        ["", "/a", f"{A}&b", f"{A} b", f"{A}\xa0", f"{A}\ufffd", f"{A}]]>", "HTTP://A.B/", f"{A}?a&amp;amp;b=1", "http://:/", f"{SITE}/{A}", "http://u:p@a.b/c"],
    ),
    "text": (
        ["Cup", "Thé &amp; café", "it&#8217;s", "a\nb", "a]b", "a > b", '"it\'s"', "&lt;p&gt;x&lt;/p&gt;", "&amp;amp;"],
        ["", " ", "&#160;", "\u3000x", "a<b/>", "a & b", "&#11;", "\x0b", "]]>", "&nbsp;", "&#x1F600;", "x" * 300],
    ),
    "date": (
        ["2024-03-05", "2024-12-31T23:59:59.5+05:30", "2024-02-29T10:20:30Z", "2024-03-05 10:20:30", "Tue, 05 Mar 2024 23:00:07 +0100"],
        ["2023-02-29", "2024-03-05 24:00:00", "2024-03-05 01:02:03 pm", "0001-01-01", "2024", "", "03/05/2024", "13/05/2024", "05/13/2024 10:00:00", "2030-01-01"],
    ),
    "changefreq": (["daily", "never", "Weekly"], ["often", "", " daily"]),
    "priority": (["0", "0.0", "0.85", "1", "1.00"], ["1.1", "0,5", ".5", "1e-1", "", "0.00000000000000000001"]),
    "number": (["1", "90", "0"], ["1.0", "+3", "many", "", "99999"]),
    "language": (["de", "en-GB", "x-default"], ["en_GB", "", "deutsch"]),
    "rel": (["alternate"], ["amphtml", "", "Alternate", "self"]),
    "yes": (["yes", "no"], ["true", "maybe"]),
    "type": (["html", "text"], ["xhtml", "", "text/html"]),
    "status": (["publish", "draft"], ["private", ""]),
    "false": (["false", "true"], ["FALSE"]),
}  # fmt: skip


class Generator:
    def __init__(self, chance):
        self.chance = chance
        self.odd = chance.choice([0, 0.005, 0.03])
        self.optional = chance.choice([0, 0, 0.3])  # With none, all records have one layout.
        self.gap = chance.choice(["", " ", "\n  ", "\r\n\t"])
        self.quote = chance.choice('""\'')
        self.wrap = chance.choice(["{}", "{}", "<![CDATA[{}]]>", " {}\n", "\n<![CDATA[{}]]> "])
        self.habit = chance.random()

    def is_odd(self):
        return self.chance.random() < self.odd

    def value(self, kind):
        return self.chance.choice(VALUES[kind][self.is_odd()])

    def attributes(self, kinds):
        quote = self.quote
        values = {name: self.value(kind).replace(quote, "") for name, kind in kinds.items()}
        return "".join(f" {n}={quote}{v}{quote}" for n, v in values.items() if not self.is_odd())

    def leaf(self, tag, kind=None, **attributes):
        tag = tag.title() if self.is_odd() else tag
        if not kind:
            return f"<{tag}{self.attributes(attributes)}/>"
        return f"<{tag}{self.attributes(attributes)}>{self.wrap.format(self.value(kind))}</{tag}>"

    def parent(self, tag, needed, *others):
        """Return an element with the `needed` child and some `others`, in a habitual order."""
        habit = type(self.chance)(f"{self.habit}{tag}")
        children = [needed, *(child for child in others if habit.random() < 0.6)]
        if habit.random() < 0.3:
            habit.shuffle(children)
        written = [child() for child in children for _ in range(self.count(child is needed, habit))]
        junk = self.chance.choice(["junk", "<!-- c -->", "<br>"]) * self.is_odd()
        return f"<{tag}>{self.gap}{self.gap.join(written)}{junk}{self.gap}</{tag}>"

    def count(self, is_needed, habit):
        usual = 1 if is_needed else habit.choice([1] * 9 + [2])
        if self.is_odd() or (not is_needed and self.chance.random() < self.optional):
            return self.chance.choice([0, 0, 0, 2])
        return usual

    def many(self, record):
        after = self.chance.choice([self.gap, self.gap, "<!-- c\n -->"])
        junk = ["<!-- a -- b -->", "junk", f"<!--<url><loc>{C}</loc></url>-->"]
        return [
            record() + (self.chance.choice(junk) if self.is_odd() else after)
            for _ in range(self.chance.randint(1, 40))
        ]

    def leaves(self, prefix, **kinds):
        return [lambda t=tag, k=kind: self.leaf(prefix + t, k) for tag, kind in kinds.items()]

    def urlset(self):
        def video():
            return self.parent(
                "video:video",
                *self.leaves("video:", thumbnail_loc="url", title="text", description="text", duration="number"),
                *self.leaves("video:", rating="priority", publication_date="date", tag="text", live="yes"),
                lambda: self.leaf("video:player_loc", "url", allow_embed="yes", other="text"),
                lambda: self.leaf("video:price", "number", currency="language"),
            )  # fmt: skip

        def news():
            names = self.leaves("news:", name="text", language="language")
            others = self.leaves("news:", publication_date="date", title="text")
            return self.parent(
                "news:news", lambda: self.parent("news:publication", *names), *others
            )

        children = [
            *self.leaves(
                "", loc="url", lastmod="date", changefreq="changefreq", priority="priority"
            ),
            lambda: self.leaf("xhtml:link", rel="rel", hreflang="language", href="url"),
            lambda: self.parent("image:image", *self.leaves("image:", loc="url", title="text")),
            video,
            news,
            lambda: self.leaf("x:own", "text", sort="text").replace(" ", ' xmlns:x="urn:x" ', 1),
        ]
        return urlset(*self.many(lambda: self.parent("url", *children)))

    def index(self):
        children = self.leaves("", loc="url", lastmod="date")
        records = "".join(self.many(lambda: self.parent("sitemap", *children)))
        return f'<sitemapindex xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{records}</sitemapindex>'

    def rss(self):
        children = [
            *self.leaves("", link="url", title="text", pubDate="date", description="text", category="text"),
            lambda: self.leaf("guid", "url", isPermaLink="false"),
            lambda: self.leaf("dc:creator", "text"),
            lambda: "<wp:post_type>post</wp:post_type>" + self.leaf("wp:status", "status"),
            lambda: self.parent("wp:comment", *self.leaves("wp:", comment_author="text")),
            lambda: self.leaf("media:content", url="url", duration="number").replace("/>", ' medium="video"/>'),
            lambda: self.leaf("media:keywords", "text"),
        ]  # fmt: skip
        spaces = (
            'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:wp="http://wordpress.org/export/1.2/"'
            ' xmlns:media="http://search.yahoo.com/mrss/"'
        )
        records = "".join(self.many(lambda: self.parent("item", *children)))
        return f"<rss {spaces}><channel><title>T</title>{records}</channel></rss>"

    def atom(self):
        children = [
            lambda: self.leaf("link", rel="rel", href="url"),
            *self.leaves("", id="url", updated="date", published="date"),
            lambda: self.leaf("title", "text", type="type"),
            lambda: self.leaf("summary", "text", type="type"),
            lambda: self.leaf("category", term="text"),
            lambda: self.parent("author", *self.leaves("", name="text", uri="url")),
        ]
        records = "".join(self.many(lambda: self.parent("entry", *children)))
        base = self.chance.choice(["", f' xml:base="{SITE}/b/"'])
        return f'<feed xmlns="http://www.w3.org/2005/Atom"{base}>{records}</feed>'

    def plain(self, kind):
        if self.is_odd():
            return self.chance.choice([None, 0, 1, True, 0.5, [], ["a"], {"a": 1}])
        return self.value(kind).replace("&amp;", "&").replace("&#038;", "&")

    def object(self, **kinds):
        chosen = [name for at, name in enumerate(kinds) if not at or self.count(False, self.chance)]
        return {
            name: kinds[name]() if callable(kinds[name]) else self.plain(kinds[name])
            for name in chosen
        }

    def records(self):
        def some(**kinds):
            return lambda: [self.object(**kinds) for _ in range(self.chance.randrange(3))]

        own = self.chance.choice([{}, {"own": "text", "image_title": "text"}, {"source": "text"}])
        kinds = {
            "loc": "url", "lastmod": "date", "changefreq": "changefreq", "priority": "priority", "title": "text",
            "images": some(loc="url", title="text"), "alternates": some(href="url", hreflang="language"),
            "videos": some(title="text", duration="number", publication_date="date", tags=lambda: [self.plain("text")]),
            "news": lambda: self.object(name="text", publication_date="date"),
            "extra": lambda: self.object(a="text", b=lambda: [self.plain("number")]),
        }  # fmt: skip
        return [self.object(**kinds, **own) for _ in range(self.chance.randint(1, 40))]

    def text(self):
        lines = self.many(
            lambda: self.value("url").replace("&#038;", "&amp;").replace("&amp;", "&")
        )
        return f"{A}\n" + "".join(line.partition("<")[0] + "\n" for line in lines)
