"""Words what a message advises, for the command line or for a script.

A message says what is wrong, and then what to do about it. The second part often names an option,
which is `--base-url` to the command and `base_url` to Python, so `Advice` keeps options as data.
Where the first part names an option, it is written as a flag, and `in_keywords` respells that.
"""

import re

from msgspec import Struct

_SHORT_FLAGS = {"from_": "-f", "output": "-o", "to": "-t"}
_KEYWORDS = {short: name for name, short in _SHORT_FLAGS.items()} | {"--from": "from_"}
# A flag, perhaps with an example of its value. The first choice skips the user's own quoted text.
_FLAG = (
    r"""(?<![^\s(=])(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`)"""
    r"|(?<![^\s(])(?P<flag>--[a-z][a-z-]+|-[fot])(?![\w/-])"
    r"(?: (?P<value>'[^']*'|[^\s,;]*(?:[A-Z\d=]|[.:/]\w)[^\s,;)]*|\w+ or \w+$))?"
)


class Advice(Struct, frozen=True):
    """What to do about a problem. Make one with `advise`."""

    pieces: tuple[str, ...]  # The texts before, between and after the options.
    options: tuple[tuple[str, object], ...] = ()  # Each keyword, and its value if one is advised.
    is_in_message: bool = False  # It has been worded, and must not be added again.

    def worded(self, *, for_command: bool) -> str:
        spell = _as_flag if for_command else _as_keyword
        spelled = [*(spell(name, value) for name, value in self.options), ""]
        return "".join(piece + option for piece, option in zip(self.pieces, spelled, strict=True))

    def then(self, text: str, later: "Advice") -> "Advice":
        """Return this advice followed by a text and by more advice."""
        joint = self.pieces[-1] + text + later.pieces[0]
        return Advice((*self.pieces[:-1], joint, *later.pieces[1:]), self.options + later.options)

    def names(self, *keywords: str) -> bool:
        """Return whether it names any of these options."""
        return any(name in keywords for name, _ in self.options)


def advise(text: str, /, **options: object) -> Advice:
    """Return advice whose text has a {} for each option, in order. A value of None is not shown.

    `advise("pass {} or {}", keep_going=True, base_url=None)` reads "pass --keep-going or
    --base-url" on the command line, and "pass keep_going=True or base_url=" in Python.
    """
    # A file's name in the text may have braces too, so it must come after the options.
    return Advice(tuple(text.split("{}", len(options))), tuple(options.items()))


def flag(name: str) -> str:
    """Return the command-line spelling of a keyword."""
    return "--" + name.rstrip("_").replace("_", "-")


def in_keywords(text: str) -> str:
    """Return a text with keywords for its flags: "pass --jobs 1" becomes "pass jobs=1"."""

    def keyword(found: re.Match[str]) -> str:
        if not found["flag"]:
            return found[0]
        name = _KEYWORDS.get(found["flag"]) or found["flag"][2:].replace("-", "_")
        if not found["value"]:
            return _as_keyword(name, None)
        values = (int(v) if v.isdecimal() else v.strip("'") for v in found["value"].split(" or "))
        return " or ".join(_as_keyword(name, value) for value in values)

    return re.sub(_FLAG, keyword, text) if "--" in text or " -" in text else text


def _as_flag(name: str, value: object) -> str:
    spelled = _SHORT_FLAGS.get(name) or flag(name)
    if value is None or value is True:
        return spelled
    return f"{spelled} {value!r}" if re.search("[ {]", str(value)) else f"{spelled} {value}"


def _as_keyword(name: str, value: object) -> str:
    # Without its sign, a keyword such as `since` or `to` would read as English.
    return f"{name}=" if value is None else f"{name}={value!r}"
