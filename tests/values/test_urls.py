import pytest
from hypothesis import given, strategies as st

from convert.values import urls

BASE = "https://example.com/shop/"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("HTTP://Example.com:80/a/../%7e", "HTTP://Example.com:80/a/../%7e"),
        ("cup", BASE + "cup"),
        ("cup.html?a=http://b", BASE + "cup.html?a=http://b"),
        ("../two words", "https://example.com/two words"),
        ("//cdn.example/a", "https://cdn.example/a"),
        ("www.other.example/a", "https://www.other.example/a"),
        ("example.com:8080/a", "https://example.com:8080/a"),
        ("node.js/intro", BASE + "node.js/intro"),
    ],
)
def test_resolve(text, expected):
    assert urls.resolve(text, BASE) == expected


@pytest.mark.parametrize(
    "text",
    ["N/A", "None", "null", "#REF!", "-", "not a url", "mailto:a@b.c", "javascript:x", "ftp://a.b/", "https://",
     "https:/a.b", "https://a b/", "https://a.b:99999/", "https://a.b/1 https://a.b/2", "//[", "https//a.b/c"],
)  # fmt: skip
def test_unusable_even_with_a_base(text):
    with pytest.raises(urls.UnusableUrl):
        urls.resolve(text, BASE)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://a.b/%fc%2F?x='y'#z", "https://a.b/%fc%2F?x='y'#z"),
        ("https://a.b/100%?a[]=é|#1#2", "https://a.b/100%25?a%5B%5D=%C3%A9%7C#1%232"),
        ("https://a.b/x\ny", "https://a.b/x%0Ay"),
        ("https://[::1]:8/ ", "https://[::1]:8/%20"),
        ("https://u:é@bücher.example", "https://u:%C3%A9@xn--bcher-kva.example"),
    ],
)
def test_encode(url, expected):
    assert urls.encode(url) == expected


ANY = st.text("aA/.%2eE?#é []@:", max_size=8).map("https://a.b/".__add__)


@given(
    st.lists(
        ANY | st.sampled_from(["https://A.b/x", "https://a.b", "https://a.b:443/"]),
        min_size=1,
        max_size=3,
    )
)
def test_encoding_happens_once_and_the_quick_checks_agree(many):
    encoded = list(map(urls.encode, many))
    assert list(map(urls.encode, encoded)) == encoded
    assert urls.all_publishable(many) == (encoded == many)
    assert urls.all_normal(many) == list(map(urls.normal, many)) == list(map(urls.normal, encoded))


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("HTTPS://A.b:443", "https://a.b/", True),
        ("https://a.b?x", "https://a.b/?x", True),
        ("https://a.b/%7e%c3%a9", "https://a.b/~é", True),
        ("https://bücher.example/", "https://xn--bcher-kva.example/", True),
        ("https://a.b/x/../y/./", "https://a.b/y/", True),
        ("https://a.b/a", "https://a.b/A", False),
        ("https://a.b/a", "https://a.b/a/", False),
        ("https://a.b/a%2Fb", "https://a.b/a/b", False),
        ("https://a.b/?a&b", "https://a.b/?b&a", False),
        ("https://a.b:80/", "https://a.b/", False),
        ("http://a.b/", "https://a.b/", False),
    ],
)
def test_sameness(one, other, same):
    assert (urls.normal(one) == urls.normal(other)) == same


@pytest.mark.parametrize(
    ("text", "published"),
    [
        ("https://https://example.com/a", "https://example.com/a"),
        ("http://https://example.com/a", "https://example.com/a"),
        ("https://https//example.com/a", "https://example.com/a"),
        ("https://www.https:/example.com/a", "https://example.com/a"),
        ("https://example.com\\shop\\a?b=\\", "https://example.com/shop/a?b=%5C"),
        ("https:\\\\example.com:8080\\a", "https://example.com:8080/a"),
        ("\\shop\\a", "https://example.com/shop/a"),
        ("..\\a", "https://example.com/a"),
        (
            "https://httpbin.example/https://a.example/",
            "https://httpbin.example/https://a.example/",
        ),
    ],
)
def test_a_doubled_scheme_and_backslashes_are_mended(text, published):
    assert urls.published(urls.resolve(text, "https://example.com/blog/")) == published


@pytest.mark.parametrize(
    "text", ["https://example.comhttps://other.example/a", "https://https://", "\\\\nas\\a", "\\N"]
)
def test_what_has_no_sure_repair_is_never_published(text):
    with pytest.raises(urls.UnusableUrl):
        urls.published(urls.resolve(text, "https://example.com/"))
