"""Says what a batch's options make of each input: the name and the kind of its output."""

from typing import Any, NamedTuple, Self

from convert.context import RunSettings
from convert.errors import UsageError
from convert.formats import catalogue
from convert.jobs.run import Conversion, parse_job
from convert.storage.compression import split_suffix
from convert.storage.location import Location
from convert.writing.file_set import FileSet


class Naming(NamedTuple):
    out_dir: Location
    suffix: str  # The format's. With --recompress there is none, and each file keeps its own.
    compression: str
    # Whether an index's output lists sitemaps and not their pages. Only search engines want that,
    # and for a fetched index, only if the options ask for a list.
    keeps_local_indexes: bool = True
    keeps_fetched_indexes: bool = True

    @classmethod
    def of(cls, out_dir: Location, options: Any, run_settings: RunSettings) -> Self:
        """Return the naming for a batch. Wrong options fail here, once."""
        job = parse_job(str(out_dir / "output"), options, run_settings)
        if not isinstance(job, Conversion):
            return cls(out_dir, "", job.compression.suffix)
        if job.writing.splitting.index:
            raise UsageError("--index names one file, and --out-dir writes many; leave out --index")
        format = FileSet.of(job.writing.format, job.writing).format
        suffixes = next(iter(format.suffixes), ""), job.writing.compression.suffix
        wants_list = format.is_index or not job.reading.follows
        return cls(out_dir, *suffixes, format.is_for_engines, format.is_for_engines and wants_list)

    def renamed(self, name: str) -> str:
        """Return a file's name, or a path or URL that ends in one, with the output's suffixes."""
        stem = split_suffix(name)[0]
        if self.suffix and catalogue.by_suffix(stem):
            stem = stem[: -len(catalogue.suffix_of(stem))]
        return stem + self.suffix + self.compression
