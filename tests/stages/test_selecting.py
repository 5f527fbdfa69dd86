import pytest

from tests.support import A, B, C, cli, files

TABLE = f"""Address,Last Modified,priority,Status Code,image_loc
{A},2024-03-05T23:30:00Z,0.50,200,{A}.png
{B},2024-03-06,0.8,301,
{C},,,,
"""


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--include", "/a", "--include", "/b", "--exclude", "b$"], [A]),
        (["--since", "2024-03-06"], [B]),
        (["--until", "2024-03-05"], [A, C]),
        (["--since", "2024-03", "--until", "2024-03"], [A, B]),
        (["--where", "Status Code=200"], [A]),
        (["--where", "status_code!=200"], [B, C]),
        (["--where", "Status Code~^[23]", "--where", "Address!~a$"], [B]),
        (["--where", "priority=.5"], [A]),
        (["--where", "lastmod="], [C]),
        (["--where", "images.loc~png$"], [A]),
        (["--where", "images!="], [A]),
        (["--where", "title=x"], []),
        (["--where", "Status Code>=301"], [B]),
        (["--where", "Status Code < 1000"], [A, B]),
        (["--where", "priority>0.5"], [B]),
        (["--where", "priority<=50e-2"], [A]),
        (["--where", "lastmod<=2024-03-05"], [A]),
        (["--where", "lastmod>2024-03-05"], [B]),
        (["--where", "lastmod>=2024", "--where", "lastmod<2025"], [A, B]),
        (["--limit", 2], [A, B]),
        (["--limit", 0], []),
    ],
    ids=str,
)
def test_conditions(arguments, expected):
    done = cli(*arguments, stdin=TABLE)
    assert (done.code, done.locs) == (0, expected)


@pytest.mark.parametrize("condition", ["Statsu=200", "Statsu!=200"])
def test_a_misspelt_column_is_an_error(condition):
    done = cli("--where", condition, "-o", "a.csv", stdin=TABLE)
    assert (done.code, files()) == (2, {})
    assert "'Status Code'" in done.err


@pytest.mark.parametrize(("zone", "expected"), [("UTC", [B]), ("Asia/Tokyo", [A, B])])
def test_since_and_until_are_in_the_zone(zone, expected):
    assert cli("--since", "2024-03-06 00:00", "--timezone", zone, stdin=TABLE).locs == expected
    until = cli("--until", "2024-03-06 00:00", "--timezone", zone, stdin=TABLE).locs
    assert until == ([A, B, C] if zone == "UTC" else [C])


@pytest.mark.parametrize(
    ("cell", "condition", "passes"),
    [("1,234,567", ">1000000", True), ("34.6%", "<35", True), ("1,234", ">1", True), ("n/a", "<1", False),
     ("25/03/2024", ">2024-03-05", True), ("2026-03-20 09:00", "<2026-03-20", False), ("1,234", ">10", None),
     ("03/05/2024", ">2024-04-01", None), ("1", ">many", None)],
)  # fmt: skip
def test_cells_compare_as_people_write_them_or_the_doubt_is_named(cell, condition, passes):
    done = cli("--where", f"Own{condition}", stdin=f"url;Own\n{A};{cell}\n")
    assert (done.code, done.locs) == ((2, []) if passes is None else (0, [A] * passes))
