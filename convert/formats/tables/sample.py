# TEMP-MOVED convert.formats.tables.sample convert.formats.tables.layout
# ruff: noqa
import sys

from convert.formats.tables.layout import *

sys.modules[__name__] = sys.modules["convert.formats.tables.layout"]
