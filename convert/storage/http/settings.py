# TEMP-MOVED convert.storage.http.settings convert.storage.http
# ruff: noqa
import sys

from convert.storage.http import *

sys.modules[__name__] = sys.modules["convert.storage.http"]
