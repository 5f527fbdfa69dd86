"""What holds for every option, and the options that choose among problems."""

import pytest

import convert
from convert.cli import _exit_code
from convert.cli.commands import MODULES, command_named
from tests.support import SITE, A, B, cli, files, index, locs, pages, save, urlset

WITH_VALUES = [
    pytest.param(name, option, id=f"{name} {option.opts[-1]}")
    for name in MODULES
    for option in command_named(name).params
    if option.param_type_name == "option" and not option.is_flag
]


@pytest.mark.parametrize(("name", "option"), WITH_VALUES)
def test_a_repeated_option_adds_up_or_is_wrong_usage(name, option, capsys):
    values = list(getattr(option.type, "choices", ["1", "2"]))[:2]
    arguments = [word for value in values for word in (option.opts[-1], value)]
    arguments += ["a", "b"] if name in ("diff", "index") else []
    if "Repeatable" in option.help:
        parsed = command_named(name).make_context(name, arguments).params[option.name]
        assert list(map(str, parsed)) == values
    else:
        assert _exit_code([*name.split(), *arguments]) == 2
        assert f"{option.opts[-1]} is given 2 times" in capsys.readouterr().err


def test_children_and_fields_add_up_and_one_name_takes_one_value():
    save("i.xml", index(*(f"{SITE}/{name}.xml" for name in "abc")))
    for name in "abc":
        save(f"{name}.xml", urlset(f"{SITE}/{name}"))
    done = cli(
        "i.xml",
        "--children",
        "/a",
        "--children",
        "/b",
        "--fields",
        "loc",
        "--fields",
        "title",
        "-t",
        "csv",
    )
    assert done.out.split() == ["loc,title", f"{A},", f"{B},"]
    with pytest.raises(convert.UsageError, match="'title' two values"):
        convert.rewrite([A], set=["title=a", "title=b"])


MESSY = "\n".join([*pages(20), "N/A", *[f"{SITE}/a b"] * 5])


def test_quiet_shows_losses_and_hides_repairs():
    done = cli("-t", "txt", "-q", stdin=MESSY)
    assert (done.code, [line.split(": ")[1] for line in done.err.splitlines()]) == (3, ["bad-url"])


def test_an_ignored_code_is_silent_and_does_not_decide_the_exit():
    done = cli(
        "-t", "txt", "--strict", "--ignore", "bad-url,url-encoded", "--rejects", "r", stdin=MESSY
    )
    assert (done.code, done.err) == (0, "26 read, 25 written, 1 left out\n")
    assert b"N/A" in files()["r"]
    assert len(locs(convert.read(MESSY.encode(), ignore="bad-url"))) == 25


def test_ignoring_a_loss_does_not_lift_the_guards():
    with pytest.raises(convert.LossError, match="over a tenth"):
        convert.write([A, "N/A"], "s.xml", ignore="bad-url")


@pytest.mark.parametrize("command", [[], ["stats"], ["diff", "-"]], ids=str)
def test_fail_on_makes_any_code_a_failure(command):
    done = cli(*command, save("a.txt", MESSY), "--fail-on", "bad-url", stdin=A)
    assert (done.code, "a.txt:21: bad-url" in done.err) == (1, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ignore": "bad-ur"}, "did you mean bad-url"),
        ({"fail_on": "zzz"}, "no problem code"),
        ({"ignore": "cut-off"}, "cannot be ignored"),
        ({"ignore": "junk", "fail_on": "junk"}, "both"),
        ({"fail_on": "duplicate"}, "only check"),
    ],
)
def test_codes_that_cannot_be_meant_are_wrong_usage(options, message):
    with pytest.raises(convert.UsageError, match=message):
        convert.read("a.txt", **options)


def test_keep_going_without_a_report_raises():
    inputs = (save("a.txt", A), "missing.txt")
    for job in (lambda *a, **k: list(convert.read(*a, **k)), convert.run, convert.stats):
        with pytest.raises(convert.ConvertError, match=r"missing\.txt"):
            job(inputs, keep_going=True)


@pytest.mark.parametrize("name", MODULES)
def test_short_help_fits_a_screen_and_long_help_has_every_option(name):
    short, long = (cli(*name.split(), flag).out for flag in ("-h", "--help"))
    assert len(short.splitlines()) <= 45
    assert all(part in short for part in ("Examples:", "--base-url", "--help lists them all"))
    options = [each for each in command_named(name).params if each.param_type_name == "option"]
    assert [option.opts for option in options if option.opts[-1] not in long] == []
    assert "--timeout" not in short
