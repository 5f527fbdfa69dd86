"""The stream of entries. Users see one entry at a time; inside, they travel in batches."""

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

# A stage with its settings.
Step: TypeAlias = Callable[[Batches, Context], Batches]


class EntryStream:
    """A lazy iterator of entries. Closing it, or `with`, releases its inputs early.

    Until something takes from it, it is only a recipe. So the settings of the call that ends the
    chain, such as `write`, reach back to its start.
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
        self._is_spent = False
        self._failure: BaseException | None = None
        # While the caller iterates: what is left of the present batch.
        self._rest: Iterator[Entry] = iter(())
        self._facts = BatchInfo()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Entry:
        while (entry := next(self._rest, None)) is None:
            if self._failure:  # A failed stream must not look like one that has ended.
                raise self._failure
            if self._is_spent:
                raise StopIteration
            self._batches = self._batches or self._alone()
            batch = next(self._batches)
            self._rest, self._facts = iter(batch.entries), batch.info
        return entry

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """For Polars, DuckDB, pandas and whatever else takes Arrow's streams.

        DuckDB asks several times, so nothing is read before the first batch is taken.
        """
        if self._is_spent:
            raise self._spent()
        setup = Setup(
            Reporter(self.run_settings.report), (*DIFF_FIELDS * self.is_diff, *FIELDS, "source")
        )
        return catalogue.arrow_stream(self._lent(), setup).__arrow_c_stream__(requested_schema)

    @property
    def is_direct(self) -> bool:
        """Whether none of its entries has been through the caller's hands."""
        has_source = bool(self.inputs or self._upstream)
        return has_source and not self._batches and all(s.is_direct for s in self._upstream)

    def open(self, context: Context) -> Batches:
        """Hand the entries not taken yet to a stage or a writer."""
        if self._is_spent:
            raise self._spent()
        self._is_spent = True
        if self._batches:
            return self._resumed(self._batches)
        self._batches = self._produce(context.under(self.run_settings))
        return self._batches

    def through(self, step: Step, run_settings: RunSettings) -> "EntryStream":
        def produce(context: Context) -> Batches:
            with closing(self.open(context)) as batches:
                yield from step(batches, replace(context, inputs=self.inputs))

        return EntryStream(produce, run_settings.inheriting(self.run_settings), self)

    def close(self) -> None:
        self._is_spent, self._rest = True, iter(())
        if self._batches:
            self._batches.close()
        for stream in self._upstream:
            stream.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _alone(self) -> Batches:
        """A run of its own, for a caller who iterates."""
        try:
            with (
                self.run_settings.started() as context,
                closing(self._produce(replace(context, is_iterated=True))) as batches,
            ):
                context.reporter.continue_unwritten()
                for batch in batches:
                    batch.settle(None)
                    yield Batch(batch.entries, batch.info)
        except (Exception, KeyboardInterrupt) as error:
            self._failure = error
            raise
        finally:
            self._is_spent = True

    def _lent(self) -> Iterator[list[Entry]]:
        """To a program that may stop at any point, and so uses the stream up."""
        if self._is_spent:
            raise self._spent()
        self._is_spent = True
        with self:
            yield list(self._rest)
            self._batches = self._batches or self._alone()
            yield from (batch.entries for batch in self._batches)

    def _resumed(self, batches: Batches) -> Batches:
        """Its reading goes on in the run that the caller began."""
        rest = list(self._rest)
        with closing(batches):
            while not rest:
                if (batch := next(batches, None)) is None:
                    raise self._spent()
                rest, self._facts = batch.entries, batch.info
            yield Batch(rest, self._facts)
            yield from batches

    def _spent(self) -> UsageError:
        state = "has failed" if self._failure else "is used up"
        return UsageError(f"this stream {state}; call convert.read again, or keep a list of it")
