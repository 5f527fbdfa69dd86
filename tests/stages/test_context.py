"""Settings reach every step of a run, and stay with it."""

import io

import pytest

import convert
from tests.support import SITE, A, B, cli, files, locs, save, written

LOCAL = {"timezone": "Europe/Berlin", "date_order": "dmy"}
NOON = "2024-05-03T12:00:00+02:00"


def test_set_and_updated_are_read_as_an_inputs_dates_are():
    local = ("--timezone", "Europe/Berlin", "--date-order", "dmy")
    assert cli("--set", "lastmod=03/05/2024 12:00", *local, stdin=A).entries[0]["lastmod"] == NOON
    assert NOON in cli("--updated", "03/05/2024 12:00", "-t", "atom", *local, stdin=A).out
    assert cli("--set", "lastmod=03/05/2024", stdin=A).code == 2


@pytest.mark.parametrize(
    "stage", [iter, convert.dedupe, convert.sort, convert.select, convert.rewrite]
)
@pytest.mark.parametrize("is_read", [False, True])
def test_the_settings_of_write_reach_back_through_the_stages(stage, is_read):
    rows = [{"loc": "/a", "lastmod": "03/05/2024 12:00"}]
    source = convert.read(io.StringIO("loc,lastmod\n/a,03/05/2024 12:00")) if is_read else rows
    text, _ = written(stage(source), "jsonl", base_url=SITE, **LOCAL)
    assert text == f'{{"loc":"{A}","lastmod":"{NOON}"}}\n'


def test_what_read_was_given_comes_before_what_write_is():
    stream = convert.read(io.StringIO("/a"), base_url=SITE)
    assert written(convert.dedupe(stream), "txt", base_url="https://cdn.example")[0] == A + "\n"


@pytest.mark.parametrize(
    "wrong", [{"timezone": "Mars/Olympus"}, {"base_url": "x"}, {"date_order": "ymd"}]
)
def test_a_wrong_setting_is_refused_whatever_is_written(wrong):
    with pytest.raises(convert.UsageError):
        convert.write(convert.dedupe([A]), "a.xml", **wrong)


def test_strict_does_not_stick_to_the_report():
    report, name = convert.Report(), save("a.txt", f"{A}\nN/A\n{B}")
    with pytest.raises(convert.LossError):
        list(convert.read(name, report=report, strict=True))
    assert locs(convert.read(name, report=report)) == [A, B]


def used(stream):
    list(stream)


def failed(stream):
    next(stream)
    with pytest.raises(convert.LossError):
        next(stream)


SPENDERS = {
    "iterated": ("", used),
    "taken to the last": ("", next),
    "written": ("", lambda stream: convert.write(stream, io.BytesIO())),
    "closed": ("", lambda stream: stream.close()),
    "failed": ("\nN/A", failed),
}


@pytest.mark.parametrize("stage", [iter, convert.dedupe])
@pytest.mark.parametrize(("more", "spend"), SPENDERS.values(), ids=SPENDERS)
def test_a_spent_stream_does_not_empty_a_file(more, spend, stage):
    save("good.jsonl", "kept")
    spend(stream := convert.read(io.StringIO(A + more)))
    with pytest.raises(convert.UsageError, match="this stream"):
        convert.write(stage(stream), "good.jsonl")
    assert files() == {"good.jsonl": b"kept"}


def test_a_failed_stream_fails_again_behind_a_generator():
    failed(stream := convert.read(io.StringIO(A + "\nN/A")))
    with pytest.raises(convert.LossError):
        convert.write((entry for entry in stream), "a.jsonl")


def test_a_data_frame_is_not_written_as_its_column_names():
    class Frame(list):
        columns = ("loc", "title")

    with pytest.raises(TypeError, match="its rows"):
        convert.write(Frame(Frame.columns), "a.txt", base_url=SITE)
