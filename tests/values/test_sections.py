import pytest

import convert
from convert.values.sections import section
from tests.support import SITE, files, save


@pytest.mark.parametrize(
    ("path", "base", "expected"),
    [
        ("/blog/tea", None, "blog"),
        ("/blog/tea/", None, "blog"),
        ("/about", None, ""),
        ("/post-name/", None, ""),
        ("/post-name/?next=/a/b#/c/", None, ""),
        ("/post-name/index.html", None, ""),
        ("", None, ""),
        ("/de/blog/tee", f"{SITE}/de/", "blog"),
        ("/de/impressum/", "http://www.example.com/de/", ""),
        ("/en/blog/tea", f"{SITE}/de/", "en"),
        ("/de/blog/tee", "https://other.example/de/", "de"),
        ("/th%C3%A9/blog/a", f"{SITE}/thé/", "blog"),
    ],
)
def test_a_section_is_the_first_folder_below_the_base(path, base, expected):
    assert section(SITE + path, base) == expected


def test_split_by_stats_and_llms_agree():
    source = save("a.txt", "\n".join(f"{SITE}/de/{path}" for path in ("one/", "two/", "blog/a")))
    base = {"base_url": f"{SITE}/de/"}
    assert convert.stats(source, **base).sections == {
        "example.com/de/": 2,
        "example.com/de/blog/": 1,
    }
    convert.run(source, output="out/s.xml", split_by="section", **base)
    assert list(files("out")) == ["s-00001.xml", "s-blog-00001.xml", "s.xml"]
    convert.run(source, output="llms.txt", **base)
    headings = [line for line in files()["llms.txt"].splitlines() if line.startswith(b"## ")]
    assert headings == [b"## Pages", b"## Blog"]
