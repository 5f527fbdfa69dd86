"""The manual's two recipes for Django run in a real project."""

import gzip
import subprocess
import sys

import pytest

import convert
from tests.support import SITE, files, recipe, save

pytest.importorskip("django")

SETTINGS = """
SECRET_KEY = "for tests"
ALLOWED_HOSTS = ["testserver"]
INSTALLED_APPS = ["shop"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "site.db"}}
ROOT_URLCONF = "shop.urls"
LANGUAGE_CODE, LANGUAGES = "en", [("en", "English"), ("de", "German")]
USE_TZ, TIME_ZONE = True, "UTC"
"""
MODELS = """
from django.db import models

class CountedUrl(models.CharField):
    rows_read = 0

    def from_db_value(self, value, *_):
        CountedUrl.rows_read += 1
        return value

class Page(models.Model):
    url = CountedUrl(max_length=200)
    updated_at = models.DateTimeField(null=True)

    def __str__(self):
        raise AssertionError("this could query the database")
"""
SITEMAPS = """
from django.contrib.sitemaps import Sitemap
from django.utils.translation import get_language
from shop.models import Page

class PageSitemap(Sitemap):
    i18n = alternates = x_default = True
    changefreq, limit = "daily", 4

    def items(self):
        return Page.objects.order_by("id")[:3]

    def location(self, page):
        return f"/{get_language()}{page.url}"

    def lastmod(self, page):
        return page.updated_at

    def priority(self, page):
        return 0.5 if page.updated_at else None
"""
SET_UP = """
import os, django
from datetime import UTC, datetime
os.environ["DJANGO_SETTINGS_MODULE"] = "shop.settings"
django.setup()
from django.core.management import call_command
from shop.models import CountedUrl, Page
call_command("migrate", run_syncdb=True, verbosity=0)
when = datetime(2024, 3, 5, 10, tzinfo=UTC)
Page.objects.bulk_create(Page(url=f"/{n}", updated_at=when if n else None) for n in range(5000))
"""
REQUEST = """
import asyncio, sys
from django.core.asgi import get_asgi_application

async def request():
    incoming, sent = asyncio.Queue(), []
    incoming.put_nowait({"type": "http.request"})

    async def send(message):
        if message.get("body"):
            sent.append((CountedUrl.rows_read, message["body"]))

    scope = {"type": "http", "method": "GET", "path": "/sitemap.xml", "headers": [(b"host", b"testserver")]}
    await get_asgi_application()(scope, incoming.get, send)
    open("sent.xml", "wb").write(b"".join(body for _, body in sent))
    print(sent[0][0], sent[-1][0])

asyncio.run(request())
"""


def in_a_project(script):
    """Run a script in a Django project that has both recipes, and return what it prints."""
    modules = {
        "__init__": "",
        "settings": SETTINGS,
        "models": MODELS,
        "sitemaps": SITEMAPS,
        "views": recipe("An async view", "py"),
        "urls": "from django.urls import path\nfrom shop.views import sitemap\nurlpatterns = [path('sitemap.xml', sitemap)]",
        "management/commands/publish_sitemap": recipe("From Django sitemap classes", "py"),
    }
    for name, source in modules.items():
        save(f"shop/{name}.py", source)
    command = [sys.executable, "-W", "error::UserWarning", save("script.py", SET_UP + script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_publishing_from_sitemap_classes():
    in_a_project("call_command('publish_sitemap')")
    entries = {entry.loc: entry.to_dict() for entry in convert.read("public/sitemap.xml.gz")}
    assert set(entries) == {f"{SITE}/{code}/{n}" for code in ("en", "de") for n in range(3)}
    assert entries[f"{SITE}/de/1"] == {
        "loc": f"{SITE}/de/1",
        "lastmod": "2024-03-05T10:00:00+00:00",
        "changefreq": "daily",
        "priority": 0.5,
        "alternates": [
            {"hreflang": code, "href": f"{SITE}/{path}"}
            for code, path in [("en", "en/1"), ("de", "de/1"), ("x-default", "1")]
        ],
    }
    assert entries[f"{SITE}/en/0"].keys() == {"loc", "changefreq", "alternates"}
    assert b'rel="alternate"/>' not in gzip.decompress(files("public")["sitemap.xml.gz"])


def test_the_async_view_sends_its_first_bytes_before_it_has_read_the_last_row():
    at_first_bytes, at_last_bytes = map(int, in_a_project(REQUEST).split())
    assert at_first_bytes < at_last_bytes / 2
    assert at_last_bytes == len(list(convert.read("sent.xml"))) == 5000


@pytest.mark.parametrize("query", ["all()", "values_list('url', 'updated_at')"])
def test_a_query_without_names_is_told_to_use_values(query):
    script = (
        f"import convert\ntry: convert.write(Page.objects.{query})\nexcept TypeError as e: print(e)"
    )
    assert ".values()" in in_a_project(script)
