# TEMP-MOVED convert.pages.asking convert.pages.client
# ruff: noqa
import sys

from convert.pages.client import *

sys.modules[__name__] = sys.modules["convert.pages.client"]
