import bz2
import gzip
import lzma
import random

import pytest
import zstandard

import convert
from tests.support import A, B, C, Drip, cli, files, locs, pages, parsed, save, urlset

CODECS = {
    "gzip": gzip.compress,
    "zstd": zstandard.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
}
each_codec = pytest.mark.parametrize("pack", CODECS.values(), ids=CODECS)
LIST = "".join(f"{page}\n" for page in pages(20_000)).encode()


@each_codec
@pytest.mark.parametrize(
    ("arrange", "code"),
    [
        (lambda pack: pack(LIST), None),
        (lambda pack: pack(LIST[:1000]) + pack(b"") + pack(LIST[1000:]), None),
        (lambda pack: pack(LIST[:1000]) + gzip.compress(LIST[1000:]) + b"\0" * 99, None),
        (lambda pack: gzip.compress(pack(LIST)), "extra-compression"),
        (lambda pack: pack(LIST) + b"\n<!-- cached -->", "trailing-junk"),
    ],
    ids=["plain", "members", "mixed and padded", "twice", "junk"],
)
def test_is_told_by_content(pack, arrange, code):
    entries, report = parsed(arrange(pack), "wrong.csv.zst")
    assert locs(entries) == pages(20_000)
    assert list(report.counts) == [code] * bool(code)


@each_codec
def test_a_cut_is_always_noticed_and_half_a_line_never_output(pack):
    first = pack(f"{A}\n".encode())
    data = first + pack(f"{B}\n{C}\n".encode())
    for end in set(range(len(data))) - {len(first)}:
        entries, report = parsed(data[:end], keep_going=True)
        assert report.failed_inputs == 1
        assert locs(entries) == [A, B, C][: len(entries)]


@each_codec
def test_a_few_bytes_at_a_time(pack):
    assert locs(convert.read(Drip(pack(A.encode()) + pack(b"/x"), 1))) == [A + "/x"]


def test_data_after_the_stream_is_not_passed_off_as_junk():
    with pytest.raises(convert.InputError, match="more data follows"):
        parsed(gzip.compress(urlset(A).encode()) + urlset(B).encode())


@pytest.mark.parametrize("suffix", [".gz", ".zst"])
def test_damage_to_what_we_wrote_is_noticed(suffix):
    convert.write(pages(2000), name := "a.txt" + suffix, level=1)
    data = bytearray(files()[name])
    data[-6 if suffix == ".gz" else -2] ^= 1
    with pytest.raises(convert.InputError, match="damaged"):
        parsed(bytes(data))


@pytest.mark.parametrize(
    ("suffix", "unpack"),
    [(".gz", gzip.decompress), (".zst", lambda d: zstandard.decompress(d, 10**8))],
)
def test_recompress_keeps_every_byte_and_is_reproducible(suffix, unpack):
    chance = random.Random(1)
    data = b"\xef\xbb\xbf<not xml\r\n" + b" ".join(
        chance.choices([chance.randbytes(9) for _ in range(999)], k=300_000)
    )
    save("in.bz2", bz2.compress(data))
    assert cli("in.bz2", "--recompress", "-o", "a" + suffix).code == 0
    convert.run(Drip(data, 999), output="b" + suffix, recompress=True)
    assert cli("in.bz2", "--recompress", "-o", "c" + suffix, "--level", 1).code == 0
    a, b, c = (files()[name + suffix] for name in "abc")
    assert unpack(a) == unpack(c) == data
    assert a == b != c
    assert cli("a" + suffix, "--recompress").raw == data


def test_gzip_holds_no_name_and_no_time():
    assert cli("--compress", "gzip", stdin=A).raw[3:8] == bytes(5)
