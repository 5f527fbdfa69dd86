# TEMP-MOVED convert.model.date_order convert.model.kinds
# ruff: noqa
import sys

from convert.model.kinds import *

sys.modules[__name__] = sys.modules["convert.model.kinds"]
