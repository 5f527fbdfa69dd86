"""An API's dump that was saved as one file for each page."""

import json

import pytest

from tests.support import A, B, C, cli


@pytest.mark.parametrize(("count", "status"), [(3, 0), (2, 3), (1, 3)])
def test_only_the_last_input_can_have_missing_pages(tmp_path, count, status):
    urls = [A, B, C][:count]
    paths = [tmp_path / f"p{number}.json" for number in range(count)]
    for path, url in zip(paths, urls, strict=True):
        path.write_text(json.dumps({"data": [{"url": url}], "has_more": url != C}))
    result = cli(*map(str, paths), "-t", "txt")
    assert (result.code, result.out.split()) == (status, urls)
    assert ("missing-pages" in result.err) == (status == 3)
    assert ("more-pages" in result.err) == (count > 1)
