"""The shape that docs/development.md describes."""

import ast
import re
import sys
import types
from collections import defaultdict
from typing import Annotated, TypedDict

import pytest

import convert
from convert import stages
from convert.account import TALLIES
from convert.addons import typed
from convert.addons.typed import AddedOptions, AddedRewriteOptions
from convert.api import public
from convert.cli import _exit_code, command, commands
from convert.cli.command import INPUTS, Command
from convert.formats import Format, catalogue
from convert.jobs.diff import DiffOptions, diff_options
from convert.jobs.run import RunOptions, run_options
from convert.model.batch import Batch
from convert.options import Option, declared
from convert.stages.stage import Stage
from tests.support import PROJECT, A, B, files, locs, save

# A layer may import only the layers that stand after it.
LAYERS = "__main__ cli __init__ jobs reading writing stages context formats storage model values api options report account lazy threads errors advice limits".split()
SOURCES = {
    path.relative_to(PROJECT / "convert").with_suffix("").parts: ast.parse(path.read_text("utf-8"))
    for path in PROJECT.glob("convert/**/*.py")
}


def imports(tree):
    """Yield each import from our package, even in a function, as its path below `convert`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0)
            for alias in node.names:
                top, *steps = ".".join(
                    filter(None, [getattr(node, "module", ""), alias.name])
                ).split(".")
                if top == "convert":
                    yield steps if steps and steps != ["__version__"] else ["__init__"]


def test_imports_point_down_the_pipeline():
    assert {steps[0] for steps in SOURCES} == {*LAYERS, "addons"}
    found = [(steps, other) for steps, tree in SOURCES.items() for other in imports(tree)]
    found = [pair for pair in found if "addons" not in (pair[0][0], pair[1][0])]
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


def offenders(is_offence, exempt):
    """Return the place and code of each offending node, outside the layer that is exempt."""
    return [
        f"{'/'.join(steps)}.py:{node.lineno}: {ast.unparse(node)}"
        for steps, tree in SOURCES.items()
        for node in ast.walk(tree)
        if steps[0] != exempt and is_offence(node)
    ]


def has_offence(is_offence, code):
    return any(map(is_offence, ast.walk(ast.parse(code))))


def compares_with_a_format(node):
    """Return whether this compares with one of the catalogue's formats, or with a format's name."""
    if not isinstance(node, ast.Compare):
        return False
    operands = [node.left, *node.comparators]
    operands += [item for operand in operands for item in getattr(operand, "elts", [])]
    texts = [ast.unparse(operand) for operand in operands]
    constants = "|".join(key for key, value in vars(catalogue).items() if isinstance(value, Format))
    if any(re.fullmatch(rf"(\w+\.)*catalogue\.({constants})(\.name)?", text) for text in texts):
        return True
    names = map(repr, catalogue.names("reader") + catalogue.names("writer"))
    return any(text.endswith(".name") for text in texts) and not set(texts).isdisjoint(names)


def test_nothing_outside_the_formats_tests_for_a_particular_one():
    assert offenders(compares_with_a_format, exempt="formats") == []


@pytest.mark.parametrize("sign", ["==", "!=", "is", "is not", "in", "not in"])
@pytest.mark.parametrize(
    "other", ["catalogue.INDEX", "catalogue.INDEX.name", "(None, catalogue.INDEX)", "['xml']"]
)
def test_a_comparison_with_a_format_is_recognized(sign, other):
    ours = "format.name" if "xml" in other else "format"
    assert has_offence(compares_with_a_format, f"{ours} {sign} {other}")
    assert has_offence(compares_with_a_format, f"{other} {sign} {ours}")


def adds_to_a_report(node):
    """Return whether this adds to an attribute of something that is named like a report or an account."""
    adders = {"append", "extend", "insert", "update", "add", "setdefault"}
    match node:
        case ast.AugAssign(target):
            pass
        case ast.Call(ast.Attribute(target, method)) if method in adders:
            pass
        case ast.Assign([target], ast.BinOp(a, _, b)) if ast.unparse(target) in map(
            ast.unparse, (a, b)
        ):
            pass
        case _:
            return False
    return bool(re.search(r"(report|account)(\.\w|\)\[)", ast.unparse(target)))


def test_only_the_reporter_adds_to_a_report_or_an_account():
    assert offenders(adds_to_a_report, exempt="report") == []


@pytest.mark.parametrize(
    "code",
    [
        "report.read += 1",
        "self._report.counts[code] += 1",
        "context.reporter.report.files.append(name)",
        "report.unheld.update(counts)",
        "report.has_findings |= True",
        "report.files = report.files + more",
        "vars(report)[name] += 1",
        "reporter.account.empty_inputs.append(name)",
    ],
)
def test_an_addition_to_a_report_is_recognized(code):
    assert has_offence(adds_to_a_report, code)


def test_no_class_name_is_defined_twice():
    modules = defaultdict(list)
    for steps, tree in SOURCES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                modules[node.name].append("/".join(steps))
    assert {name: found for name, found in modules.items() if len(found) > 1} == {}


def test_every_module_has_a_docstring():
    assert ["/".join(steps) for steps, tree in SOURCES.items() if not ast.get_docstring(tree)] == []


def test_the_manual_shows_the_tree():
    manual = (PROJECT / "docs/development.md").read_text("utf-8")
    shown = re.findall(r"(?m)^  (\w+)(?:/|\.py) ", manual)
    assert shown == [*LAYERS[1:], "addons"]


def test_the_keywords_types_match_the_table_stage_groups():
    assert (
        declared(*run_options()).keys()
        == declared(RunOptions, AddedOptions, AddedRewriteOptions).keys()
    )
    assert declared(*diff_options()).keys() == declared(DiffOptions, AddedRewriteOptions).keys()


def test_type_checkers_see_every_public_name():
    repeated = {steps[-1] for steps in imports(SOURCES["__init__",])} - {"ADDONS", "*"}
    assert sorted([*repeated, *typed.__all__]) == convert.__all__
    assert list(typed.AddedCounts.__annotations__) == [tally.name for tally in TALLIES]
    assert [name for name in convert.__all__ if getattr(convert, name).__name__ != name] == []


def test_a_new_stage_is_one_row(monkeypatch):
    class ShoutOptions(TypedDict, total=False):
        shout: Annotated[bool, Option("Write titles in capitals.")]

    def shout(batches, context):
        for batch in batches:
            for entry in batch.entries:
                entry.title = entry.title.upper()
            yield Batch(batch.entries, batch.info, batch.settle)

    row = Stage("Shout", ShoutOptions, lambda options, _: shout if options.get("shout") else None)
    with pytest.raises(TypeError, match="shout"):
        convert.run(shout=True)
    monkeypatch.setattr(stages, "STAGES", [row, *stages.STAGES])
    run = public(*run_options())(convert.run.__wrapped__)  # As if it were imported only now.
    run(save("a.csv", f"loc,title\n{A},tea\n{B},pot"), output="b.csv", shout=True, limit=1)
    assert [entry.title for entry in convert.read("b.csv")] == ["TEA"]
    title, groups = command.stage_groups(stages.STAGES)[0]
    assert (title, command.click_options(groups)[0].opts) == ("Shout", ["--shout"])


@pytest.mark.parametrize("options", [{}, {"limit": 1}, {"sort": "loc"}])
@pytest.mark.parametrize("is_looped_over", [False, True])
def test_a_stage_that_forgets_to_settle_fails(options, is_looped_over):
    def forgetful(batches, context):
        for batch in batches:
            yield Batch(batch.entries, batch.info)

    stream = convert.read(save("a.txt", f"{A}\n{B}\n"))
    stream = stream.through(forgetful, stream.run_settings)
    steps = stages.parse_steps(stages.STAGES, options, stream.run_settings.values)
    stream = stages.chain_steps(stream, steps, stream.run_settings)
    with pytest.raises(RuntimeError, match="did not settle"):
        list(stream) if is_looped_over else convert.write(stream, "b.txt")
    assert list(files()) == ["a.txt"]


def test_a_failure_that_the_caller_handles_is_not_blamed_on_a_stage():
    with (
        convert.read(save("a.txt", A)) as stream,
        pytest.raises(convert.LossError, match="not-sitemaps"),
    ):
        convert.write(stream, "i.xml", to="index")


def test_a_new_command_is_one_module_and_one_row(monkeypatch, capsys):
    def count(inputs, **_):
        """Count entries."""
        print(len(locs(convert.read(inputs))))
        return 0

    module = types.SimpleNamespace(COMMAND=Command(count, INPUTS, [], ""))
    monkeypatch.setitem(sys.modules, "count", module)
    monkeypatch.setitem(commands.MODULES, "count", "count")
    assert _exit_code(["count", save("a.txt", f"{A}\n{B}")]) == _exit_code(["--help"]) == 0
    shown = capsys.readouterr().out
    assert shown.startswith("2\n")
    assert ": count, diff," in " ".join(shown.split())
