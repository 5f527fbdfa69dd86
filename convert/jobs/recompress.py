# TEMP-MOVED convert.jobs.recompress convert.jobs.run
# ruff: noqa
import sys

from convert.jobs.run import *

sys.modules[__name__] = sys.modules["convert.jobs.run"]
