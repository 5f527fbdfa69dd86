"""The rejects and redirects of a batch, which are gathered from a part for each task."""

from contextlib import ExitStack
from pathlib import Path

from msgspec.structs import replace

from convert.jobs.batch.tasks import Task
from convert.report import Writable
from convert.stages.rewriting import redirects
from convert.storage.chunks import read_pieces
from convert.storage.local.locking import scratch_folder
from convert.storage.location import Location


class SideFiles:
    def __init__(
        self, rejects: Writable | None, moves: Writable | None, out_dir: Location, stack: ExitStack
    ) -> None:
        self._rejects = rejects
        self._moves = moves
        if rejects or moves:  # Tasks may run on other machines, so it lies where all can reach it.
            self._folder = stack.enter_context(scratch_folder(Path(out_dir.text)))

    def with_parts(self, task: Task, number: int) -> Task:
        if self._rejects:
            task = replace(task, rejects=self._folder / f"{number}.jsonl")
        if self._moves:
            part = self._folder / f"{number}.csv"
            task = replace(task, options={**task.options, "redirects": part})
        return task

    def gather(self, task: Task) -> None:
        _append(task.rejects, self._rejects, 0)
        _append(task.options.get("redirects"), self._moves, len(redirects.HEADER))


def _append(part: Path | None, whole: Writable | None, start: int) -> None:
    if part and whole and part.exists():
        with part.open("rb") as file:
            file.seek(start)
            for piece in read_pieces(file):
                whole.write(piece)
