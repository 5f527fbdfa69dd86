# TEMP-MOVED convert.model.converting convert.model.building
# ruff: noqa
import sys

from convert.model.building import *

sys.modules[__name__] = sys.modules["convert.model.building"]
