"""The converter knows only the table of add-ons, and each can be taken out."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from convert.addons import _FOLDERS, ADDONS
from convert.advice import flag
from convert.cli.commands import MODULES, command_named
from tests.support import PROJECT, SAMPLES
from tests.test_architecture import SOURCES, imports

PACKAGE = PROJECT / "convert"
# What each add-on is for. `$SITE` serves samples/pages.xml and a key file.
USES = {
    "pages": "samples/site --base-url https://example.com/ -t txt",
    "migration": "samples/pages.xml --rewrite /about=/team --redirects r.conf",
    "check": "check samples/pages.txt",
    "submit": "submit $SITE/list.txt --base-url $SITE --key 0123456789 --endpoint $SITE/indexnow",
}
CONVERSIONS = [
    "samples/shop/sitemap_index.xml -t txt",
    "$SITE -o pages.xlsx",
    "samples/products.csv --column loc=https://shop.example/{category}/{slug} --base-url https://shop.example/ -o public/sitemap.xml --report r.json",
    "samples/pages.xml samples/blog.rss --dedupe --sort loc --strip-param utm_* --set priority=1 --drop title --join samples/pages.jsonl -o a.xml.gz",
    "samples/shop --out-dir converted -t csv --jobs 2",
    "diff samples/pages.xml samples/pages.xml",
    "index a.xml.gz -o all.xml --base-url https://example.com/",
    "stats samples/pages.xml",
    "--help",
]
SCRIPT = """
from convert import *
write(rewrite(dedupe(read("samples/pages.xml", "samples/blog.rss")), drop="title"), "b.xml.gz")
"""


def used_by(folder):
    """Return the other add-ons that this one imports."""
    own = (tree for steps, tree in SOURCES.items() if steps[:2] == ("addons", folder))
    found = {other[1] for tree in own for other in imports(tree) if other[0] == "addons"}
    return found & set(_FOLDERS) - {folder}


def test_the_table_lists_every_folder():
    assert (
        {path.parent.name for path in PACKAGE.glob("addons/*/__init__.py")}
        == set(_FOLDERS)
        == set(USES)
    )


def test_an_addon_uses_only_those_above_it():
    assert used_by("check")
    for place, folder in enumerate(_FOLDERS):
        assert used_by(folder) <= set(_FOLDERS[:place])


def test_the_converter_imports_only_the_table():
    found = {
        ("/".join(steps), other[1])
        for steps, tree in SOURCES.items()
        for other in imports(tree)
        if steps[0] != "addons" and other[0] == "addons"
    }
    assert found == {
        ("__init__", "ADDONS"),
        ("cli/commands/__init__", "ADDONS"),
        ("__init__", "typed"),
        ("stages/options", "typed"),
        ("report", "typed"),
    }


def test_the_converter_names_nothing_of_an_addon():
    def flags(names):
        return {flag(option.name) for name in names for option in command_named(name).params}

    commands = [name for addon in ADDONS for name in addon.commands]
    of_stages = {
        flag(name)
        for addon in ADDONS
        for stage, _ in addon.stages
        for name in stage.options.__annotations__
    }
    options = of_stages | (flags(commands) - flags(MODULES.keys() - commands))
    codes = {code for addon in ADDONS for text in addon.codes.values() for code in text.split()}
    codes |= {tally.name for addon in ADDONS for tally in addon.tallies}
    names = {*commands, *(name for addon in ADDONS for name in addon.api.values())}
    assert {"--probe", "--rewrite-map", "--live", "--endpoint"} < options
    in_prose = re.compile(
        "|".join([*(rf"{each}\b" for each in options), rf"`({'|'.join(names)})\b", "(?i:indexnow)"])
    )
    found = []
    for steps, tree in SOURCES.items():
        if steps[0] != "addons":
            strings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}
            text = PACKAGE.joinpath(*steps).with_suffix(".py").read_text("utf-8")
            found += [(steps, word) for word in strings & {*codes, *names}]
            found += [(steps, match[0]) for match in in_prose.finditer(text)]
    assert found == []


@pytest.mark.parametrize("folders", [*([each] for each in _FOLDERS), _FOLDERS], ids="+".join)
def test_deleting_a_folder_and_its_row_removes_an_addon(folders, server):
    removed = {each for each in _FOLDERS if each in folders or used_by(each) & set(folders)}
    shutil.copytree(PACKAGE, "copy/convert")
    shutil.copytree(SAMPLES, "samples")
    table = Path("copy/convert/addons/__init__.py")
    for folder in removed:
        shutil.rmtree(table.with_name(folder))
        table.write_text(table.read_text().replace(f'    "{folder}",\n', ""))
    server.routes |= {
        "/sitemap.xml": (SAMPLES / "pages.xml").read_bytes(),
        "/list.txt": f"{server.url}/a\n",
        "/0123456789.txt": "0123456789",
        "/indexnow": "",
    }

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": os.path.abspath("copy")}
        return subprocess.run(
            [sys.executable, *arguments], env=environment, capture_output=True, text=True
        )

    def command(line):
        done = python("-m", "convert", *line.replace("$SITE", server.url).split())
        assert "Traceback" not in done.stderr
        return done

    assert [(line, done.stderr) for line in CONVERSIONS if (done := command(line)).returncode] == []
    assert python("-c", SCRIPT).stderr == ""
    assert {folder for folder, line in USES.items() if command(line).returncode} == removed
    assert ("gone" in json.loads(Path("r.json").read_text())) == ("migration" not in removed)


@pytest.mark.parametrize("output", [[], ["-o", "sitemap.xml.gz"]])
def test_a_small_conversion_loads_only_what_it_needs(output):
    script = """
import json, sys
from convert.cli import _exit_code
assert _exit_code(sys.argv[1:]) == 0
json.dump({name: getattr(module, "__file__", None) for name, module in sys.modules.items()}, open("loaded", "w"))
"""
    subprocess.run(
        [sys.executable, "-c", script, SAMPLES / "pages.xml", *output],
        check=True,
        capture_output=True,
    )
    loaded = json.loads(Path("loaded").read_text())
    ours = [path for name, path in loaded.items() if name.partition(".")[0] == "convert"]
    assert 5_000 < sum(Path(path).read_text("utf-8").count("\n") for path in ours) < 15_000
    assert [
        name
        for name in loaded
        if re.match(r"convert\.(addons\.\w+\.|storage\.http)|frostwork|urllib3", name)
    ] == []
