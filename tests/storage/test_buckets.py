import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import convert
from tests.s3 import KEY, SECRET
from tests.support import SAMPLES, SITE, A, B, cli, files, index, locs, pages, save, urlset

SPLIT = {"max_urls": 100, "base_url": SITE}


def republish_reversed(s3):
    options = "-o", f"{s3.bucket}/s.xml", "--max-urls=100", "--base-url", SITE
    return cli(*options, stdin="\n".join(pages(200)[::-1]))


def test_shards_go_first_then_the_index_and_then_stale_ones_go(s3):
    name = f"{s3.bucket}/maps/s.xml.gz"
    result = convert.write(pages(300), name, **SPLIT)
    shards = [f"maps/s-0000{number}.xml.gz" for number in "123"]
    assert result.files == [f"{s3.bucket}/{key}" for key in (*shards, "maps/s.xml.gz")]
    assert s3.changes == [("PUT", key) for key in (*shards, "maps/s.xml.gz")]
    s3.changes.clear()
    convert.run(name, output=name, limit=150, **SPLIT)
    assert s3.changes == [("PUT", shards[1]), ("PUT", "maps/s.xml.gz"), ("DELETE", shards[2])]
    assert (locs(convert.read(name)), files()) == (pages(150), {})


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("s.xml", "application/xml"),
        ("s.xml.gz", "application/gzip"),
        ("llms.txt", "text/plain; charset=utf-8"),
    ],
)
def test_the_content_type_is_set_even_if_the_bytes_are_there(s3, name, kind):
    convert.write([A], name)
    s3.put(name, files()[name], ContentType="binary/octet-stream")
    assert convert.write([A], f"{s3.bucket}/{name}").report.changed
    assert s3.objects() == {name: (kind, files()[name])}
    assert "ContentEncoding" not in s3.client.head_object(Bucket=s3.name, Key=name)
    assert convert.write([A], f"{s3.bucket}/{name}").report.unchanged


def test_wherever_a_path_goes(s3):
    s3.put("in.csv", f"url\n{A}\nN/A\n" + "\n".join(pages(20)))
    s3.put("map.csv", f"{A},{B}\n")
    named = {
        "rewrite-map": "map.csv",
        "output": "s.txt",
        "index": "i.xml",
        "report": "r.json",
        "rejects": "x.jsonl",
        "redirects": "m.csv",
    }
    options = [f"--{option}={s3.bucket}/{name}" for option, name in named.items()]
    assert cli(f"{s3.bucket}/in.csv", *options, "--base-url", SITE).code == 3
    found = s3.objects()
    assert set(found) == {"in.csv", "s-00001.txt", *named.values()} - {"s.txt"}
    assert json.loads(found["r.json"][1])["left_out"] == 1
    assert cli("index", s3.bucket, "-o", f"{s3.bucket}/all.xml", "--base-url", SITE).code == 0
    assert cli(f"{s3.bucket}/all.xml").locs == [B, *pages(20)]
    assert files() == {}


def test_bad_input_uploads_nothing(s3):
    name = f"{s3.bucket}/s.xml"
    convert.write(pages(300), name, **SPLIT)
    s3.changes.clear()
    Path("temp").mkdir()
    with pytest.raises(convert.CutOffError):
        convert.run(
            save("cut.xml", urlset(*pages(500)[::-1])[:-20]), output=name, temp_dir="temp", **SPLIT
        )
    with pytest.raises(convert.LossError, match="shrunk"):
        convert.write([A], name, temp_dir="temp", **SPLIT)
    with pytest.raises(convert.UsageError, match="a child of"):
        convert.run(name, output=f"{s3.bucket}/s-00001.xml")
    assert (s3.changes, files("temp")) == ([], {})


@pytest.mark.parametrize(
    ("method", "key"),
    [("PUT", "s-00002.xml"), ("PUT", "s.xml"), ("DELETE", "s-00003.xml"), ("GET", "s-00001.xml")],
)
def test_a_failure_midway_puts_the_old_files_back(s3, method, key):
    convert.write(pages(300), f"{s3.bucket}/s.xml", **SPLIT)
    before = s3.objects()
    s3.refuses = lambda asked, path, _: asked == method and path.endswith("/" + key)
    done = republish_reversed(s3)
    s3.refuses = lambda *_: False
    assert (done.code, s3.objects()) == (1, before)
    assert done.err.startswith(f"{s3.bucket}/{key}: store-failed: ")
    assert (done.err.count("\n"), KEY in done.err, SECRET in done.err) == (1, False, False)


def test_an_upload_that_breaks_off_publishes_no_part(s3):
    s3.refuses = lambda method, path, query: "partNumber=2" in query
    large = ({"loc": A, "title": os.urandom(100_000).hex()} for _ in range(100))
    with pytest.raises(convert.ConvertError, match="store-failed"):
        convert.write(large, f"{s3.bucket}/a.jsonl")
    assert ("PUT", "a.jsonl") in s3.changes
    assert (s3.objects(), s3.client.list_multipart_uploads(Bucket=s3.name).get("Uploads")) == (
        {},
        None,
    )


def test_what_cannot_be_put_back_is_named(s3):
    convert.write(pages(200), f"{s3.bucket}/s.xml", **SPLIT)
    s3.changes.clear()
    s3.refuses = lambda method, *_: method == "PUT" and bool(s3.changes)
    done = republish_reversed(s3)
    assert done.code == 1
    assert f"{s3.bucket}/s-00001.xml: may have changed, and could not be put back" in done.err


def test_a_profile_gives_the_keys(s3, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert "Unable to locate credentials" in cli("-o", f"{s3.bucket}/s.xml", stdin=A).err
    monkeypatch.setenv(
        "AWS_SHARED_CREDENTIALS_FILE",
        save("keys", f"[tea]\naws_access_key_id={KEY}\naws_secret_access_key={SECRET}\n"),
    )
    monkeypatch.setenv("AWS_PROFILE", "tea")
    assert (cli("-o", f"{s3.bucket}/s.xml", stdin=A).code, list(s3.objects())) == (0, ["s.xml"])


def test_what_is_missing_is_said(s3):
    assert (
        cli(f"{s3.bucket}/a.xml").err == f"{s3.bucket}/a.xml: unreadable: there is no such object\n"
    )
    assert "bucket does not exist" in cli("-o", "s3://no-such-bucket/a.xml", stdin=A).err
    assert "is a folder" in cli("-o", s3.bucket, stdin=A).err


@pytest.mark.parametrize(
    "name", ["s3://id:se/cret@b/a.xml", "s3://secret@b/a.xml", "s3://b/a.xml?sv=1&sig=secret"]
)
def test_credentials_in_a_name_are_refused_and_not_shown(s3, name):
    for done in (cli(name), cli("-o", name, stdin=A)):
        assert (done.code, "cret" in done.err) == (2, False)


def test_a_fetched_document_never_leads_into_a_bucket(s3, server):
    s3.put("private.xml", urlset(A))
    asked = []
    s3.refuses = lambda *request: asked.append(request)
    child = f"{s3.bucket}/private.xml"
    server.routes |= {
        "/i.xml": index(child),
        "/r.xml": (302, {"Location": child}, ""),
        "/robots.txt": f"Sitemap: {child}",
    }
    for path in ("/i.xml", "/r.xml", "/robots.txt"):
        assert (cli(server.url + path).code, cli("index", server.url + path).out.count("s3:")) == (
            1,
            0,
        )
    assert asked == []


def test_a_key_cannot_lead_out_of_a_local_folder(s3):
    s3.put("in//etc/a.txt", A)
    with pytest.raises(convert.InputError, match="is no file name"):
        convert.batch(f"{s3.bucket}/in", out_dir="out")


def upload_shop(s3):
    for path in SAMPLES.glob("shop/*.xml*"):
        s3.put(f"in/de/{path.name}", path.read_bytes())
    s3.put("in/list.txt", "\n".join([*pages(20), "N/A"]))
    s3.put("in/.hidden", "x")


def assert_converted(s3):
    names = [
        f"out/de/{name}.xml.gz" for name in ("pages-de", "pages-en", "pages-fr", "sitemap_index")
    ]
    assert [key for key in s3.objects() if key.startswith("out/")] == [*names, "out/list.xml.gz"]
    assert len(list(convert.read(f"{s3.bucket}/{names[-1]}"))) == 18
    assert gzip.decompress(s3.objects()["out/list.xml.gz"][1]).count(b"<url>") == 20


def test_a_prefix_is_a_folder_for_a_batch(s3):
    upload_shop(s3)
    done = cli(
        f"{s3.bucket}/in/",
        "--out-dir",
        f"{s3.bucket}/out",
        "-t",
        "xml",
        "--compress=gzip",
        "--jobs=2",
    )
    assert done.code == 3
    assert_converted(s3)


ON_DASK = """
import os, sys, convert
from distributed import Client

if __name__ == "__main__":
    with Client(n_workers=2, host="127.0.0.1", dashboard_address="127.0.0.1:0") as client:
        client.run(os.chdir, os.path.abspath("elsewhere"))
        report = convert.Report(rejects=sys.stdout.buffer)
        convert.batch(sys.argv[1] + "/in", out_dir=sys.argv[1] + "/out", to="xml", compress="gzip", executor=client.get_executor(), report=report)
    sys.exit(report.failed_inputs)
"""


def test_dask_workers_need_no_shared_disk(s3):
    upload_shop(s3)
    Path("elsewhere").mkdir()
    done = subprocess.run(
        [sys.executable, save("job.py", ON_DASK), s3.bucket], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert (json.loads(done.stdout)["record"], list(files())) == ({"loc": "N/A"}, ["job.py"])
    assert_converted(s3)


@pytest.mark.parametrize(
    ("scheme", "package", "extra"),
    [("s3", "s3fs", "s3"), ("gs", "gcsfs", "gcs"), ("az", "adlfs", "azure")],
)
def test_without_the_extra_the_message_says_how_to_install_it(scheme, package, extra):
    program = f"import sys; sys.modules[{package!r}] = None; from convert.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, f"{scheme}://b/a.xml"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr.split("; ")[-1]) == (
        2,
        f"run: pip install 'sitemap-convert[{extra}]'\n",
    )
