"""Defines `EntryStream`, which links a reader, the stages and a writer.

A stream holds a function that produces batches, and calls it only when entries are wanted. In
`write(sort(read(path)), output)`, `read` makes a stream, and `sort` wraps it in another with
`through`. Then `write` starts a run and calls `open` on the outer stream, which opens the inner
one. That is how the options and the report of `write` also reach the reading.

A script may instead loop over a stream, which then starts a run of its own to unpack the batches.
"""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Self, TypeAlias

from msgspec.structs import replace

from convert.context import Context, RunSettings
from convert.errors import UsageError
from convert.formats import Setup, catalogue
from convert.model.batch import Batch, Batches, BatchInfo
from convert.model.entry import DIFF_FIELDS, FIELDS, Entry
from convert.options import Input
from convert.report import Reporter

# A stage whose options have been parsed, ready to run.
Step: TypeAlias = Callable[[Batches, Context], Batches]


class EntryStream:
    """An iterator of entries that reads nothing until the first entry is wanted.

    Loop over it, or pass it to a stage or to `write`. It can be used only once. To release its
    inputs before the end, call `close` or use it in a `with` block.
    """

    def __init__(
        self,
        produce: Callable[[Context], Batches],
        run_settings: RunSettings,
        *upstream: "EntryStream",
        inputs: tuple[Input, ...] = (),
        is_diff: bool = False,
    ) -> None:
        self.run_settings = run_settings
        self.inputs: tuple[Input, ...] = sum((stream.inputs for stream in upstream), inputs)
        self.is_diff: bool = is_diff or any(stream.is_diff for stream in upstream)
        self._produce = produce
        self._upstream = upstream
        self._batches: Batches | None = None
        self._is_spent = self._has_ended = False
        self._failure: BaseException | None = None
        self._latest: Batch | None = None  # The batch that a stage or a writer has now.
        # These are the remaining entries and the info of the batch that the caller is looping over.
        self._rest: Iterator[Entry] = iter(())
        self._info = BatchInfo()

    def __iter__(self) -> Self:
        # Like any iterator, it may be looped over again after a loop has come to its end.
        if self._is_spent and not (self._has_ended or self._failure):
            raise self._spent_error()
        return self

    def __next__(self) -> Entry:
        while (entry := next(self._rest, None)) is None:
            if self._failure:  # A failed stream must not look like one that has ended.
                raise self._failure
            if self._is_spent:
                raise StopIteration
            self._batches = self._batches or self._own_run()
            batch = next(self._batches)
            self._rest, self._info = iter(batch.entries), batch.info
        return entry

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Return the entries as an Arrow stream, for Polars, DuckDB, pandas and the like.

        DuckDB asks several times, so nothing is read before the first batch is taken.
        """
        if self._is_spent:
            raise self._spent_error()
        diff_fields = DIFF_FIELDS if self.is_diff else ()
        setup = Setup(Reporter(self.run_settings.report), (*diff_fields, *FIELDS, "source"))
        return catalogue.arrow_stream(self._for_arrow(), setup).__arrow_c_stream__(requested_schema)

    @property
    def is_direct(self) -> bool:
        """Whether the entries come straight from inputs, without passing the caller's own code."""
        has_source = bool(self.inputs or self._upstream)
        return has_source and not self._batches and all(s.is_direct for s in self._upstream)

    def open(self, context: Context) -> Batches:
        """Return the remaining entries as batches, for a stage or a writer."""
        if self._is_spent:
            raise self._spent_error()
        self._is_spent = True
        if self._batches:
            return self._resumed(self._batches)
        self._batches = self._handed_out(self._produce(context.under(self.run_settings)))
        return self._batches

    def through(self, step: Step, run_settings: RunSettings) -> "EntryStream":
        """Return a new stream that passes this stream's batches through the step."""

        def produce(context: Context) -> Batches:
            with closing(self.open(context)) as batches:
                yield from step(batches, replace(context, inputs=self.inputs))

        return EntryStream(produce, run_settings.inheriting(self.run_settings), self)

    def close(self) -> None:
        self._is_spent = True
        self._rest = iter(())
        if self._batches:
            self._batches.close()
        for stream in self._upstream:
            stream.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _handed_out(self, batches: Batches) -> Batches:
        """Yield the batches, and fail if their consumer asks for one before it settled the last."""
        with closing(batches):
            for batch in batches:
                self._latest = batch
                yield batch
                self._require_settled()

    def _require_settled(self) -> None:
        """Fail if a stage forgot to settle a batch, which would lose its counts and repairs."""
        if self._latest and not self._latest.is_settled:
            raise RuntimeError("a stage took a batch and did not settle it")

    def require_all_settled(self) -> None:
        """Check the last batch of each stream in the chain too. Call this once all went well."""
        self._require_settled()
        for stream in self._upstream:
            stream.require_all_settled()

    def _own_run(self) -> Batches:
        """Yield the batches in a run of the stream's own, since no writer has started one."""
        try:
            with (
                self.run_settings.started_for_a_loop() as context,
                closing(self._produce(context)) as batches,
            ):
                for batch in batches:
                    batch.settle(None)
                    yield Batch(batch.entries, batch.info)
                self.require_all_settled()
            self._has_ended = True
        except (Exception, KeyboardInterrupt) as error:
            self._failure = error
            raise
        finally:
            self._is_spent = True

    def _for_arrow(self) -> Iterator[list[Entry]]:
        """Yield lists of entries for Arrow. Its reader may stop anywhere, so the stream closes."""
        if self._is_spent:
            raise self._spent_error()
        self._is_spent = True
        with self:
            yield list(self._rest)
            self._batches = self._batches or self._own_run()
            yield from (batch.entries for batch in self._batches)

    def _resumed(self, batches: Batches) -> Batches:
        """Yield what the caller's loop has not taken. Reading goes on in that loop's run."""
        rest = list(self._rest)
        with closing(batches):
            while not rest:
                if (batch := next(batches, None)) is None:
                    raise self._spent_error()
                rest, self._info = batch.entries, batch.info
            yield Batch(rest, self._info)
            yield from batches

    def _spent_error(self) -> UsageError:
        state = "has failed" if self._failure else "is used up"
        return UsageError(f"this stream {state}; call convert.read again, or keep a list of it")
