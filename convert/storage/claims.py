# TEMP-MOVED convert.storage.claims convert.storage.publishing
# ruff: noqa
import sys

from convert.storage.publishing import *

sys.modules[__name__] = sys.modules["convert.storage.publishing"]
