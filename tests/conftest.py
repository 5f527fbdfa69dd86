import os
import signal
from contextlib import ExitStack, closing
from functools import cache

import pytest
from hypothesis import HealthCheck, settings

from tests.clouds import CLOUDS
from tests.server import Server

# Seeded, so that a failure repeats. HYPOTHESIS_PROFILE=long searches afresh, and further.
_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("seeded", derandomize=True, max_examples=100, **_COMMON)
settings.register_profile("long", derandomize=False, max_examples=5000, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

# Under nohup or in a background job, the commands that we start would inherit an ignored signal,
# and a test that sends it would wait for ever. A handler is not inherited.
for _number in signal.SIGINT, getattr(signal, "SIGHUP", signal.SIGINT):
    if signal.getsignal(_number) is signal.SIG_IGN:
        signal.signal(_number, lambda *_: None)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def _layouts_from_the_first_record(monkeypatch):
    """Most tests have only a few records, which would otherwise never meet the fast path."""
    monkeypatch.setattr("convert.formats.markup.scanner.RECORDS_BEFORE_LAYOUTS", 0)


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def other_server():
    with Server() as running:
        yield running


@pytest.fixture(scope="session")
def _emulator():
    """Give a function that returns the one emulator of a scheme."""
    with ExitStack() as stack:
        yield cache(lambda scheme: stack.enter_context(closing(CLOUDS[scheme]())))


@pytest.fixture(params=CLOUDS)
def cloud(request, _emulator, monkeypatch):
    """An empty bucket, in each cloud in turn."""
    return _emulator(request.param).set_up(monkeypatch)


@pytest.fixture
def s3(_emulator, monkeypatch):
    return _emulator("s3").set_up(monkeypatch)
