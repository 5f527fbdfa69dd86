"""A run that stops early counts only the entries that it used, and only their problems."""

import pytest

import convert
from tests.support import save


@pytest.mark.parametrize("limit", [1, 10, 19, 20])
def test_a_limit_counts_no_repair_past_its_last_entry(limit):
    source = save("relative.txt", "".join(f"/page-{number}\n" for number in range(20)))
    result = convert.run(source, output="out.jsonl", base_url="https://example.com/", limit=limit)
    assert len(list(convert.read("out.jsonl"))) == limit
    assert result.report.counts == {"resolved-url": limit}
