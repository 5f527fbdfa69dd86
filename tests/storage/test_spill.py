from unittest import mock

from hypothesis import given, strategies as st

from convert.storage import spill


@given(st.lists(st.binary(max_size=30), max_size=300))
def test_the_sorter_agrees_with_sorted_through_several_passes(items):
    sizes = mock.patch.multiple(spill, PILE_BYTES=400, _BLOCK_BYTES=40, _MERGE_BYTES=700)
    with sizes, spill.Sorter(None) as sorter:
        for item in items:
            sorter.append(item)
        assert list(sorter) == sorted(items)
