# TEMP-MOVED convert.formats.markup.repair convert.formats.markup.tree
# ruff: noqa
import sys

from convert.formats.markup.tree import *

sys.modules[__name__] = sys.modules["convert.formats.markup.tree"]
