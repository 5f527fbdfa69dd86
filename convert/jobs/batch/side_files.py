"""The rejects and the migration of a batch, which are gathered from a part for each task."""

from collections.abc import Iterator
from contextlib import ExitStack

from msgspec.structs import replace

from convert.context import Context
from convert.jobs.batch.tasks import Outcome, Task
from convert.model.packing import unpack_lines
from convert.stages.rewriting.migration import Migration, Plan
from convert.storage.location import Location
from convert.storage.stores import locate


class SideFiles:
    def __init__(self, plan: Plan | None, context: Context) -> None:
        self._rejects = context.reporter.report.rejects
        self._migration = Migration(plan, context) if plan else None
        self._needs_journals = bool(plan and (plan.url_map or plan.redirects))
        self._is_whole = True

    def with_parts(self, tasks: list[Task], out_dir: Location, stack: ExitStack) -> list[Task]:
        if not (self._rejects or self._needs_journals):
            return tasks
        # Tasks may run on other machines, so it lies where all can reach it.
        folder = stack.enter_context(out_dir.scratch())
        return [
            replace(
                task,
                rejects=str(folder / f"{number}.rejects") if self._rejects else None,
                journal=str(folder / f"{number}.journal") if self._needs_journals else None,
            )
            for number, task in enumerate(tasks)
        ]

    def gather(self, task: Task, outcome: Outcome) -> None:
        if self._rejects:
            for piece in _lines_of(task.rejects):
                self._rejects.write(piece)
        if migration := self._migration:
            self._is_whole &= not outcome.error and "limit" not in task.options
            migration.is_whole = self._is_whole
            migration.add_counts(outcome.report.rewritten)
            for piece in _lines_of(task.journal):
                migration.replay(unpack_lines(piece))


def _lines_of(part: str | None) -> Iterator[bytes]:
    """Whole ones."""
    if not (part and (location := locate(part)).is_file()):
        return
    rest = b""
    for piece in location.pieces():
        lines, end, rest = (rest + piece).rpartition(b"\n")
        yield lines + end
