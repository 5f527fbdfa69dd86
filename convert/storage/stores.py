# TEMP-MOVED convert.storage.stores convert.storage.sources
# ruff: noqa
import sys

from convert.storage.sources import *

sys.modules[__name__] = sys.modules["convert.storage.sources"]
