import asyncio
import gzip
import json
import os
import socket
import subprocess
import sys
import zlib
from pathlib import Path

import brotli
import pytest

import convert
from convert.storage import buckets
from convert.storage.sources import locate
from tests.clouds import KEY, SECRET, Stored
from tests.support import (
    SAMPLES,
    SITE,
    A,
    B,
    cli,
    files,
    index,
    locs,
    pages,
    run_process,
    save,
    urlset,
)

SPLIT = {"max_urls": 100, "base_url": SITE}
PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress}


def only(*schemes):
    return pytest.mark.parametrize("cloud", schemes, indirect=True)


@pytest.fixture
def waits(monkeypatch):
    """The pauses that the clients ask for between tries. They are recorded, and not taken."""
    asked, sleep = [], asyncio.sleep

    async def skip(seconds, *more):
        asked.append(seconds)
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", skip)
    return asked


@pytest.fixture
def new_clients(cloud):
    """For a test that changes the credentials or the endpoint."""
    cloud.forget_clients()
    yield
    cloud.forget_clients()


def fail(cloud, action, key, fault="refuse"):
    cloud.fault = lambda request: request[:2] == (action, key) and fault


def failure(function, *arguments, **options):
    """Return the message of the `store-failed` error that a call must raise."""
    with pytest.raises(convert.ConvertError) as caught:
        function(*arguments, **options)
    message = str(caught.value)
    assert caught.value.code == "store-failed", message
    assert not any(part in message for part in ("\n", KEY, SECRET, "dummy:")), message
    return message


def read_all(name):
    return locs(convert.read(name))


def republish_reversed(cloud):
    return convert.write(pages(200)[::-1], f"{cloud.bucket}/s.xml", **SPLIT)


def pack_in_place(cloud):
    """Store every object with Content-Encoding: gzip, as many deploy scripts do."""
    for key, stored in cloud.objects().items():
        cloud.put(key, gzip.compress(stored.body), "text/xml", "gzip", "max-age=60")


def test_shards_go_first_then_the_index_and_then_stale_ones_go(cloud):
    name, top = f"{cloud.bucket}/maps/s.xml.gz", "maps/s.xml.gz"
    result = convert.write(pages(300), name, **SPLIT)
    shards = [f"maps/s-0000{number}.xml.gz" for number in "123"]
    assert result.files == [f"{cloud.bucket}/{key}" for key in (*shards, top)]
    assert cloud.changes == [("upload", key) for key in (*shards, top)]
    cloud.changes.clear()
    convert.run(name, output=name, limit=150, **SPLIT)
    assert cloud.changes == [("upload", shards[1]), ("upload", top), ("delete", shards[2])]
    assert (read_all(name), files()) == (pages(150), {})


@pytest.mark.parametrize(
    ("cloud", "name", "kind"),
    [
        ("s3", "s.xml", "application/xml"),
        ("s3", "llms.txt", "text/plain; charset=utf-8"),
        ("gs", "s.xml.gz", "application/gzip"),
        ("az", "llms.txt", "text/plain; charset=utf-8"),
    ],
    indirect=["cloud"],
)
def test_the_content_type_is_set_even_if_the_bytes_are_there(cloud, name, kind):
    convert.write([A], name)
    cloud.put(name, files()[name], "binary/octet-stream")
    assert convert.write([A], f"{cloud.bucket}/{name}").report.changed
    assert cloud.objects() == {name: Stored(files()[name], kind)}
    assert convert.write([A], f"{cloud.bucket}/{name}").report.unchanged


@pytest.mark.parametrize(
    ("cloud", "encoding"),
    [("s3", "gzip"), ("gs", "gzip"), ("az", "gzip"), ("gs", "deflate"), ("az", "br")],
    indirect=["cloud"],
)
def test_an_object_with_a_content_encoding_is_read_whole(cloud, encoding, monkeypatch):
    monkeypatch.setattr(buckets, "_BLOCK", 400)  # So that it takes several requests.
    cloud.put("a.txt", PACKERS[encoding]("\n".join(pages(500)).encode()), content_encoding=encoding)
    assert locs(convert.read(f"{cloud.bucket}/a.txt", strict=True)) == pages(500)


def test_a_replaced_object_loses_its_content_encoding_and_keeps_its_cache_control(cloud):
    name = f"{cloud.bucket}/s.xml"
    cloud.put("s.xml", urlset(*pages(500), *pages(5)))
    pack_in_place(cloud)
    convert.run(name, output=name, dedupe=True)
    convert.write(pages(500), "s.xml")
    assert cloud.objects() == {
        "s.xml": Stored(files()["s.xml"], "application/xml", None, "max-age=60")
    }
    assert convert.run(name, output=name).report.unchanged


def test_the_same_bytes_under_a_content_encoding_are_not_unchanged(cloud):
    convert.write([A], "s.xml.gz")
    cloud.put("s.xml.gz", files()["s.xml.gz"], "application/gzip", "gzip")
    assert convert.write([A], f"{cloud.bucket}/s.xml.gz").report.changed
    assert cloud.objects() == {"s.xml.gz": Stored(files()["s.xml.gz"], "application/gzip")}


def test_the_guards_count_all_of_an_object_with_a_content_encoding(cloud):
    cloud.put("s.xml", urlset(*pages(500)))
    pack_in_place(cloud)
    with pytest.raises(convert.LossError):
        convert.write(pages(200), f"{cloud.bucket}/s.xml")


@pytest.mark.parametrize(("fault", "encoding"), [("cut", "gzip"), ("shorten", None)])
def test_a_cut_download_is_an_error(cloud, fault, encoding, waits):
    name, text = f"{cloud.bucket}/a.txt", "\n".join(pages(500)).encode()
    cloud.put("a.txt", gzip.compress(text) if encoding else text, content_encoding=encoding)
    fail(cloud, "download", "a.txt", fault)
    assert "the download" in failure(read_all, name)
    failure(convert.write, pages(500), name)
    assert cloud.changes == []


def test_an_object_that_is_replaced_during_the_download_is_an_error(cloud, monkeypatch):
    monkeypatch.setattr(buckets, "_BLOCK", 400)
    cloud.put("a.txt", "\n".join(pages(50)))
    downloads = []

    def replace_before_the_second_block(request):
        if request.action == "download":
            downloads.append(request)
            if len(downloads) == 2:
                cloud.put("a.txt", "\n".join(pages(50)[::-1]))

    cloud.fault = replace_before_the_second_block
    assert "was replaced or removed" in failure(read_all, f"{cloud.bucket}/a.txt")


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
    assert set(found) == {"in.csv", "s-00001.txt", ".s.txt.files", *named.values()} - {"s.txt"}
    assert json.loads(found["r.json"].body)["left_out"] == 1
    assert cli("index", s3.bucket, "-o", f"{s3.bucket}/all.xml", "--base-url", SITE).code == 0
    assert read_all(f"{s3.bucket}/all.xml") == [B, *pages(20)]
    assert files() == {}


@only("s3")
def test_bad_input_uploads_nothing(cloud):
    name = f"{cloud.bucket}/s.xml"
    convert.write(pages(300), name, **SPLIT)
    cloud.changes.clear()
    Path("temp").mkdir()
    with pytest.raises(convert.CutOffError):
        convert.run(
            save("cut.xml", urlset(*pages(500)[::-1])[:-20]), output=name, temp_dir="temp", **SPLIT
        )
    with pytest.raises(convert.LossError):
        convert.write([A], name, temp_dir="temp", **SPLIT)
    with pytest.raises(convert.UsageError, match="a child of"):
        convert.run(name, output=f"{cloud.bucket}/s-00001.xml")
    assert (cloud.changes, files("temp")) == ([], {})


@pytest.mark.parametrize(
    ("action", "key"),
    [
        ("upload", "s.xml"),
        ("delete", "s-00003.xml"),
    ],
)
def test_a_failure_midway_puts_the_old_bytes_and_headers_back(cloud, action, key):
    convert.write(pages(300), f"{cloud.bucket}/s.xml", **SPLIT)
    pack_in_place(cloud)
    before = cloud.objects()
    fail(cloud, action, key)
    assert failure(republish_reversed, cloud).startswith(
        f"{cloud.bucket}/{key}: store-failed: no access"
    )
    assert cloud.objects() == before


def test_an_upload_that_breaks_off_publishes_no_part(cloud, monkeypatch):
    monkeypatch.setattr(buckets.clouds, "_UPLOAD_PART", 5 * 2**20)  # The least that S3 takes.
    cloud.put("a.jsonl", json.dumps({"loc": A}))
    before, uploads = cloud.objects(), []
    # S3 and Google take a file of this size in parts. Azure takes it in one request.
    refused = 1 if cloud.scheme == "az" else 3

    def refuse_one_part(request):
        if request.action == "upload" and not request.key.startswith("."):
            uploads.append(request)
            return len(uploads) == refused and "refuse"
        return None

    cloud.fault = refuse_one_part
    large = ({"loc": A, "title": os.urandom(100_000).hex()} for _ in range(53))
    assert "no access" in failure(convert.write, large, f"{cloud.bucket}/a.jsonl")
    assert (len(uploads), cloud.objects()) == (refused, before)
    if cloud.scheme == "s3":
        assert "Uploads" not in cloud.client.list_multipart_uploads(Bucket=cloud.name)


@pytest.mark.parametrize("fault", ["refuse", "hang up"])
def test_what_cannot_be_put_back_is_named(cloud, fault, waits, caplog):
    convert.write(pages(200), f"{cloud.bucket}/s.xml", **SPLIT)
    cloud.changes.clear()
    failed = []

    def fail_after_two_uploads(request):
        if len(cloud.changes) < 2:
            return None
        failed.append(request.key)
        return fault

    cloud.fault = fail_after_two_uploads
    failure(convert.write, pages(300)[::-1], f"{cloud.bucket}/s.xml", **SPLIT)
    assert f"{cloud.bucket}/s-00001.xml: may have changed, and could not be put back" in caplog.text
    # A cloud that does not answer is not asked again for each file.
    assert ("s-00001.xml" in failed) == (fault == "refuse")


def test_a_refusal_is_one_line_from_the_command(cloud):
    cloud.fault = lambda request: "refuse"
    done = cli("-o", f"{cloud.bucket}/s.xml", stdin=A)
    assert done.err.startswith(f"{cloud.bucket}/s.xml: store-failed: no access to ")
    assert (done.code, done.err.count("\n"), SECRET in done.err) == (1, 1, False)


@only("az")
def test_a_wrong_key_is_not_shown(cloud, new_clients, monkeypatch):
    for name, value in cloud.environment(cloud.url, secret="d3Jvbmcga2V5").items():
        monkeypatch.setenv(name, value)
    message = failure(read_all, f"{cloud.bucket}/s.xml")
    assert ("no access to Azure" in message, "d3Jvbmcga2V5" in message) == (True, False)


# Without credentials, Google's client asks anonymously, and gets the refusal tested above.
@pytest.mark.parametrize(
    ("cloud", "variable"),
    [("s3", "AWS_ACCESS_KEY_ID"), ("az", "AZURE_STORAGE_CONNECTION_STRING")],
    indirect=["cloud"],
)
def test_without_credentials_the_message_names_the_variable(
    cloud, variable, new_clients, monkeypatch
):
    monkeypatch.delenv(variable)
    assert f"check {variable}" in failure(convert.write, [A], f"{cloud.bucket}/s.xml")


def test_a_dead_endpoint_is_given_up_soon(cloud, new_clients, waits):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        cloud.point_at(f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert "cannot reach" in failure(convert.write, [A], f"{cloud.bucket}/s.xml")
    assert 0 < max(waits) < 18


@only("s3")
def test_a_profile_gives_the_keys(cloud, new_clients, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv(
        "AWS_SHARED_CREDENTIALS_FILE",
        save("keys", f"[tea]\naws_access_key_id={KEY}\naws_secret_access_key={SECRET}\n"),
    )
    monkeypatch.setenv("AWS_PROFILE", "tea")
    convert.write([A], f"{cloud.bucket}/s.xml")
    assert list(cloud.objects()) == ["s.xml"]


def test_what_is_missing_is_said(cloud):
    elsewhere = f"{cloud.scheme}://misspelt"
    with pytest.raises(convert.InputError, match=r"/a\.xml: unreadable: there is no such object$"):
        read_all(f"{cloud.bucket}/a.xml")
    with pytest.raises(convert.InputError, match="there is no bucket 'misspelt'"):
        read_all(f"{elsewhere}/a.xml")
    with pytest.raises(convert.InputError, match="there is no bucket 'misspelt'"):
        convert.batch(f"{elsewhere}/in/", out_dir="out")
    assert "there is no bucket 'misspelt'" in failure(convert.write, [A], f"{elsewhere}/a.xml")
    with pytest.raises(convert.ConvertError, match="is a folder"):
        convert.write([A], cloud.bucket)


@pytest.mark.parametrize("key", ["a b+c%20é.xml", "a#1.xml", "a?b.xml"])
def test_an_odd_name_never_stands_for_another_object(cloud, key):
    name = f"{cloud.bucket}/{key}"
    if cloud.scheme == "az" and "#" in key:
        with pytest.raises(convert.UsageError, match="rename it"):
            convert.write([A], name)
    else:
        convert.write([A], name)
        assert (list(cloud.objects()), read_all(name)) == ([key], [A])


@pytest.mark.parametrize(
    "name", ["s3://id:se/cret@b/a.xml", "s3://secret@b/a.xml", "s3://b/a.xml?sv=1&sig=secret"]
)
def test_credentials_in_a_name_are_refused_and_not_shown(s3, name):
    for done in (cli(name), cli("-o", name, stdin=A)):
        assert (done.code, "cret" in done.err) == (2, False)


def test_a_fetched_document_never_leads_into_a_bucket(s3, server):
    s3.put("private.xml", urlset(A))
    asked = []
    s3.fault = asked.append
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


def test_a_folder_names_only_its_own_visible_files(cloud):
    for key in ("top.xml", "in/a.xml", "in/.hidden", "in/deeper/b.xml", "inner.xml"):
        cloud.put(key, A)
    found = [locate(cloud.bucket + path).names() for path in ("", "/in", "/in/", "/no", "/top.xml")]
    assert found == [["inner.xml", "top.xml"], ["a.xml"], ["a.xml"], [], []]


def upload_shop(cloud):
    for path in SAMPLES.glob("shop/*.xml*"):
        cloud.put(f"in/de/{path.name}", path.read_bytes())
    cloud.put("in/list.txt", "\n".join([*pages(20), "N/A"]))
    cloud.put("in/.hidden", "x")


def assert_converted(cloud):
    names = [
        f"out/de/{name}.xml.gz" for name in ("pages-de", "pages-en", "pages-fr", "sitemap_index")
    ]
    found = cloud.objects()
    assert [key for key in found if key.startswith("out/")] == [*names, "out/list.xml.gz"]
    assert len(read_all(f"{cloud.bucket}/{names[-1]}")) == 18
    assert gzip.decompress(found["out/list.xml.gz"].body).count(b"<url>") == 20


def test_a_prefix_is_a_folder_for_a_batch(cloud):
    upload_shop(cloud)
    options = "-t", "xml", "--compress=gzip", "--jobs=2", "--rejects=x.jsonl"
    done = run_process(f"{cloud.bucket}/in/", "--out-dir", f"{cloud.bucket}/out", *options)
    assert (done.code, b"N/A" in files()["x.jsonl"]) == (3, True)
    assert_converted(cloud)


@pytest.mark.parametrize("cloud", ["gs"], indirect=True)
def test_workers_start_after_gcsfs_has_used_grpc(cloud):
    upload_shop(cloud)
    with cloud.over_tls():
        done = run_process(f"{cloud.bucket}/in/de/", "--out-dir=out", "--jobs=2", "--keep-going")
    assert (done.code, len(read_all(Path("out").iterdir()))) == (0, 18), done.err


def test_the_root_may_be_in_a_bucket(s3):
    for key in ("in/de/a.txt", "inner/b.txt"):
        s3.put(key, A)
    names = f"{s3.bucket}/in/de/a.txt", f"{s3.bucket}/inner/b.txt", save("in/c.txt", A)
    done = run_process(*names, "--out-dir=out", f"--root={s3.bucket}/in/")
    assert (done.code, list(files("out")), done.err.count("outside-root")) == (3, ["de/a.jsonl"], 2)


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
