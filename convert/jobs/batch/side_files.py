"""The rejects and redirects of a batch, which are gathered from a part for each task."""

from contextlib import ExitStack

from msgspec.structs import replace

from convert.jobs.batch.tasks import Task
from convert.report import Writable
from convert.stages.rewriting import redirects
from convert.storage.chunks import Chunks
from convert.storage.location import Location
from convert.storage.stores import locate


class SideFiles:
    def __init__(
        self, rejects: Writable | None, moves: Writable | None, out_dir: Location, stack: ExitStack
    ) -> None:
        self._rejects = rejects
        self._moves = moves
        if rejects or moves:  # Tasks may run on other machines, so it lies where all can reach it.
            self._folder = stack.enter_context(out_dir.scratch())

    def with_parts(self, task: Task, number: int) -> Task:
        if self._rejects:
            task = replace(task, rejects=str(self._folder / f"{number}.jsonl"))
        if self._moves:
            part = str(self._folder / f"{number}.csv")
            task = replace(task, options={**task.options, "redirects": part})
        return task

    def gather(self, task: Task) -> None:
        _append(task.rejects, self._rejects, 0)
        _append(task.options.get("redirects"), self._moves, len(redirects.HEADER))


def _append(part: str | None, whole: Writable | None, start: int) -> None:
    if part and whole and (location := locate(part)).is_file():
        pieces = Chunks(location.pieces(), b"")
        pieces.put_back(pieces.take(start)[start:])
        for piece in pieces:
            whole.write(piece)
