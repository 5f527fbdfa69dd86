"""Valid UTF-8 is UTF-8, and a guess never decides a URL."""

import io

import pytest

import convert
from convert.storage import decoding
from convert.storage.chunks import Chunks
from tests.support import SITE, A, B, Drip, cli, files, locs, pages, parsed, rss, save, url, urlset

CAFE = f"{SITE}/café"
anywhere = pytest.mark.parametrize("before", [0, 200, 20_000])


def table(before, *rows):
    return (
        b"url,title\n"
        + "".join(f"{page},T\n" for page in pages(before)).encode()
        + b"\n".join(rows)
    )


@anywhere
@pytest.mark.parametrize("size", [100, 1 << 20])
@pytest.mark.parametrize("title", ["Crème brûlée für 2 €, it’s", "Café"])
def test_a_western_spreadsheet_with_accents_in_its_titles(before, size, title):
    report = convert.Report()
    data = table(before, f'{A},"{title}"'.replace('"Café"', "Café").encode("cp1252"))
    assert list(convert.read(Drip(data, size), report=report))[-1].title == title
    assert [(p.code, p.line) for p in report.problems] == [("guessed-encoding", before + 2)]


@anywhere
@pytest.mark.parametrize(
    ("word", "encoding"), [("café", "cp1252"), ("чай", "cp1251"), ("绿茶", "gbk")]
)
def test_a_guess_never_decides_a_url(before, word, encoding):
    name = save("a.csv", table(before, f"{SITE}/{word},T\n".encode(encoding)))
    done = cli(name, "-o", "a.xml")
    assert (done.code, list(files())) == (1, [name])
    guess = done.err.partition("pass --encoding ")[2].partition(";")[0]
    assert f"{SITE}/{word.encode(encoding).decode(guess)}" in done.err
    assert cli(name, "--encoding", encoding, "--strict").locs[-1] == f"{SITE}/{word}"


@pytest.mark.parametrize(
    "data",
    [urlset(A, url(B, f"<image:image><image:loc>{CAFE}</image:loc></image:image>")),
     urlset(url(B, f'<xhtml:link rel="amphtml" href="{CAFE}"/>')), rss(f"<link>{CAFE}</link>"), CAFE],
)  # fmt: skip
def test_nor_any_other_url_in_any_format(data):
    with pytest.raises(convert.InputError, match="unknown-encoding"):
        parsed(data.encode("cp1252"))


def test_nor_one_of_a_rewrite_map():
    with pytest.raises(convert.InputError, match="unknown-encoding"):
        list(convert.rewrite([A], rewrite_map=io.BytesIO(f"{A},{CAFE}\n".encode("cp1252"))))


@pytest.mark.parametrize("between", [0, 500])
@pytest.mark.parametrize("order", [1, -1])
def test_one_stray_byte_never_turns_into_wrong_text_with_success(between, order):
    for good in (f"{CAFE},T", f"{A},Café"):
        rows = [good.encode(), *[f"{A},T".encode()] * between, f"{B},It".encode() + b"\x92s"]
        done = cli(stdin=table(0, *rows[::order]))
        assert done.code in (1, 3)
        assert "--encoding" in done.err
        assert not any("Ã" in loc for loc in done.locs)


@pytest.mark.parametrize(
    "data",
    [
        f"url,head\n{CAFE},<meta charset=iso-8859-1>\n",
        urlset(CAFE).replace("UTF-8", "ISO-8859-1"),
        f"\ufeff{CAFE}",
    ],
)
def test_valid_utf8_is_utf8_whatever_it_says(data):
    entries, report = parsed(data)
    assert (locs(entries), report.counts) == ([CAFE], {})


@pytest.mark.parametrize("wrap", [b"%s\n%s\n", b"[%s,%s]"])
def test_json_is_utf8_and_a_damaged_value_is_a_finding_if_it_is_written(wrap):
    data = wrap % (
        f'{{"loc":"{B}","title":"Cr'.encode() + b'\xe8me"}',
        f'{{"loc":"{CAFE}"}}'.encode(),
    )
    done = cli(stdin=data)
    assert (done.code, done.entries) == (3, [{"loc": B, "title": "Cr\ufffdme"}, {"loc": CAFE}])
    assert "damaged-value: title" in done.err
    for more in (["-t", "xml"], ["--drop", "title"], ["--fields", "loc"], ["--exclude", "/b"]):
        assert cli(*more, stdin=data).code == 0
    assert cli("--dedupe", "--sort", "loc", stdin=data).code == 3


def test_undecodable_bytes_cost_a_url_and_a_stored_replacement_character_nothing():
    entries, report = parsed(urlset(A, CAFE).encode("cp1252"), encoding="utf-8")
    assert (locs(entries), report.counts["bad-url"]) == ([A], 1)
    assert cli("--strict", stdin=f'{{"loc":"{A}","title":"\ufffd"}}').code == 0


@pytest.mark.parametrize("charset", [None, "UTF-8", "utf8", "latin1", "utf-16"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize(
    "prolog",
    [
        "",
        '<?xml version="1.0"?>',
        "<?xml version='1.0' encoding='Utf-8'?>",
        '<?xml version="1.0" encoding = "latin1"?>',
        '<?xml version="1.0" encoding="utf-16"?>',
    ],
)
def test_the_short_cuts_for_utf8_change_no_result(prolog, encoding, charset, monkeypatch):
    def decoded():
        decoder = decoding.Decoder(None, charset, may_guess=True)
        text = "".join(decoder.decode(Chunks([f"{prolog}<a>café</a>".encode(encoding)], b"")))
        return text, decoder.encoding, decoder.is_guessed

    with_short_cuts = decoded()
    monkeypatch.setattr(decoding, "_states_utf8", lambda *_: False)
    monkeypatch.setattr(decoding, "_is_utf8", lambda _: False)
    assert decoded() == with_short_cuts


@pytest.mark.parametrize(("encoding", "word"), [("cp1252", "über"), ("gbk", "联通")])
def test_the_encoding_of_one_input_does_not_spoil_another_in_utf8(encoding, word):
    legacy = save("a.csv", f"url\n{SITE}/{word}\n".encode(encoding))
    done = cli(legacy, save("b.xml", urlset(f"{SITE}/café")), "--encoding", encoding)
    assert (done.code, done.locs) == (0, [f"{SITE}/{word}", f"{SITE}/café"])
