import os

import pytest
from hypothesis import HealthCheck, settings

from tests.s3 import S3
from tests.server import Server

# Seeded, so that a failure repeats. HYPOTHESIS_PROFILE=long searches afresh, and further.
_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", derandomize=True, max_examples=100, **_COMMON)
settings.register_profile("long", derandomize=False, max_examples=5000, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def other_server():
    with Server() as running:
        yield running


@pytest.fixture(scope="session")
def _s3_server():
    server = S3()
    yield server
    server.close()


@pytest.fixture
def s3(_s3_server, monkeypatch):
    return _s3_server.set_up(monkeypatch)
