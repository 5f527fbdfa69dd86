# TEMP-MOVED convert.model.shaping convert.model.records
# ruff: noqa
import sys

from convert.model.records import *

sys.modules[__name__] = sys.modules["convert.model.records"]
