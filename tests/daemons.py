"""nginx and Apache on loopback, and the matchers of Netlify and Cloudflare. A test skips without."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import wait_until

_MODULES = Path("/usr/lib/apache2/modules")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def ask(port, url, **headers):
    """The status and the Location for `url`, which is sent byte for byte."""
    host, _, rest = url.partition("//")[2].partition("/")
    lines = [
        f"GET /{rest} HTTP/1.0",
        f"Host: {host}",
        *(f"{k.replace('_', '-')}: {v}" for k, v in headers.items()),
    ]
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        status, *found = (
            connection.makefile("rb").read().partition(b"\r\n\r\n")[0].decode().split("\r\n")
        )
    return int(status.split()[1]), next(
        (line[10:] for line in found if line.startswith("Location: ")), None
    )


def _program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip(
        f"{name} is not installed"
    )


@contextmanager
def _folder():
    """One that the server's own user can read."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


@contextmanager
def _running(command, port):
    def is_up():
        assert process.poll() is None, process.stderr.read()
        with socket.socket() as connection:
            return connection.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            wait_until(is_up)
            yield port
        finally:
            process.terminate()
        assert "[warn]" not in process.stderr.read()


@contextmanager
def nginx(rules, port=None):
    """Included as its own first lines say. Whatever no rule takes answers 200."""
    port, program = port or free_port(), _program("nginx")
    usage = "\n".join(
        line[1:] for line in Path(rules).read_text().splitlines() if line.startswith("#   ")
    )
    with _folder() as folder:
        temporary = "".join(
            f"{kind}_temp_path {folder};" for kind in "client_body proxy fastcgi uwsgi scgi".split()
        )
        (folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {folder}/pid; events {{}}\n"
            f"http {{ access_log off; {temporary} include {Path(rules).absolute()};\n"
            f"server {{ listen 127.0.0.1:{port}; {usage} return 200; }} }}"
        )
        with _running([program, "-e", "stderr", "-c", folder / "nginx.conf"], port):
            yield port


@contextmanager
def apache(rules, port=None, as_htaccess=True):
    """Run Apache with a front controller below the rules, as most sites have. It answers 200."""
    port, program = port or free_port(), _program("apache2")
    text = Path(rules).read_text() + "RewriteRule !^/?index\\.php$ /index.php [L]\n"
    modules = "".join(
        f"LoadModule {name}_module {_MODULES}/mod_{name}.so\n"
        for name in ("mpm_prefork", "authz_core", "rewrite")
    )
    with _folder() as folder:
        (folder / "site").mkdir()
        (folder / "site/index.php").write_text("page")
        (folder / "site/.htaccess").write_text(text if as_htaccess else "")
        (folder / "httpd.conf").write_text(
            f"{modules}Listen 127.0.0.1:{port}\nServerName localhost\nPidFile {folder}/pid\nErrorLog {folder}/log\n"
            f"User #65534\nGroup #65534\nDocumentRoot {folder}/site\n<Directory {folder}/site>\nAllowOverride All\n</Directory>\n"
            + ("" if as_htaccess else text)
        )
        with _running([program, "-X", "-f", folder / "httpd.conf"], port):
            yield port


def netlify(rules):
    return _matcher("netlify.cjs", "netlify-redirector", rules)


def cloudflare(rules, files=()):
    """`files` has the paths of the site's files, for which Cloudflare adds redirects of its own."""
    return _matcher("cloudflare.cjs", "@cloudflare/pages-shared/package.json", rules, *files)


@contextmanager
def _matcher(script, package, *arguments):
    """Yield a function that gives the status and the target for a URL. See .ci/run for the set-up."""
    node = _program("node")
    probe = subprocess.run([node, "-e", f"require.resolve('{package}')"], capture_output=True)
    if probe.returncode:
        pytest.skip(f"{package} is not in NODE_PATH")
    command = [node, Path(__file__).with_name(script), *arguments]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def answer(url):
            print(url, file=process.stdin, flush=True)
            return tuple(json.loads(process.stdout.readline()))

        assert json.loads(process.stdout.readline()) == []  # The parser's errors.
        yield answer


@contextmanager
def compressing_apache(name, text):
    """Serve one file as Debian's Apache does, compressed. Yield its URL and the log of statuses."""
    port, program = free_port(), _program("apache2")
    modules = "".join(
        f"LoadModule {module}_module {_MODULES}/mod_{module}.so\n"
        for module in ("mpm_prefork", "authz_core", "deflate")
    )
    with _folder() as folder:
        (folder / name).write_text(text)
        os.utime(folder / name, (1.7e9, 1.7e9))
        (folder / "httpd.conf").write_text(
            f"{modules}Listen 127.0.0.1:{port}\nServerName localhost\nPidFile {folder}/pid\nErrorLog {folder}/log\n"
            f"User #65534\nGroup #65534\nDocumentRoot {folder}\nSetOutputFilter DEFLATE\nCustomLog {folder}/statuses %>s\n"
        )
        with _running([program, "-X", "-f", folder / "httpd.conf"], port):
            yield f"http://127.0.0.1:{port}/{name}", folder / "statuses"
