import pytest

from convert.values.same_page import loose_spellings

PAGE = "https://example.com/tea"


@pytest.mark.parametrize("any_origin", [False, True])
@pytest.mark.parametrize("any_file_ending", [False, True])
def test_only_the_named_differences_depend_on_the_caller(any_origin, any_file_ending):
    def is_alike(other):
        ours, theirs = loose_spellings(
            [PAGE, other], any_origin=any_origin, any_file_ending=any_file_ending
        )
        return ours == theirs

    assert is_alike("https://example.com/Tea/")
    assert {is_alike(start + "example.com/tea") for start in ("http://", "https://www.")} == {
        any_origin
    }
    assert {is_alike(PAGE + end) for end in (".html", ".HTM", "/index.html", "/index")} == {
        any_file_ending
    }
    assert not any(map(is_alike, (PAGE + "s", PAGE + ".php", PAGE + "/a", PAGE + "?a")))
