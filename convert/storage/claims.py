"""Which files a run writes and which it reads, so that none is harmed by being both."""

from collections.abc import Callable, Hashable, Iterable
from enum import Enum, auto

from msgspec import Struct

from convert.errors import UsageError
from convert.storage.location import Location


class Role(Enum):
    OUTPUT = auto()  # It may replace an input.
    COMPANION = auto()  # It is published with the output.
    LOG = auto()  # It is published last, and after a failure too.


class Claim(Struct, frozen=True):
    location: Location
    option: str
    role: Role
    # Whether a file of this name beside it may be one of its shards.
    covers: Callable[[str], object] = lambda name: False

    @property
    def is_output(self) -> bool:
        return self.role is Role.OUTPUT


class Use(Struct, frozen=True, gc=False):
    """Why a file must stay."""

    description: str
    is_input: bool = False  # The output may replace it.
    index: Hashable | None = None  # The output may replace it along with this, which leads to it.


class Claims:
    def __init__(self) -> None:
        self._claims: dict[str, Claim] = {}
        self._uses: dict[Hashable, list[Use]] = {}

    def __bool__(self) -> bool:
        return bool(self._claims)

    def add(self, claim: Claim) -> None:
        self.check(claim.location, claim)
        self._claims[claim.location.key()] = claim

    def protect(self, identity: Hashable | None, use: Use) -> bool:
        """Say whether this use of the file is news."""
        if identity is None or use in (uses := self._uses.setdefault(identity, [])):
            return False
        uses.append(use)
        return True

    def refuse(self, outputs: Iterable[Location]) -> None:
        """For files that other publications will write."""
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
            claim.location.identity() == identity or (location and claim.covers(location.name))
            for claim in self._claims.values()
        )
