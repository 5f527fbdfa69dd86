"""The transaction by which files change: lock, stage, guard, commit, and remove what is stale.

A `Publication` is all or nothing: a failed run leaves the old files. Its `Claims` record which
files the run writes and which it reads, so that no file is overwritten by mistake.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import ExitStack, suppress
from enum import Enum, auto
from math import inf
from pathlib import Path
from typing import Annotated, Literal, Self, TypeAlias, TypedDict

from msgspec import Struct

from convert import limits
from convert.advice import advise
from convert.errors import ConvertError, OutputError, UsageError, place
from convert.options import Option, Output
from convert.report import PlannedChange
from convert.storage.location import Change, Location, Staged
from convert.storage.sources import locate_output
from convert.storage.targets import DirectTarget


class FileRole(Enum):
    OUTPUT = auto()  # It may replace an input.
    COMPANION = auto()  # It is published with the output.
    LOG = auto()  # It is published last, and after a failure too.


class Claim(Struct, frozen=True):
    """A file that the run will write, with the option that names it."""

    location: Location
    option: str
    role: FileRole
    covers: Callable[[Location], bool] = lambda file: False  # Whether a file may be its shard.

    @property
    def is_output(self) -> bool:
        return self.role is FileRole.OUTPUT


class Use(Struct, frozen=True, gc=False):
    """A reason why a file must not be replaced or removed."""

    description: str
    is_input: bool = False  # The output may replace it.
    index: Hashable | None = None  # The output may replace it if it also replaces this index.


class Claims:
    def __init__(self) -> None:
        self._claims: dict[str, Claim] = {}
        self._uses: dict[Hashable, list[Use]] = {}

    def __bool__(self) -> bool:
        return bool(self._claims)

    @property
    def has_output(self) -> bool:
        return any(claim.is_output for claim in self._claims.values())

    def add(self, claim: Claim) -> None:
        self.check(claim.location, claim)
        self._claims[claim.location.key()] = claim

    def protect(self, identity: Hashable | None, use: Use) -> bool:
        """Record a use of a file, and return whether that use is new."""
        if identity is None or use in (uses := self._uses.setdefault(identity, [])):
            return False
        uses.append(use)
        return True

    def refuse(self, outputs: Iterable[Location]) -> None:
        """Refuse any claim on one of `outputs`, which other publications will write."""
        for output in outputs:
            if claim := self._claims.get(output.key()):
                raise UsageError(f"{claim.option} names the same file as an output")

    def check_all(self) -> None:
        for claim in self._claims.values():
            self.check(claim.location, claim)

    def check(self, location: Location, claim: Claim) -> None:
        """Refuse to let `claim` replace or remove a file that has another purpose."""
        what = claim.option if location.key() == claim.location.key() else f"the shard {location}"
        if (other := self._claims.get(location.key(), claim)) is not claim:
            raise UsageError(f"{what} names the same file as {other.option}")
        for use in self._uses.get(location.identity(), ()):
            if not (claim.is_output and (use.is_input or self._is_output(use.index))):
                raise UsageError(f"{what} names the same file as {use.description}")

    def _is_output(self, identity: Hashable | None) -> bool:
        outputs = (claim.location.identity() for claim in self._claims.values() if claim.is_output)
        return identity is not None and identity in outputs

    def may_replace(self, identity: Hashable, location: Location | None) -> bool:
        return any(
            claim.location.identity() == identity or (location and claim.covers(location))
            for claim in self._claims.values()
        )


Target: TypeAlias = Staged | DirectTarget
_Action: TypeAlias = Literal["write", "keep", "remove"]


class EmptyOptions(TypedDict, total=False):
    allow_empty: Annotated[bool, Option("Accept an input or an output that has no entries.")]


class PublishOptions(EmptyOptions, total=False):
    allow_shrink: Annotated[
        bool, Option("Publish although many entries, a child or a rule would go.")
    ]
    dry_run: Annotated[
        bool, Option("Say which files would change, and change none.", is_usual=True)
    ]


class PublishSettings(Struct, frozen=True):
    allows_empty: bool = False
    allows_shrinking: bool = False
    is_dry_run: bool = False

    @classmethod
    def parse(cls, options: Mapping[str, object]) -> Self:
        return cls(
            bool(options.get("allow_empty")),
            bool(options.get("allow_shrink")),
            bool(options.get("dry_run")),
        )

    def __or__(self, other: Self) -> Self:
        return type(self)(
            self.allows_empty or other.allows_empty,
            self.allows_shrinking or other.allows_shrinking,
            self.is_dry_run or other.is_dry_run,
        )


class Publication:
    """The files that one run changes. They are committed when the `with` block ends well.

    Files change in the order in which they were staged, and logs change last.
    """

    def __init__(
        self, temp_dir: Path | None = None, settings: PublishSettings | None = None
    ) -> None:
        self.settings = settings or PublishSettings()
        self._temp_dir = temp_dir
        self._limit: float = inf
        self._counts: dict[str, tuple[int | None, int | None, str]] = {}
        self._unchanged: list[Location] = []
        self.claims = Claims()
        self.resources = ExitStack()  # Locks, and what else must last to the end.
        self.when_prepared: Callable[[], None] = lambda: None  # Files change right after this.
        self._last_steps: list[Callable[[], None]] = []
        self._changes: list[tuple[Change, Claim]] = []
        self._direct: list[DirectTarget] = []
        self._retractions: list[Callable[[], None]] = []
        self._objections: list[ConvertError] = []

    def claim(self, claim: Claim) -> Claim:
        """Register a file that will be written, and wait until no other run writes it."""
        self.claims.add(claim)
        if claim.location.is_folder():
            or_batch = advise("name a file, or pass {}", out_dir=None)
            advice = or_batch if claim.is_output else advise("name a file")
            raise OutputError("is a folder", advice, source=str(claim.location))
        self.resources.enter_context(claim.location.locked())
        return claim

    def open(self, output: Output | None, option: str, role: FileRole) -> Target:
        """Claim and stage one file; or, where `output` is no file, write to it directly."""
        if location := locate_output(output):
            return self.stage(location, self.claim(Claim(location, option, role)))
        return self.direct(output)

    def direct(self, output: Output | None) -> DirectTarget:
        self._direct.append(target := DirectTarget.open(output))
        return target

    def stage(self, location: Location, claim: Claim, *, is_first: bool = False) -> Staged:
        """Begin a file. With `is_first`, it changes before all that were staged earlier."""
        self.claims.check(location, claim)
        staged = location.stage(claim.location, self._temp_dir)
        # It is noted before it is made, so that a signal cannot leave it behind.
        self._changes.insert(0 if is_first else len(self._changes), (staged, claim))
        staged.write(b"")
        return staged

    def redirect(self, staged: Staged, location: Location, claim: Claim) -> None:
        self.claims.check(location, claim)
        staged.redirect(location)

    def remove(self, location: Location, claim: Claim) -> None:
        self.claims.check(location, claim)
        self._changes.append((location.removal(claim.location, self._temp_dir), claim))

    def spare_unchanged(self, files: Iterable[Staged]) -> set[Staged]:
        """Discard and return the files that would change nothing, so that dates and ETags hold."""
        same = [staged for staged in files if staged.changes_nothing()]
        self._unchanged += (staged.location for staged in same)
        self.discard(same)
        return set(same)

    def discard(self, files: Iterable[Staged]) -> None:
        """Take these files out of the publication."""
        unwanted = set(files)
        self._changes = [pair for pair in self._changes if pair[0] not in unwanted]
        for staged in unwanted:
            staged.clean_up()

    def note_limit(self, count: int) -> None:
        """Note that a --limit was reached, so that no output is expected to be any larger."""
        self._limit = min(self._limit, count)

    def would_shrink(self, before: int, after: int) -> bool:
        """Return whether a file of `before` entries may not be replaced by one of `after`."""
        if self.settings.allows_shrinking or before < limits.GUARDED_ENTRIES:
            return False
        return 2 * after < min(before, self._limit)

    def add_objection(self, error: ConvertError) -> None:
        """Note a reason not to publish. The run goes on, to find any others."""
        self._objections.append(error)

    def raise_objections(self, more: Iterable[ConvertError] = ()) -> None:
        """Fail with one message that has every objection, so that one more run is enough."""
        if not (errors := [*more, *self._objections]):
            return
        first, *others = errors
        advice = first.advice or advise("")
        for error in others:
            source = "" if error.source == first.source else place(error.source, None)
            advice = advice.then(f"; also, {source}{error.cause}; ", error.advice or advise(""))
        raise type(first)(
            first.cause, advice, source=first.source, line=first.line, code=first.code
        )

    def note_counts(
        self, location: Location, before: int | None, after: int | None, noun: str = "entries"
    ) -> None:
        """Keep a file's counts for the plan of a dry run."""
        self._counts[location.key()] = before, after, noun

    def take_plan(self) -> list[PlannedChange]:
        """In a dry run, give up every change but the logs, and return what they would have done."""
        if not self.settings.is_dry_run:
            return []
        self.finish()
        self.raise_objections()
        self._keep_unchanged_companions()
        actions: list[tuple[Location, _Action]] = [(each, "keep") for each in self._unchanged]
        for change, claim in self._changes:
            if claim.role is not FileRole.LOG:
                action: _Action = "write" if isinstance(change, Staged) else "remove"
                actions.append((change.location, action))
        plan = [
            PlannedChange(str(location), action, *counts)
            for location, action in actions
            if (counts := self._counts.get(location.key()))  # Hidden lists of shards have none.
        ]
        self._unchanged.clear()
        self._retractions.clear()
        self.keep_only(*(change for change, claim in self._changes if claim.role is FileRole.LOG))
        return sorted(plan, key=lambda planned: planned.file)

    def _keep_unchanged_companions(self) -> None:
        companions = (each for each, claim in self._changes if claim.role is FileRole.COMPANION)
        self.spare_unchanged([each for each in companions if isinstance(each, Staged)])

    def adopt(self, other: "Publication") -> None:
        """Take over the files and the locks of a finished run, to commit them with our own."""
        other.finish()
        other.raise_objections()
        self.resources.enter_context(other.resources.pop_all())
        self._changes += other._changes
        self._counts |= other._counts
        other._changes = []

    def if_withdrawn(self, retract: Callable[[], None]) -> None:
        self._retractions.append(retract)

    def before_commit(self, step: Callable[[], None]) -> None:
        self._last_steps.append(step)

    def finish(self) -> None:
        """Run the steps from `before_commit`. Call this once all entries are written."""
        while self._last_steps:
            self._last_steps.pop(0)()

    def commit(self) -> None:
        """Apply every change. If one fails, undo those that were begun."""
        # All that may take long or run out of space is done before any file changes.
        self.finish()
        self.raise_objections()
        for target in self._direct:
            target.close()
        for change, _ in self._changes:
            if isinstance(change, Staged):
                change.close()
        self._keep_unchanged_companions()
        for change, _ in self._changes:
            change.prepare()
        self.when_prepared()
        begun: list[Change] = []
        try:
            for change, _ in sorted(self._changes, key=lambda pair: pair[1].role is FileRole.LOG):
                begun.append(change)
                change.apply()
        except BaseException:
            for change in reversed(begun):
                change.undo()
            raise
        self._retractions.clear()
        self.withdraw()

    def withdraw(self) -> None:
        """Give up every change."""
        self.keep_only()

    def keep_only(self, *kept: object) -> None:
        """Give up every change but those that are `kept`."""
        self._last_steps.clear()
        self._objections.clear()
        while self._retractions:
            self._retractions.pop()()
        for change, _ in self._changes:
            if change not in kept:
                change.clean_up()
        self._changes = [pair for pair in self._changes if pair[0] in kept]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with self.resources:
            try:
                if error is None:
                    self.commit()
            finally:
                self.withdraw()
                for target in self._direct:
                    with suppress(OutputError, BrokenPipeError):
                        target.close()
