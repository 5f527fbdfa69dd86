import pytest
from hypothesis import given, strategies as st

from convert.values import dates
from tests import strategies
from tests.support import A, cli, parsed

SPELLINGS = {
    "2024": ["2024"],
    "2024-03": ["2024-03", "March 2024"],
    "2024-02-29": ["2024-02-29"],
    "2024-03-05": ["2024/3/5", "05.03.2024", "5.3.24", "20240305", "5-Mar-24", "March 5th, 2024", "2024年3月5日", "45356"],
    "2024-03-25": ["25/03/2024", "3/25/2024"],
    "2024-03-05T14:30:00": ["2024-03-05 14:30", "Mar 5, 2024 2:30 PM", "Tue Mar  5 14:30:00 2024"],
    "2024-03-05T14:30:00Z": ["2024-03-05t14:30z", "20240305T143000Z", "1709649000", "1709649000.0", "1709649000.0000000000"],
    "2024-03-05T14:30:00.250Z": ["1709649000250", "2024-03-05T14:30:00,250Z", "/Date(1709649000250)/"],
    "2024-03-05T14:30:00.25Z": ["1709649000.25"],
    "2024-03-05T14:30:00.250001Z": ["1709649000250001"],
    "2024-03-05T14:30:00+01:00": [
        "Tue Mar 5 14:30:00 2024 +0100", "Tue Mar 05 14:30:00 CET 2024", "Tue Mar 05 14:30:00 2024 CET", "Tue Mar  5 02:30:00 PM CET 2024",
        "2024-03-05 14:30:00 +0100 CET", "2024-03-05 14:30:00 +0100 +01 m=+0.000012", "2024-03-05T14:30+01:00[Europe/Paris]",
        "05/Mar/2024:14:30:00 +0100", "2024-03-05 14:30:00 +01:00",
    ],
    "2024-03-05T14:30:00+00:00": ["Tue, 05 Mar 2024 14:30:00 GMT", "5 Mar 2024 14:30 -0000", "2024-03-05 14:30:00 UTC"],
    "2024-03-05T14:30:00+02:00": ["2024-03-05 14:30:00+02", "5 Mar 2024 14:30 CEST", "Tue Mar 05 2024 14:30:00 GMT+0200 (EET)"],
    "2024-03-05T14:20:31": ["5.3.2024 14.20.31", "5.3.2024 klo 14.20.31", "05.03.2024, kl. 14.20.31", "Tue 5 Mar 24 14.20.31"],
    "2024-03-05T08:20:31.5+05:30": ["2024-03-05T08.20.31.5+05:30", "2024-03-05 8.20.31.5 +05.30"],
    "2024-03-06T00:00:00Z": ["2024-03-05T24:00:00Z"],
    None: ["0001-01-01T00:00:00Z", "Mon, 01 Jan 0001 00:00:00 +0000"],
}  # fmt: skip


@pytest.mark.parametrize(
    ("text", "iso"), [(text, iso) for iso in SPELLINGS for text in SPELLINGS[iso]]
)
def test_spellings(text, iso):
    assert dates.parse(text) == iso


@pytest.mark.parametrize(
    "text",
    [
        "2023-02-29",
        "2024-13-01",
        "5",
        "soon",
        "2024-03-05T14.50",
        "2024-03-05 0.50",
        "2024-03-05 06.03.2024",
        "2024-03-05T25:00Z",
        "2024-03-05 10:00 IST",
        "2024-03-05T10:00+15:00",
    ],
)
def test_nothing_is_invented(text):
    entries, report = parsed(f"loc\tlastmod\n{A}\t{text}")
    assert entries == [{"loc": A, "extra": {"invalid_lastmod": text}}]
    assert report.counts == {"invalid-value": 1}


def test_of_the_spellings_in_a_table_only_a_day_number_is_a_repair():
    texts = [text for texts in SPELLINGS.values() for text in texts if text[2:3] != "/"]
    _, report = parsed("loc\tlastmod\n" + "".join(f"{A}\t{text}\n" for text in texts))
    assert [problem.message[:7] for problem in report.problems] == ["'45356'"]


def test_an_ambiguous_date_needs_the_order():
    data = f"loc,lastmod\n{A},03/05/2024\n"
    done = cli(stdin=data)
    assert (done.code, done.entries) == (
        3,
        [{"loc": A, "extra": {"invalid_lastmod": "03/05/2024"}}],
    )
    assert "<stdin>:2: ambiguous-date" in done.err
    assert parsed(data, date_order="dmy")[0][0]["lastmod"] == "2024-05-03"
    assert parsed(data, date_order="mdy")[0][0]["lastmod"] == "2024-03-05"


def test_timezone_applies_to_zoneless_times_alone():
    given = ["2024-01-05T10:00:00", "2024-07-05T10:00:00.5", "2024-07-05", "2024-07-05T10:00:00Z"]
    entries, _ = parsed(
        "loc,lastmod\n" + "".join(f"{A},{text}\n" for text in given), timezone="Europe/Berlin"
    )
    assert [entry["lastmod"] for entry in entries] == [
        given[0] + "+01:00",
        given[1] + "+02:00",
        *given[2:],
    ]


@given(
    st.lists(
        strategies.dates | st.sampled_from(["2024", "2024-03", "2024-01-01T00:00:00+14:00"]),
        min_size=1,
    )
)
def test_newest_compares_instants(isos):
    assert dates.instant(dates.newest(isos)) == max(map(dates.instant, isos))


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("Mi, 06 Nov 2024 14:30:00 MEZ", "2024-11-06T14:30:00+01:00"),
        ("Di., 05 Mär 2024 09:00 MESZ", "2024-03-05T09:00:00+02:00"),
        ("mar, 15 gen 2024 08:15:00 HKT", "2024-01-15T08:15:00+08:00"),
        ("mardi 6 août 2024", "2024-08-06"),
        ("miércoles, 4 de diciembre de 2024", "2024-12-04"),
        ("5. Okt. 2024", "2024-10-05"),
        ("5 mrt 2024", "2024-03-05"),
        ("1851-09-18", "1851-09-18"),
    ],
)
def test_other_languages_and_zones(text, iso):
    assert dates.parse(text) == iso


@pytest.mark.parametrize(
    "text",
    ["1402-12-15", "1445-08-24T10:00:00Z", "2567-03-05", "5 jui 2024", "5 Mar 2024 10:00 IST"],
)
def test_other_calendars_and_names_with_two_meanings_are_no_dates(text):
    with pytest.raises(dates.UnusableDate):
        dates.parse(text)
