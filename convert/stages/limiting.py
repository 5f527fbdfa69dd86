# TEMP-MOVED convert.stages.limiting convert.stages.sorting
# ruff: noqa
import sys

from convert.stages.sorting import *

sys.modules[__name__] = sys.modules["convert.stages.sorting"]
