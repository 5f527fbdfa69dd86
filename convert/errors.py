"""The exceptions. Each carries a code, and the source and line where they are known."""

from convert import limits


def place(source: str | None, line: int | None) -> str:
    """The `file:line: ` that starts a message."""
    if source is None:
        return ""
    return f"{source}:{line}: " if line else f"{source}: "


def quoted(value: object, most: int = 80) -> str:
    """A user's value, made short and harmless enough to stand in a message."""
    text = str(value)
    return repr(text if len(text) <= most else text[:most] + "...")


class ConvertError(Exception):
    """The base of every failure."""

    code = "failed"

    def __init__(
        self,
        message: str,
        *,
        source: str | None = None,
        line: int | None = None,
        code: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.source = source
        self.line = line
        self.code = code or self.code

    def __str__(self) -> str:
        return f"{place(self.source, self.line)}{self.code}: {self.message}"


class UsageError(ConvertError, ValueError):
    """An option has a wrong value, or two contradict each other."""

    code = "usage"


class InputError(ConvertError):
    """An input cannot be read."""

    code = "unreadable"


class CutOffError(InputError):
    """An input ends before its format says it should."""

    code = "cut-off"


class LimitError(InputError):
    """An input is past one of the limits in `convert.limits`."""

    code = "limit"


class LossError(ConvertError):
    """Going on would lose or change data that the caller did not agree to."""

    code = "too-much-left-out"


class OutputError(ConvertError):
    """The output cannot be written."""

    code = "write-failed"


def record_too_large(line: int | None) -> LimitError:
    return LimitError(
        f"a record is larger than the limit of {limits.RECORD_SIZE // limits.MIB} MiB", line=line
    )


def nested_too_deep(line: int | None = None) -> LimitError:
    return LimitError(f"nesting is deeper than the limit of {limits.NESTING} levels", line=line)


def too_many_elements(line: int | None = None) -> LimitError:
    most = limits.RECORD_ELEMENTS
    return LimitError(f"a record has more elements than the limit of {most:,}", line=line)
