"""Every example in the manual runs, and nothing is missing from it."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import convert
from convert import formats
from convert.addons.check import CHECK_CODES
from convert.advice import flag
from convert.cli.commands import MODULES, command_named
from convert.errors import EFFECTS
from convert.jobs.run import run_options
from convert.options import declared
from tests.support import COMMAND, PROJECT, SAMPLES, SITE, A, B, cli, files, recipe, save, urlset

KEY = "0123456789abcdef"
# The examples name no endpoint, and must never reach the real one.
WRAPPER = f"""#!/bin/sh
if [ "$1" = submit ]; then set -- "$@" --endpoint "$SITE/indexnow"; fi
exec {shlex.join(COMMAND)} "$@"
"""

PAGES = {
    path.name: path.read_text("utf-8")
    for path in [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]
}


def each_block(language):
    found = [
        pytest.param(block, id=f"{name}-{number}")
        for name, text in PAGES.items()
        for number, block in enumerate(re.findall(rf"(?ms)^```{language}\n(.*?)^```", text))
    ]
    assert found
    return pytest.mark.parametrize("block", found)


@pytest.fixture(autouse=True)
def _as_in_a_checkout(monkeypatch, server, s3):
    shutil.copytree(SAMPLES, "samples")
    Path(save("bin/sitemap-convert", WRAPPER)).chmod(0o755)
    monkeypatch.setenv("PATH", os.path.abspath("bin"), prepend=os.pathsep)
    monkeypatch.setenv("SITE", server.url)
    monkeypatch.setenv("BUCKET", s3.name)
    server.routes["/sitemap.xml"] = (SAMPLES / "pages.xml").read_bytes()
    monkeypatch.setenv("INDEXNOW_KEY", KEY)
    server.routes |= {f"/{KEY}.txt": KEY, "/indexnow": ""}
    save("changes.jsonl", json.dumps({"loc": f"{server.url}/new"}))


def shell(script):
    return subprocess.run(
        ["bash", "-ec", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


@each_block("sh")
def test_commands_succeed(block):
    done = shell("set -o pipefail\n" + block)
    assert done.returncode == 0, done.stdout


@each_block("console")
def test_transcripts_are_true(block):
    steps = re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:[^$].*\n)*)", block)
    assert steps
    assert [(command, shell(command).stdout) for command, _ in steps] == steps


@each_block("python")
def test_programs_run(block):
    assert "submit(" not in block  # No wrapper would keep it from the real endpoint.
    done = subprocess.run(
        [sys.executable, save("example.py", block)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_in_help_run(name):
    examples = re.findall(r"(?m)^  (sitemap-convert .*)", cli(*name.split(), "--help").out)
    assert examples
    assert {shell(example).returncode for example in examples} == {3 if name == "diff" else 0}


def test_the_engines_are_told_of_each_change_even_after_a_failed_night(server):
    script = recipe("Tell the engines what changed", "bash")

    def night(paths, answer=200):
        """Run the script, and return its exit status and the paths that it submitted."""
        sitemap = urlset(*(server.url + path for path in paths)) if paths else "<urlset><url>"
        server.routes |= {"/sitemap.xml": sitemap, "/indexnow": (answer, {}, "")}
        server.posted.clear()
        status = subprocess.run(["bash", "-c", script], capture_output=True).returncode
        sent = [url for body in server.posted for url in json.loads(body)["urlList"]]
        return status, [url.removeprefix(server.url) for url in sent]

    assert night(["/", "/old"]) == (0, [])
    assert night(["/", "/a"], answer=403) == (1, ["/a", "/old"])
    assert night(None) == (1, [])
    assert night(["/", "/a", "/b"]) == (0, ["/a", "/b", "/old"])
    assert night(["/", "/a", "/b"]) == (0, [])


def test_the_recipe_converts_only_the_files_that_changed():
    script = recipe("Only the files that changed", "bash")

    def night(**dropped):
        """Run the script, and return its exit status and the inputs that it tried."""
        time.sleep(0.05)  # File times are coarser than the clock.
        for site, text in dropped.items():
            os.utime(save(f"drop/{site}/sitemap.xml", text), (0, 0))
        status = subprocess.run(["bash", "-c", script], capture_output=True).returncode
        rows = json.loads(Path("report.json").read_text())["inputs"]
        return status, sorted(row["source"].split("/")[1] for row in rows)

    save("drop/README.md", "Put your files here.")
    assert night(a=urlset(A), b=urlset(B)) == (0, ["a", "b"])
    assert night() == (0, [])
    assert night(a=urlset(A, B), c="<urlset><url>") == (3, ["a", "c"])
    assert night(c=urlset(A)) == (0, ["a", "c"])
    assert night(b=urlset(A)) == (0, ["b"])
    os.rename(Path(save("staged/sitemap.xml", urlset(B))).parent, "drop/d")
    assert night() == (0, ["d"])
    assert cli("drop", "--out-dir=whole", "-t", "csv").code == 0
    assert files("converted") == files("whole")


def test_the_shop_recipe_gives_each_language_all_the_images_of_active_products():
    assert shell(recipe("A shop with images", "sh")).returncode == 0
    found = {e.loc: (len(e.images), len(e.alternates)) for e in convert.read("public/sitemap.xml")}
    assert found == {f"https://shop.example/{de}products/tea": (2, 3) for de in ("", "de/")}


def test_the_news_recipe_lists_only_what_was_published_in_the_last_two_days():
    command = recipe("Google News", "sh").partition("\n")[2]
    now = datetime.now(UTC)

    def night(**ages):
        rows = (
            f"https://news.example/{name},T,{now - timedelta(hours=age)},{now}\n"
            for name, age in ages.items()
        )
        save("articles.csv", "url,headline,published_at,updated_at\n" + "".join(rows))
        assert shell(command).returncode == 0
        return [entry.loc.rpartition("/")[2] for entry in convert.read("public/news.xml")]

    assert night(edited=49, fresh=47, scheduled=-1) == ["fresh"]
    assert night(edited=73) == []


def test_the_delta_recipe_may_run_twice():
    script = recipe("A daily delta", "sh")
    assert shell(script).returncode == 0
    first, listed = files("public"), {entry.loc for entry in convert.read("public/sitemap.xml.gz")}
    assert (len(listed), f"{SITE}/new" in listed, f"{SITE}/about" in listed) == (6, True, False)
    assert (shell(script.partition("\n")[2]).returncode, files("public")) == (0, first)


def first_cells(page):
    return re.findall(r"(?m)^\| (`.*?) \|", PAGES[page])


def test_every_option_is_documented_once_and_has_its_keyword():
    documented = re.findall(r"--[a-z-]+", " ".join(first_cells("options.md")))
    commands = map(command_named, MODULES)
    real = {
        name
        for command in commands
        for option in command.params
        for name in option.opts
        if name[:2] == "--"
    }
    assert sorted(documented) == sorted(real)
    named_elsewhere = {
        "--output",
        "--out-dir",
        "--root",
        "--inputs-from",
        "--jobs",
        "--report",
        "--rejects",
        "--quiet",
        "--version",
        "-h",
    }
    options = {option.opts[-1] for option in command_named("").params[1:]}
    assert options - named_elsewhere == set(map(flag, declared(*run_options())))


def test_every_problem_code_is_documented_once():
    listing = PAGES["problems.md"].partition("## The report")[0]
    assert sorted(re.findall(r"(?m)^\| `([a-z0-9-]+)` \|", listing)) == sorted(
        [*EFFECTS, *CHECK_CODES]
    )


def test_every_code_in_the_source_is_a_known_one():
    source = "".join(path.read_text("utf-8") for path in PROJECT.glob("convert/**/*.py"))
    before = r"(?:problem|leave_out|reporter\.add|Problem|notify|note|say|UnusableUrl|append\()\(\s*|\bcode ?= ?|yield \(?\s*"
    used = set(re.findall(rf'(?:{before})"([a-z][a-z0-9-]+)"', source))
    assert len(used) > 60
    assert used <= {*EFFECTS, *CHECK_CODES}


def test_every_format_and_public_name_is_documented():
    assert {f"`{row.name}`" for row in formats.registry()} <= set(first_cells("formats.md"))
    assert [name for name in convert.__all__ if f"`{name}" not in PAGES["python.md"]] == []


def test_links_lead_somewhere():
    for name, text in PAGES.items():
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", re.sub("`.*?`", "", text)):
            path = PROJECT / ("" if name == "README.md" else "docs") / (target or name)
            assert path.exists()
            assert not anchor or f"## {anchor.replace('-', ' ')}\n" in PAGES[path.name].lower()
