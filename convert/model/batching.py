# TEMP-MOVED convert.model.batching convert.model.batch
# ruff: noqa
import sys

from convert.model.batch import *

sys.modules[__name__] = sys.modules["convert.model.batch"]
