"""Advice names an option as whoever reads it would write it."""

import json
from pathlib import Path

import pytest

import convert
from convert.advice import advise
from tests.support import A, cli, save


def test_each_kind_of_option_has_both_spellings():
    advice = advise(
        "{}, {}, {} or {} in {}.txt", keep_going=True, base_url=None, from_="csv", header="A: b"
    )
    assert (
        advice.worded(for_command=True)
        == "--keep-going, --base-url, -f csv or --header 'A: b' in {}.txt"
    )
    assert (
        advice.worded(for_command=False)
        == "keep_going=True, base_url=, from_='csv' or header='A: b' in {}.txt"
    )


@pytest.mark.parametrize("is_batch", [False, True])
@pytest.mark.parametrize(
    ("text", "flag", "keyword"),
    [
        (
            f"{A}\n" * 20 + "/--base-url\n",
            "'/--base-url' is relative; pass --base-url",
            "'/--base-url' is relative; pass base_url=",
        ),
        ("", "pass --allow-empty", "pass allow_empty=True"),
    ],
)
def test_the_command_names_a_flag_and_python_a_keyword(text, flag, keyword, is_batch):
    name = save("pages", text)
    done = cli(name, "--report=r.json", *["--out-dir=out"] * is_batch)
    assert flag in done.err
    saved = json.loads(Path("r.json").read_text())
    assert flag in (saved["error"] or saved["problems"][0])["message"]
    with pytest.raises(convert.ConvertError) as raised:
        convert.batch(name, out_dir="out") if is_batch else list(convert.read(name))
    assert raised.value.message.endswith(keyword)
