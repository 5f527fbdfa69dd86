# TEMP-MOVED convert.reading.arguments convert.reading.inputs
# ruff: noqa
import sys

from convert.reading.inputs import *

sys.modules[__name__] = sys.modules["convert.reading.inputs"]
