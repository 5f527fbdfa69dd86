"""Layouts and columns give what reading and writing each value by itself gives, in linear time."""

import csv
import io
import json
import random
import re
import resource
from contextlib import ExitStack
from datetime import UTC, datetime
from unittest import mock

import pytest

import convert
from benchmarks import workloads
from benchmarks.share import counting, is_input
from convert.formats.feeds import rescuing
from convert.formats.markup import scanner
from convert.formats.markup.layouts import cutting, optional
from convert.formats.markup.namespaces import URIS
from convert.formats.sitemap import writer
from convert.model import names
from tests.formats import generators
from tests.support import (
    SAMPLES,
    SHARED,
    A,
    B,
    C,
    needs_shared,
    pages,
    rss,
    run_process,
    save,
    url,
    urlset,
)

NOW = datetime(2025, 1, 1, tzinfo=UTC)
SWITCHES = {
    "formats.markup.layouts.Layouts.take": None,
    "formats.feeds.rescuing._ordinary_html": "",
    "formats.markup.repairs._tags_matter": True,
    "formats.sitemap.writer._are_regular": False,
    "formats.sitemap.writer._checked_by_layout": None,
    "formats.tables.records._Records._ordinary_columns": None,
    "formats.writer.ColumnWriter.are_ready": False,
    "model.kinds.ValueParser.regular": None,
    "storage.decoding._is_utf8": False,
    "storage.decoding._states_utf8": False,
    "values.date_spellings._around_clock": None,
    "values.dates.from_usual_rfc822": None,
    "values.urls._are_alike": False,
    "values.urls.all_plain": False,
    "report.Reporter.is_urgent": True,
}


def switched_off():
    stack = ExitStack()
    for name, result in SWITCHES.items():
        stack.enter_context(mock.patch(f"convert.{name}", return_value=result))
    stack.enter_context(
        mock.patch("convert.storage.chunks.CHUNK_SIZE", 97)
    )  # Each batch then has one record.
    return stack


def outcome(data, outputs=()):
    problems, rejects = [], io.BytesIO()
    report = convert.Report(on_problem=problems.append, rejects=rejects)
    stream = convert.read(io.BytesIO(data), report=report, keep_going=True, no_follow=True)
    found = [[(json.dumps(e.to_dict()), e.line, e.source, e.is_damaged) for e in stream]]
    found += [problems, report.to_dict(), rejects.getvalue()]
    found.append(list(convert.check(io.BytesIO(data), now=NOW, no_follow=True)))
    for to in outputs:
        file, report = io.BytesIO(), convert.Report()
        options = {"to": to, "keep_going": True, "no_follow": True, "updated": "2025-01-01"}
        try:
            convert.run(io.BytesIO(data), output=file, report=report, **options)
        except convert.ConvertError as error:
            found.append(str(error))
        found += [file.getvalue(), report.to_dict()]
    return found


def compare(data, outputs=()):
    """Return how many records there are, and how many of them took the fast path."""
    data = data.encode() if isinstance(data, str) else data
    fast = outcome(data, outputs)
    with switched_off():
        assert fast == outcome(data, outputs)
    with counting() as counts:
        list(
            convert.read(io.BytesIO(data), report=convert.Report(), keep_going=True, no_follow=True)
        )
    return counts.total(), counts["taken"]


def as_csv(records):
    file = io.StringIO()
    table = csv.DictWriter(file, list({key: 0 for record in records for key in record}))
    table.writeheader()
    for record in records:
        table.writerow({k: v if isinstance(v, str) else json.dumps(v) for k, v in record.items()})
    return file.getvalue()


DOCUMENTS = {
    "xml": generators.Generator.urlset,
    "index": generators.Generator.index,
    "rss": generators.Generator.rss,
    "atom": generators.Generator.atom,
    "jsonl": lambda generator: "".join(json.dumps(r) + "\n" for r in generator.records()),
    "json": lambda generator: json.dumps(generator.records(), indent=1),
    "csv": lambda generator: as_csv(generator.records()),
    "txt": generators.Generator.text,
}


@pytest.mark.parametrize("format", DOCUMENTS)
def test_on_and_off_give_the_same_entries_lines_reports_and_findings(format):
    records = taken = 0
    for seed in range(60 if format in ("xml", "rss", "atom") else 20):
        document = DOCUMENTS[format](generators.Generator(random.Random(seed)))
        outputs = ["index" if format == "index" else "xml", ("rss", "atom", "txt")[seed % 3]]
        counts = compare(document, outputs)
        records, taken = records + counts[0], taken + counts[1]
    assert records > 300
    assert taken > 0.6 * records


LINK = f'<xhtml:link href="{B}" hreflang="de" rel="alternate" />'
RICH = urlset(*[url(f"{A}/茶?a&amp;b", f"<priority>1</priority><lastmod>2024-03-05</lastmod>{LINK * 2}"
    f"<image:image><image:title>Thé</image:title><image:loc>{C}</image:loc></image:image>")] * 50)  # fmt: skip
LAYOUTS = {
    "any order, non-ASCII": RICH,
    "compact": RICH.replace("\n", ""),
    "indented with CRLF": RICH.replace("><", ">\r\n  <"),
    "comments": RICH.replace("</url>", "</url> <!-- one --> <!-- two -->"),
    "comments inside": re.sub("<loc>", lambda found: f"<!-- id {found.start()} --><loc>", RICH),
    "commented-out tags": RICH.replace("<loc>", "<!-- <priority>1</priority>\n<a b='c'> --><loc>"),
    "commented-out records": RICH.replace("</url>", f"</url><!-- <url><loc>{B}</loc></url> -->", 49),
    "a bare & in each": RICH.replace("&amp;", "&"),
    "HTML entities": RICH.replace("Thé", "Th&eacute;&nbsp;1 < 2\x0b"),
    "a base of its own in each": re.sub("<loc>", lambda found: f'<loc xml:base="{A}/{found.start()}">', RICH),
    "CDATA titles": RICH.replace("Thé", "<![CDATA[Thé & <b>more</b></url>]]>"),
    "empty CDATA": RICH.replace("Thé", "<![CDATA[]]>"),
    "CDATA over several lines": RICH.replace("Thé", "<![CDATA[Thé\n[1]\n&amp;]]>"),
    "CDATA among other text": RICH.replace("Thé", "\n <![CDATA[&lt;]]]]><![CDATA[>\n]]>&amp;<![CDATA[]]>"),
    "single quotes": RICH.replace('"', "'"),
    "padded values": RICH.replace("<loc>", "<loc>\n ").replace("</lastmod>", " </lastmod>"),
    "other prefixes": RICH.replace("image:", "im:").replace("xmlns:image", "xmlns:im"),
    "an undeclared prefix": RICH.replace("xmlns:image", "xmlns:other"),
    "a namespace in each link": RICH.replace(" href=", ' xmlns:x="urn:x" href='),
    "a repair in each": RICH.replace("2024-03-05", "2024-03-05 10:00:00"),
    "no meaning in each": RICH.replace(">1<", ">high<"),
    "prefixed core": urlset(*pages(50)).replace("<", "<s:").replace("<s:/", "</s:").replace("<s:?", "<?").replace("xmlns=", "xmlns:s="),
    "fields come and go": urlset(*[url(A, "<priority>1</priority>"), url(B, "<changefreq>never</changefreq>")] * 25),
}  # fmt: skip


@pytest.mark.parametrize("document", LAYOUTS.values(), ids=LAYOUTS)
def test_every_record_of_a_real_layout_is_taken(document):
    assert compare(document) == (50, 50)
    with mock.patch.object(cutting, "uniform", return_value=None):
        assert compare(document) == (50, 50)


TRAPS = [
    f'<xhtml:link rel="alternate" hreflang="de" href="<![CDATA[{B}]]>"/>',
    f'<xhtml:link rel="alternate" hreflang="de" href="{B}?a>b"/>',
    f'<xhtml:link rel="alternate" hreflang="de\n" href="{B}?a\tb"/>',
    f"<xhtml:link rel='alternate' title='say \"hi\"' href='{B}'/>",
    "<x:a xmlns:x='urn:x'>&am<![CDATA[p;]]></x:a>",
    "<x:a xmlns:x='urn:x'>&#38;amp;&#x26;lt;<![CDATA[&lt;]]>&#13;</x:a>",
    "<x:a xmlns:x='urn:x'><![CDATA[]]><![CDATA[]]></x:a>",
    "<x:a xmlns:x='urn:x' b='\ue0000\ue000'>\x01</x:a>",
    f"<x:a xmlns:x='urn:x'><image:image><image:loc>{C}</image:loc></image:image></x:a>",
    f"<image:image><image:loc>{C}</image:loc>{LINK}</image:image>",
    f"<image:image><image:title><![CDATA[a</image:title></image:image></url><url><loc><![CDATA[{C}]]></loc>",
    f"</url><!-- <![CDATA[ --><url><loc>{B}</loc></url><!-- ]]> --><url><loc>{C}</loc>",
    f"<!-- </url><url><loc>{B}</loc> -->",
    f"<!-- </url><url><loc>{B}?a&b</loc></url><url> -->",
    f"</url><!-- <url><loc>{B}</loc></url> <!-- c --> --><url><loc>{C}</loc>",
    f"<x:a xmlns:x='urn:x'>&<![CDATA[</url><url><loc>{B}?a&b</loc></url><url>]]></x:a>",
    f"&</URL><url><loc>{B}</loc>",
    "&<a>b</a&#1;>",
    f"&</urlset><urlset><url><loc>{B}</loc>",
    f"</url>&#1;<url><loc>{B}?a&b</loc>",
    f"</url ><url><loc>{B}</loc>",
    f"<url><loc>{B}</loc></url>",
    "<urlset>" * 20 + "</urlset>" * 20,
    "<image:image><![CDATA[]]></image:image>",
    "<x:a xmlns:x='urn:x' b='<!-- c -->'/>",
    "<x:a xmlns:x='urn:x'>a<!-- c -->b&am<!---->p;</x:a>",
]  # fmt: skip


@pytest.mark.parametrize("trap", TRAPS)
@pytest.mark.parametrize("every", [1, 7])
def test_markup_that_could_be_cut_in_the_wrong_place(trap, every):
    records = [url(page, LINK + trap * (n % every == 0)) for n, page in enumerate(pages(30))]
    compare(urlset(*records))


def test_each_record_resolves_against_its_own_base():
    bases = [f"{A}/{n}/" for n in range(30)] + ["http://[", "", "../x/", f"{A}/" + "x" * 900]
    links = ["p"] * 20 + ["n/a", "//[", B] + ["p"] * 11
    items = (
        f'<entry xml:base="{b}"><link href="{to}"/></entry>'
        for b, to in zip(bases, links, strict=True)
    )
    feed = f'<feed xmlns="http://www.w3.org/2005/Atom" xml:base="{C}">{"".join(items)}</feed>'
    assert compare(feed)[1] >= 30


def test_parts_under_two_prefixes_are_all_kept():
    image = f"<image:image><image:loc>{C}</image:loc></image:image>"
    other = image.replace("image:", "i:")
    records = [
        url(page, LINK + (other, image * (n % 3))[n > 900 and n % 2])
        for n, page in enumerate(pages(1000))
    ]
    data = urlset(*records).replace("<urlset ", f'<urlset xmlns:i="{URIS["image"]}" ')
    assert compare(data)[1] == 1000


def test_only_the_records_beyond_repair_are_left_to_the_scanner():
    oddities = {7: "<b>", 8: "?a&b", 60: "?a&b"}
    records = [url(page + oddities.get(n % 100, "")) for n, page in enumerate(pages(5000))]
    assert compare(urlset(*records)) == (5000, 4950)


def mixture(chance, usual, odd, most=8):
    """Return a few pieces in a random order, of which about one in ten is odd."""
    count = chance.randint(1, most)
    return "".join(chance.choice(usual if chance.randrange(10) else odd) for _ in range(count))


HTML = (
    ["<p>", "</p>", "<br>", "<br>", "<br/>", "<hr />", "Tea ", "\n", "é", "茶", "&amp;", "&lt;", "&#8217;", "it's", "</div>",
     f'<a href="{A}?a&amp;b=1" rel="nofollow">', "</a>", f'<img src="{C}" alt="it\'s \n a/" />', '<div class="">'],
    ["&", "&nbsp;", ">", "<", "&#39;", "&#038;", "&#146;", "&#160;", "&#195;&#169;", "Ã©", "\x92", "\x0b", "<P>", "<img src=x>", "<a rel=\"ME\">",
     '<a b="&amp;amp;&amp;#60;&quot;">', "<!-- more -->", "<![CDATA[<b>]]>", "<![CDATA[", "]]>", "<title>", "</title>", "<link>", "<item>",
     "</item>", "</channel>", "<o:p>", '<p xmlns="urn:x">', "<?php ?>", "&#10;", "</description>", '<a b="1" b="2">'],
)  # fmt: skip


def test_ordinary_html_is_read_as_feedparser_reads_it():
    chance, count = random.Random(1), 0
    for markup in (mixture(chance, *HTML) for _ in range(2000)):
        if html := rescuing._ordinary_html(markup):
            assert html == rescuing._through_feedparser(markup)
            count += 1
    assert count > 500


@pytest.mark.parametrize("seed", range(8))
def test_sections_are_put_back_in_their_own_records(seed):
    chance = random.Random(seed)
    texts = (
        ["<![CDATA[N]]>", "<![CDATA[<b>N</b>\n&amp; é]]>", "<![CDATA[[N]]]>", "<![CDATA[]]>", "<![CDATA[ ]]>", "&amp;", "&#38;lt;", "\n", "N;"],
        ["<![CDATA[", "]]>", "]]", ">", "&", "&am", "p;", "<![CDATA[</url>]]>", "<![CDATA[<!--]]>", "<!-- <![CDATA[N]]> -->", "-->"],
    )  # fmt: skip

    def image(number):
        title = mixture(chance, *texts, most=2).replace("N", str(number))
        return f"<image:image><image:loc>{C}</image:loc><image:title>{title}</image:title></image:image>"

    records = [
        url(f"<![CDATA[{page}]]>", "".join(image(n) for _ in range(1 if seed % 2 else n % 3)))
        for n, page in enumerate(pages(100))
    ]
    count, taken = compare(urlset(*records))
    assert taken > 0.5 * count


@pytest.mark.parametrize("seed", range(8))
def test_items_with_raw_html_are_rescued_alike(seed):
    chance = random.Random(seed)
    children = (
        ["<title>A & B</title>\n", "<category>c</category>", f'<enclosure url="{C}?a&b"/>', "\n"],
        ["junk", "<x:y>1</x:y>", "<guid>a<br></guid>", "<a b=c/>", "<µ>1</µ>", "<open>", "<!-- <a/> -->"],
    )  # fmt: skip
    items = [
        f"<link>{page}</link><description>{mixture(chance, *HTML)}</description>"
        + mixture(chance, *children, most=2)
        for page in pages(40)
    ]
    records, taken = compare(rss(*items), ["rss"])
    assert taken > 0.3 * records


@pytest.mark.parametrize("seed", range(6))
def test_optional_fields_are_read_alike_apart_from_their_items(seed):
    chance = random.Random(seed)
    fields = (
        [*(f"<g:f{n}> {n} &amp; é</g:f{n}>\n" for n in range(12)), "<g:id><![CDATA[<1>]]></g:id>", "<g:title/>", "<g:f1> </g:f1>"],
        ["<g:ship><g:f1>1</g:f1><g:to>DE</g:to></g:ship>", '<g:f1 a="b">2</g:f1>' * 2, "<title>T</title>", "<g:f2>a&b</g:f2>",
         *["<own><g:f3>3</g:f3></own>", "<g:f4>]]></g:f4>", "<g:f5>1</g:f6>", "<!-- <g:f7>7</g:f7> -->", "<_run0>a</_run0>",
           '<a b="<g:f1>1</g:f1>"/>'][seed : seed + 1]],
    )  # fmt: skip
    items = [f"{mixture(chance, *fields, most=2)}<link>{page}</link>{mixture(chance, *fields)}" for page in pages(150)]  # fmt: skip
    feed = rss(*items).replace("<rss ", '<rss xmlns:g="http://base.google.com/ns/1.0" ')
    with mock.patch.object(optional, "put_back", wraps=optional.put_back) as put_back:
        compare(feed)
    assert put_back.called or "<_run0>" in feed


def test_a_shop_feed_with_no_two_items_alike_is_taken_whole(tmp_path):
    workloads.write_xml(path := tmp_path / "shop.xml", "shop", 700)
    assert compare(path.read_bytes()) == (700, 700)


def test_extensions_are_checked_alike_by_layout():
    chance, count = random.Random(1), 0
    attributes = ["", ' a="1"', ' b="&amp;\'"'], [" c=' d=\"e\"'", ' f="&quot;>"', ' xmlns=""', ' g="\n"', ' y:h="1"']  # fmt: skip
    insides = (
        ["a", "&amp;", "\n", '"', "{}", "<x:b>1</x:b>", "<c/>", ' i="j"'],
        ["&quot;", "&#65;", ">", "\r", "\x01", "&", "<![CDATA[>&lt;<]]>", "<!-- >a< -->", "\ue000", "<d>"],
    )  # fmt: skip
    for _ in range(3000):
        tag = chance.choice(["x:a", "own", "loc", "mobile:mobile", "image:other"])
        own = mixture(chance, *attributes, most=2)
        text = f'<{tag} xmlns:x="urn:x"{own}>{mixture(chance, *insides, most=4)}</{tag}>'
        if checked := writer._checked_by_layout(text):
            assert checked == writer._checked(text)
            count += 1
    assert count > 1000


def test_the_samples():
    counts = [compare(path.read_bytes(), ["xml"]) for path in sorted(SAMPLES.rglob("*.*"))]
    assert sum(taken for _, taken in counts) > 0.9 * sum(records for records, _ in counts)


@needs_shared
@pytest.mark.parametrize(("folder", "share"), [("public", 0.95), ("cases", 0.8), ("reported", 0.8)])
def test_the_shared_files(folder, share):
    paths = [path for path in (SHARED / folder).rglob("*.*") if is_input(path)]
    counts = [compare(path.read_bytes()) for path in paths]
    assert sum(taken for _, taken in counts) >= share * sum(records for records, _ in counts)


IMAGE = f"<image:image><image:loc>{C}?a&amp;é</image:loc><image:title>T</image:title></image:image>"
WIDE = {
    "60 links": ("alternates", LINK, 60, 200),
    "40 images": ("images", f"<image:image><image:loc>{C}</image:loc></image:image>", 40, 200),
    "1,000 images": ("images", IMAGE, 1000, 6),
    "1,000 padded images": ("images", IMAGE.replace("</image:loc", " </image:loc"), 1000, 6),
    "1,000 images in CDATA": ("images", IMAGE.replace(">T<", "><![CDATA[T]]><"), 1000, 6),
}


@pytest.mark.parametrize("last", ["", "<a>&</a>"], ids=["regular", "broken at the end"])
@pytest.mark.parametrize(("field", "part", "width", "count"), WIDE.values(), ids=WIDE)
def test_wide_pages_across_several_windows(field, part, width, count, last):
    first, *others = pages(count)
    data = urlset(url(first, part * width), *(url(page, part * width + last) for page in others))
    done = run_process(save("a.xml", data), limits={resource.RLIMIT_CPU: 30})
    assert [len(entry[field]) for entry in done.entries] == [width] * count


PUMPED = [
    "<![CDATA[", "<![CDATA[]]>", "]]", "<!--", "</url><!---->", "</url><!-- -", ">", ">\n ", " ", '"', "'", "&", "&#1", "&amp;",
    "<image:image>", "<image:image ", "<image:image><a>", "<xhtml:link ", "<a b='c'/>", "<a/>", "xmlns:", "</url>", "<url>", IMAGE, LINK,
    "<![CDATA[]", "<![CDATA[\n]]>",
]  # fmt: skip


@pytest.mark.parametrize("part", PUMPED)
def test_a_pumped_part_keeps_every_pattern_linear(part):
    """The stretches are as long as possible, so quadratic time would take minutes."""
    pumped = part * (60_000 // len(part))
    records = [url(A, pumped), *pages(20), url(B, f"<x:a x='{pumped}'>{pumped}</x:a>")] * 4
    data = urlset(*records).removesuffix("\n").removesuffix("</urlset>") + f"<url><loc>{pumped}"
    assert run_process(save("a.xml", data), limits={resource.RLIMIT_CPU: 30}).code == 1


@pytest.mark.parametrize("part", [*PUMPED[:14], "<br>", '<a b="', "<a ", ' b="c"', "<!-- <a>", "a"])
def test_a_pumped_part_of_raw_html_keeps_every_pattern_linear(part):
    pumped = part * min(9_000, 60_000 // len(part))
    items = [f"<link>{A}</link><description><br>{pumped}</description>"] * 4
    done = run_process(save("a.rss", rss(*items)), limits={resource.RLIMIT_CPU: 30})
    assert done.code in (0, 1, 3)


MISFITS = {
    "every record": lambda n: "?a&b<?c?>",
    "every other": lambda n: "?a&b" + "<?c?>" * (n % 2),
    "one in 50": lambda n: "?a&b" + "<?c?>" * (n % 50 == 49),
    "mended, and yet no fit": lambda n: "?a&b" + "<!---->c" * (n % 50 == 49),
    "no layout twice": lambda n: f"</loc><x:a{n} xmlns:x='urn:x'/><loc>",
    "no value twice that decides": lambda n: f"</loc><x:a xmlns:x='urn:{n}'/><loc>",
}


@pytest.mark.parametrize("oddity", MISFITS.values(), ids=MISFITS)
def test_records_that_do_not_fit_are_cut_only_a_few_times(oddity):
    data = urlset(*(url(page + oddity(n)) for n, page in enumerate(pages(8000))))
    with mock.patch.object(cutting, "without_sections", wraps=cutting.without_sections) as cut:
        assert len(list(convert.read(io.BytesIO(data.encode()), report=convert.Report()))) == 8000
    assert 0 < sum(len(call.args[0]) for call in cut.call_args_list) < 20 * len(data)


def test_layouts_take_over_from_the_scanner_without_changing_a_result(monkeypatch):
    data = urlset(*(url(page, "<priority>0,5</priority>") for page in pages(40))).encode()
    from_the_start = outcome(data, ["xml"])
    monkeypatch.setattr(scanner, "RECORDS_BEFORE_LAYOUTS", 16)
    assert outcome(data, ["xml"]) == from_the_start
    with mock.patch.object(scanner, "parse_leniently", wraps=scanner.parse_leniently) as parse:
        assert len(list(convert.read(data))) == 40
    assert parse.call_count == 16


@pytest.mark.parametrize("choice", ["v", "{v}", "https://example.com/{v}", "enclosure.@url"])
def test_any_field_may_be_chosen_from_a_feed(choice):
    values = [B, "/1.jpg", "2024-03-05", "NULL", "", f"{A} {B}", "0.5", '[{"loc": "x"}]']
    items = (
        f'<link>{page}</link><v>{value}</v><enclosure url="{B}"/>'
        for page, value in zip(pages(24), values * 3, strict=True)
    )
    data = rss(*items).encode()

    def read(field):
        report = convert.Report()
        entries = convert.read(data, column={field: choice}, base_url=A, report=report)
        try:
            return [entry.to_dict() for entry in entries], report.to_dict()
        except convert.UsageError as error:
            return str(error)

    fields = [*names.MAPPABLE, "hreflang_de"]
    fast = list(map(read, fields))
    with switched_off():
        assert fast == list(map(read, fields))
    with counting() as counts:
        read("image_loc")
    assert counts["taken"] == 24
