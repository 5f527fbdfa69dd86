"""Changes a file's compression, and not a byte inside."""

from contextlib import closing

from convert.errors import InputError, UsageError
from convert.options import FetchOptions, Input, Output, RunOptions, flag, pick
from convert.reading.following import is_url
from convert.report import InputRow, Report
from convert.storage.compression import Compression
from convert.storage.decompression import decompressed
from convert.storage.publishing import Publication, StagedFile
from convert.storage.sources import local_source
from convert.writing.destination import name_of_output
from convert.writing.output import Result

_RECOMPRESS_OPTIONS = {"recompress", "compress", "level", "strict", "keep_going", "temp_dir"}


def check_recompress(options: RunOptions) -> None:
    harmless = _RECOMPRESS_OPTIONS | FetchOptions.__annotations__.keys()
    for name in sorted(pick(options, RunOptions).keys() - harmless):
        raise UsageError(
            f"--recompress changes the compression alone, so it cannot take {flag(name)}"
        )


def recompress(
    inputs: list[Input], output: Output | None, report: Report, options: RunOptions
) -> Result:
    check_recompress(options)
    if len(inputs) != 1:
        raise UsageError("--recompress takes one input, or several with --out-dir")
    compression = Compression(options.get("compress"), options.get("level"), name_of_output(output))
    if is_url(inputs[0]):
        from convert.reading.fetching import Fetcher

        source = Fetcher(options).input(str(inputs[0]))
    else:
        source = local_source(inputs[0])
    report.inputs.append(row := InputRow(source.name))
    with Publication() as publication, closing(source.pieces()) as pieces:
        target = publication.open(output)
        sink = compression.wrap(target)
        try:
            for piece in decompressed(
                pieces, lambda code, text: report.add(code, text, source.name)
            ):
                row.bytes += len(piece)
                sink.write(piece)
        except InputError as error:
            error.source = source.name
            raise
        sink.finish()
    files = [target.path] if isinstance(target, StagedFile) else []
    report.files += map(str, files)
    return Result(files, 0, report)
