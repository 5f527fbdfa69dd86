"""The tools that are built on the converter. This module has the one table that lists them.

The converter knows nothing else of them. Each is a folder whose `__init__.py` declares an `ADDON`,
and imports none of its working code. To remove one, delete its folder, its row here and its lines
in `typed.py`.
"""

from importlib import import_module

from convert.addons.addon import Addon

# An add-on may use the converter, and the add-ons in the rows above its own.
_FOLDERS = [
    "pages",
    "migration",
    "check",
    "submit",
]

ADDONS: list[Addon] = [import_module(f"{__name__}.{folder}").ADDON for folder in _FOLDERS]
for _addon in ADDONS:
    _addon.add_rows()
