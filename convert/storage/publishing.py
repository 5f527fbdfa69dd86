"""The transaction by which files change: lock, stage, guard, commit, and remove what is stale.

It is all or nothing. A failure means the old files, and new files mean success.
"""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from types import TracebackType
from typing import Self, TypeAlias

from convert.errors import OutputError
from convert.options import Output
from convert.storage.claims import Claim, Claims, Role
from convert.storage.location import Change, Location, Staged
from convert.storage.stores import locate_output
from convert.storage.targets import Direct

Target: TypeAlias = Staged | Direct


class Publication:
    """Commits when its block ends well. Files change in the order in which they were staged."""

    def __init__(self, temp_dir: Path | None = None) -> None:
        self._temp_dir = temp_dir
        self.claims = Claims()
        self.resources = ExitStack()  # Locks, and what else must last to the end.
        self._last_steps: list[Callable[[], None]] = []
        self._changes: list[tuple[Change, Claim]] = []
        self._direct: list[Direct] = []
        self._retractions: list[Callable[[], None]] = []

    def claim(self, claim: Claim) -> Claim:
        """Wait until no other run writes there."""
        self.claims.add(claim)
        if claim.location.is_folder():
            message = "is a folder; name a file" + ", or pass --out-dir" * claim.is_output
            raise OutputError(message, source=str(claim.location))
        self.resources.enter_context(claim.location.locked())
        return claim

    def open(self, output: Output | None, option: str, role: Role) -> Target:
        """Claim and stage one file; or, where `output` is no file, write to it directly."""
        if location := locate_output(output):
            return self.stage(location, self.claim(Claim(location, option, role)))
        return self.direct(output)

    def direct(self, output: Output | None) -> Direct:
        self._direct.append(target := Direct.open(output))
        return target

    def stage(self, location: Location, claim: Claim) -> Staged:
        self.claims.check(location, claim)
        staged = location.stage(claim.location, self._temp_dir)
        self._changes.append((staged, claim))  # First, so that a signal cannot leave it behind.
        staged.write(b"")
        return staged

    def redirect(self, staged: Staged, location: Location, claim: Claim) -> None:
        self.claims.check(location, claim)
        staged.redirect(location)

    def remove(self, location: Location, claim: Claim) -> None:
        self.claims.check(location, claim)
        self._changes.append((location.removal(claim.location, self._temp_dir), claim))

    def spare_unchanged(self, files: Iterable[Staged]) -> set[Staged]:
        """Give up those that are there already, so that their dates and ETags hold."""
        same = {staged for staged in files if staged.changes_nothing()}
        self._changes = [pair for pair in self._changes if pair[0] not in same]
        for staged in same:
            staged.clean_up()
        return same

    def if_withdrawn(self, retract: Callable[[], None]) -> None:
        self._retractions.append(retract)

    def before_commit(self, step: Callable[[], None]) -> None:
        self._last_steps.append(step)

    def finish(self) -> None:
        """All entries are through."""
        while self._last_steps:
            self._last_steps.pop(0)()

    def _prepare(self) -> None:
        """All that may take long, or fail for want of space."""
        self.finish()
        for target in self._direct:
            target.close()
        for change, _ in self._changes:
            if isinstance(change, Staged):
                change.close()
        companions = (each for each, claim in self._changes if claim.role is Role.COMPANION)
        self.spare_unchanged([each for each in companions if isinstance(each, Staged)])
        for change, _ in self._changes:
            change.prepare()

    def commit(self, when_prepared: Callable[[], None] = lambda: None) -> None:
        self._prepare()
        when_prepared()
        begun: list[Change] = []
        try:
            for change, _ in sorted(self._changes, key=lambda pair: pair[1].role is Role.LOG):
                begun.append(change)
                change.apply()
        except BaseException:
            for change in reversed(begun):
                change.undo()
            raise
        self._retractions.clear()
        self.withdraw()

    def withdraw(self, *kept: object) -> None:
        """Give up every change but those that are `kept`."""
        self._last_steps.clear()
        while self._retractions:
            self._retractions.pop()()
        for change, _ in self._changes:
            if change not in kept:
                change.clean_up()
        self._changes = [pair for pair in self._changes if pair[0] in kept]

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with self.resources:
            try:
                if error is None:
                    self.commit()
            finally:
                self.withdraw()
                for target in self._direct:
                    with suppress(OutputError, BrokenPipeError):
                        target.close()
