"""The shape that docs/development.md describes."""

import ast
import re
import sys
import types
from typing import Annotated, TypedDict

import pytest

import convert
from convert import stages
from convert.cli import _exit_code, command, commands
from convert.cli.command import INPUTS, Command
from convert.formats import catalogue
from convert.jobs.diff import DiffOptions, diff_options
from convert.jobs.run import RunOptions, run_options
from convert.model.batch import Batch
from convert.options import Option, declared
from convert.stages.stage import Stage
from tests.support import PROJECT, A, B, locs, save

# Each may import only what stands after it.
LAYERS = "__main__ cli __init__ jobs reading writing stages pages context formats storage model values options report errors limits".split()
SOURCES = {
    path.relative_to(PROJECT / "convert").with_suffix("").parts: ast.parse(path.read_text("utf-8"))
    for path in PROJECT.glob("convert/**/*.py")
}


def imports(tree):
    """Every import of ours, inside functions too, as the steps below `convert`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0)
            for alias in node.names:
                top, *steps = ".".join(
                    filter(None, [getattr(node, "module", ""), alias.name])
                ).split(".")
                if top == "convert":
                    yield steps or ["__init__"]


def test_imports_point_down_the_pipeline():
    assert {steps[0] for steps in SOURCES} == set(LAYERS)
    found = [(steps, other) for steps, tree in SOURCES.items() for other in imports(tree)]
    assert len(found) > 500
    assert [pair for pair in found if LAYERS.index(pair[0][0]) > LAYERS.index(pair[1][0])] == []


def test_a_format_imports_no_other_and_opens_no_file():
    ours = {
        "delimited",
        "feeds",
        "html",
        "json",
        "llms",
        "manifest",
        "parquet",
        "robots",
        "sitemap",
        "text",
        "workbooks",
    }
    for steps, tree in SOURCES.items():
        if steps[0] == "formats" and steps[1] in ours:
            for other in imports(tree):
                assert other[0] != "storage", steps
                assert other[0] != "formats" or other[1] not in ours - {steps[1]}, steps
            assert "open" not in {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def test_nothing_outside_the_formats_tests_for_one_by_name():
    names = set(catalogue.names("reader") + catalogue.names("writer"))
    compared = [
        (steps, ast.unparse(node))
        for steps, tree in SOURCES.items()
        for node in ast.walk(tree)
        if steps[0] != "formats" and isinstance(node, ast.Compare)
        if ".name " in ast.unparse(node) or re.search(r"\bis (not )?catalogue\.", ast.unparse(node))
    ]
    assert compared
    assert [
        pair
        for pair in compared
        if "catalogue" in pair[1] or names & set(re.findall(r"'(\w+)'", pair[1]))
    ] == []


def test_the_manual_shows_the_tree():
    manual = (PROJECT / "docs/development.md").read_text("utf-8")
    shown = re.findall(r"(?m)^  (\w+)(?:/|\.py) ", manual)
    assert shown == [layer for layer in LAYERS if layer != "__main__"]


def test_the_keywords_types_match_the_table_stage_groups():
    assert declared(*run_options()).keys() == declared(RunOptions).keys()
    assert declared(*diff_options()).keys() == declared(DiffOptions).keys()


def test_a_new_stage_is_one_row(monkeypatch):
    class ShoutOptions(TypedDict, total=False):
        shout: Annotated[bool, Option("Write titles in capitals.")]

    def shout(batches, context):
        for batch in batches:
            for entry in batch.entries:
                entry.title = entry.title.upper()
            yield Batch(batch.entries, batch.info, batch.settle)

    row = Stage("Shout", ShoutOptions, lambda given, _: shout if given.get("shout") else None)
    with pytest.raises(TypeError, match="shout"):
        convert.run(shout=True)
    monkeypatch.setattr(stages, "STAGES", [row, *stages.STAGES])
    convert.run(save("a.csv", f"loc,title\n{A},tea\n{B},pot"), output="b.csv", shout=True, limit=1)
    assert [entry.title for entry in convert.read("b.csv")] == ["TEA"]
    title, groups = command.stage_groups(stages.STAGES)[0]
    assert (title, command.click_options(groups)[0].opts) == ("Shout", ["--shout"])


def test_a_new_command_is_one_module_and_one_row(monkeypatch, capsys):
    def count(inputs, **_):
        """Count entries."""
        print(len(locs(convert.read(inputs))))
        return 0

    module = types.SimpleNamespace(COMMAND=Command(count, INPUTS, [], ""))
    monkeypatch.setitem(sys.modules, f"{commands.__name__}.count", module)
    monkeypatch.setitem(commands.MODULES, "count", "count")
    assert _exit_code(["count", save("a.txt", f"{A}\n{B}")]) == _exit_code(["--help"]) == 0
    shown = capsys.readouterr().out
    assert shown.startswith("2\n")
    assert "stats, count." in " ".join(shown.split())
