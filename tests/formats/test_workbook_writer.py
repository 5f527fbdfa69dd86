import errno
import gc
import os
import sys
import zipfile

import pytest

import convert
from tests.support import A


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError(errno.ENOSPC, "no space")], ids=str)
def test_packing_that_is_cut_short_leaves_no_file_and_no_traceback(monkeypatch, failure):
    def fail(*_):
        raise failure

    complaints = []
    monkeypatch.setattr(zipfile.ZipFile, "write", fail)
    monkeypatch.setattr(sys, "unraisablehook", complaints.append)
    with pytest.raises((KeyboardInterrupt, convert.OutputError)):
        convert.write([A], "a.xlsx", temp_dir=".")
    if isinstance(failure, OSError):
        failure.__traceback__ = None  # It holds the frame that holds the archive.
    gc.collect()
    assert (complaints, os.listdir()) == ([], [])
