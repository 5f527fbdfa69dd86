"""Opens the files of one output in the publication."""

from convert.storage.claims import Claim, Role
from convert.storage.location import Location, Staged
from convert.storage.publishing import Publication, Target
from convert.writing.file_set import FileSet
from convert.writing.settings import WriteSettings


class Outlet:
    """Making one waits for other runs on the output, so it comes before any input is read."""

    def __init__(self, files: FileSet, settings: WriteSettings, publication: Publication) -> None:
        self.staged: list[Staged] = []  # Shards first, their index last.
        self._output = settings.output
        self._publication = publication
        self._claims = [
            publication.claim(Claim(location, option, Role.OUTPUT, files.is_shard))
            for location, option in (
                (files.location, "--output"),
                (settings.splitting.index, "--index"),
            )
            if location
        ]

    def open(self, location: Location | None) -> Target:
        if location is None:
            return self._publication.direct(self._output)
        claim = next((each for each in self._claims if each.location is location), self._claims[0])
        self.staged.append(staged := self._publication.stage(location, claim))
        return staged

    def open_hidden(self, location: Location, *, is_first: bool) -> Staged:
        """Stage a file that is for later runs alone, and so is not among `staged`."""
        return self._publication.stage(location, self._claims[0], is_first=is_first)

    def discard_last(self) -> None:
        self._publication.discard([self.staged.pop()])

    def rename_first(self, location: Location) -> None:
        self._publication.redirect(self.staged[0], location, self._claims[0])

    def remove(self, location: Location) -> None:
        self._publication.remove(location, self._claims[0])
