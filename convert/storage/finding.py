# TEMP-MOVED convert.storage.finding convert.storage.child_files
# ruff: noqa
import sys

from convert.storage.child_files import *

sys.modules[__name__] = sys.modules["convert.storage.child_files"]
