# TEMP-MOVED convert.formats.chosen convert.model.choices
# ruff: noqa
import sys

from convert.model.choices import *

sys.modules[__name__] = sys.modules["convert.model.choices"]
