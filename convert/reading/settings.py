"""Declares the options for reading, and parses them into `ReadSettings`."""

import re
from collections.abc import Generator, Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Protocol, Self, TypedDict

from msgspec import Struct
from msgspec.structs import replace

from convert.context import CommonOptions, LossOptions
from convert.formats import Format, catalogue
from convert.formats.detection import OpenDocument
from convert.formats.document import DocumentSettings, SheetChoice
from convert.model import names
from convert.model.choices import Choice
from convert.model.entry import Entry
from convert.model.settings import ValueSettings
from convert.options import Option, Pairs, Strings, pair_list, regex, strings
from convert.storage.decoding import known_encoding
from convert.storage.network import NetworkOptions, NetworkSettings
from convert.storage.publishing import EmptyOptions
from convert.values import urls

if TYPE_CHECKING:
    from convert.reading.upcoming import UpcomingFile


class InputOptions(TypedDict, total=False):
    from_: Annotated[
        str | None,
        Option(
            "Input format. Default: told by content.",
            "FORMAT",
            short="-f",
            suggestions=lambda: catalogue.names("reader"),
        ),
    ]
    encoding: Annotated[str | None, Option("Input encoding. Default: told by content.", "NAME")]
    column: Annotated[
        Pairs,
        Option(
            "Read a column, a path such as a.b, or a template such as /{slug} as a field, in the "
            "inputs that have those names.",
            "FIELD=NAME",
            is_repeatable=True,
            is_usual=True,
        ),
    ]
    sheet: Annotated[str | None, Option("The sheet to read. Default: the one with URLs.", "NAME")]
    no_follow: Annotated[bool, Option("Read an index's own entries, not its children's.")]
    children: Annotated[
        Strings | None,
        Option("Read only the children whose URL matches.", "REGEX", is_repeatable=True),
    ]


class ReadOptions(InputOptions, EmptyOptions, NetworkOptions, LossOptions, CommonOptions):
    pass


class FileWorkers(Protocol):
    """Other processes that read files ahead of the run. `jobs/cores.py` has them."""

    def expect(self, files: "Sequence[UpcomingFile]") -> None: ...

    def pieces(self, opened: OpenDocument) -> Generator[Iterable[Entry]]: ...


class ReadSettings(Struct, frozen=True):
    format: Format | None
    encoding: str | None
    chosen_columns: tuple[Choice, ...]
    sheet: str | None
    follows: bool
    children: tuple[re.Pattern[str], ...]
    keeps_going: bool
    network: NetworkSettings
    advises_keep_going: bool = True  # It is false where that option would not help.
    is_pedantic: bool = False  # The problems that only a schema minds are reported too.
    # `index` wants to know which files there are, and takes none of their pages. So a child with no
    # file is no failure, and a file's pages, later pages and repeats are not reported.
    only_lists_files: bool = False
    # The children of an index that a batch converts on their own.
    skipped_children: frozenset[str] = frozenset()
    takes_blank_inputs: bool = False  # An empty file is a list of no entries, as an empty diff is.
    workers: FileWorkers | None = None

    @classmethod
    def parse(cls, options: ReadOptions) -> Self:
        return cls(
            catalogue.readable(name) if (name := options.get("from_")) else None,
            known_encoding(name) if (name := options.get("encoding")) else None,
            _chosen_columns(options.get("column")),
            options.get("sheet"),
            not options.get("no_follow"),
            tuple(regex(text, "--children") for text in strings(options.get("children"))),
            bool(options.get("keep_going")),
            NetworkSettings.parse(options),
        )

    def for_inputs(self, inputs: Iterable[object]) -> Self:
        return replace(self, network=self.network.for_inputs(inputs))

    def for_document(self, values: ValueSettings, is_last: bool) -> DocumentSettings:
        sheet = SheetChoice(self.sheet)
        return DocumentSettings(
            values, self.encoding, self.chosen_columns, self.is_pedantic, sheet, is_last
        )

    def is_sure_to_read(self, child: str) -> bool:
        """Return whether the child with this URL will be read, so that it can download early."""
        may_follow = self.follows and (not self.format or self.format.is_index)
        return may_follow and self.wants(child) and child not in self.skipped_children

    def wants(self, child: str) -> bool:
        """Return whether --children selects the child with this URL."""
        return not self.children or urls.matches_any(self.children, child)


def _chosen_columns(option: Pairs | None) -> tuple[Choice, ...]:
    """Return each --column once, in order. A field may have one for each shape of input."""
    checked = (names.check_columns({field: name}) for field, name in pair_list(option, "--column"))
    return tuple(dict.fromkeys(choice for each in checked for choice in each.items()))
