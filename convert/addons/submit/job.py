"""Runs the `submit` command, which tells search engines about URLs by the IndexNow protocol.

A submission has three steps, so that a broken input or a missing key file sends nothing. It sorts
all the URLs on disk, which groups them by site and brings duplicates together. It then confirms
each site's key file, and saves the requests on disk. Only then does it send them.
"""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import groupby, islice
from operator import itemgetter
from typing import Annotated, Any, TypedDict, Unpack

import msgspec
from msgspec.structs import replace
from urllib3.exceptions import HTTPError

from convert.advice import advise
from convert.api import public
from convert.context import Context, RunSettings
from convert.errors import InputError, LeftOut, LossError, OutputError, UsageError, quoted
from convert.model.entry import Entry
from convert.options import Input, Option, flattened
from convert.reading import stream_of
from convert.reading.settings import ReadOptions, ReadSettings
from convert.report import Codes, Report
from convert.stages.caller_entries import Entries, as_stream, is_file
from convert.stages.stage import CollectedEntries
from convert.storage.http import FetchError
from convert.storage.http.client import (
    Client,
    Trust,
    answers_within,
    location_of,
    request_failure,
    same_site,
)
from convert.storage.spill import Sorter, SpillFile
from convert.values import urls

DEFAULT_ENDPOINT = "https://api.indexnow.org/indexnow"
URLS_IN_A_REQUEST = 10_000  # IndexNow takes no more.
_ACCEPTED_STATUSES = (200, 202)
_REFUSALS = {
    400: "it found the request malformed",
    403: "it could not verify the key file; check that the engines can reach that file",
    422: "it found a URL that the key does not cover",
    429: "it gets too many requests; try again later",
}
_STILL_VERIFYING = "it has not finished checking a new key; wait a while, and run this again"
_REASON_FIELDS = ("errorCode", "error", "message")  # The engines' answers in JSON have these.
_PLAIN_WORD = r"[A-Za-z']{1,40}[.,:;!]?"
_HEADERS = {"content-type": "application/json; charset=utf-8", "accept": "*/*"}
_ANSWER_BYTES = 1024  # We read this much of a key file, and of the endpoint's answer.
# These problems concern values that are not sent, so they must not hold up a submission.
_IRRELEVANT = Codes(ignored=frozenset(("ambiguous-date", "broken-extension")))


class IndexNowOptions(TypedDict, total=False):
    key: Annotated[
        str | None,
        Option("The site's key. Default: the variable INDEXNOW_KEY.", "KEY", is_usual=True),
    ]
    endpoint: Annotated[
        str | None, Option(f"Where to send. Default: {DEFAULT_ENDPOINT}", "URL", is_usual=True)
    ]
    dry_run: Annotated[
        bool, Option("Read the input and confirm the key file, but send no URLs.", is_usual=True)
    ]


class SubmitOptions(IndexNowOptions, ReadOptions):
    pass


@public(SubmitOptions)
def submit(
    *inputs: Input | Entries, report: Report | None = None, **options: Unpack[SubmitOptions]
) -> int:
    """Send each entry's `loc` and `old_loc` by IndexNow, and return how many URLs that makes.

    The inputs are files to read, or else one stream or iterable of entries. The call raises unless
    every URL was accepted. With `dry_run`, it returns how many it would have sent.
    """
    job = Submission(inputs, options, report)
    with job.run_settings.started() as context:
        return job(context)


class Submission:
    """One submission, with its options parsed. Calling it does the work."""

    def __init__(
        self, inputs: tuple[Any, ...], options: SubmitOptions, report: Report | None
    ) -> None:
        self._key = _parse_key(options.get("key"))
        self._endpoint = _parse_endpoint(options.get("endpoint"))
        self._reading = replace(ReadSettings.parse(options), takes_blank_inputs=True)
        own = RunSettings.parse(options, report)
        own = replace(own, codes=own.codes | _IRRELEVANT)
        if len(inputs) == 1 and not is_file(inputs[0]):
            self._stream = as_stream(inputs[0], own)
        else:
            self._stream = stream_of(flattened(inputs), self._reading, own)
        self.run_settings = own.inheriting(self._stream.run_settings)
        # Asking a host for the key file tells it the key, so the input must not choose the host.
        if not (base_url := self.run_settings.values.base_url):
            advice = advise("pass {} with your site's address", base_url=None)
            raise UsageError("only your own site may be asked for the key file", advice)
        self._base_url = base_url

    def __call__(self, context: Context) -> int:
        with (
            context.reporter.hiding(self._without_key),
            closing(Client(self._reading.network)) as client,
            Sorter(context.temp_dir) as by_folder,
            SpillFile(context.temp_dir) as requests,
        ):
            self._sort_urls(by_folder, context)
            total = 0
            for folder, locs in _distinct_urls(by_folder, context):
                key_folder = None
                while some := list(islice(locs, URLS_IN_A_REQUEST)):
                    key_folder = key_folder or self._find_key(client, folder, some[0])
                    requests.append(msgspec.json.encode([key_folder, some]) + b"\n")
                    total += len(some)
            if not self.run_settings.publishing.is_dry_run:
                self._send_all(client, requests, total, context)
            return total

    def _sort_urls(self, by_folder: Sorter, context: Context) -> None:
        """Read the whole input into the sorter, and fail if any of it was left out."""
        with self._stream, closing(self._stream.open(context)) as batches:
            for entries in CollectedEntries(batches):
                by_folder.extend(
                    [item for entry in entries for item in self._items(entry, context)]
                )
        account = context.reporter.account
        is_incomplete = account.left_out or account.failed_inputs
        # There is no finding if the user accepted the losses with --ignore.
        if is_incomplete and context.reporter.report.has_findings and not self._reading.keeps_going:
            raise LossError(
                "the input could not be read whole, so nothing was sent",
                advise("mend it, or pass {} to send the rest", keep_going=True),
            )

    def _items(self, entry: Entry, context: Context) -> Iterator[bytes]:
        """Yield an item to sort for each of the entry's URLs: its folder, and two spellings."""
        # When a diff is read back from a file, its `old_loc` is in `extra`.
        old = str(entry.old_loc or entry.extra.get("old_loc") or "").strip()
        for text in [entry.loc, old] if old and not urls.is_placeholder(old) else [entry.loc]:
            try:
                url = text if urls.is_valid(text) else urls.resolve(text, self._base_url)
                url = urls.publishable(url.partition("#")[0])
            except urls.UnusableUrl as error:
                place = entry.file, entry.line
                context.reporter.tell(
                    LeftOut(error.code, error.cause, *place, error.advice, record=entry.to_dict())
                )
                continue
            normal = urls.normal(url)
            if url != normal:  # The host must be spelled as in the request's `host`.
                url = urls.origin(url) + urls.split(url).rest.removeprefix("/")
            if folder := self._folder_of(normal):
                yield f"{folder}\0{normal}\0{url}".encode()
            else:
                self._refuse_other_site(normal, entry, context)

    def _folder_of(self, url: str) -> str | None:
        """Return the folder to look in for the key file, or None for a URL of another site."""
        root = urls.origin(url)
        if same_site(url, self._base_url):
            folder = root + urls.normal(self._base_url).split("/", 3)[3]
            return folder if url.startswith(folder) else root
        return root if urls.is_among(urls.host(url), self._reading.network.allowed_hosts) else None

    def _refuse_other_site(self, url: str, entry: Entry, context: Context) -> None:
        """Fail because of a URL of another site, or leave it out under --keep-going."""
        problem = f"{quoted(url)} is not on {self._base_url}"
        if_yours, host = "if that host is yours, pass {}", urls.host(url)
        if self._reading.keeps_going:
            message, advice = f"{problem}, so it was left out", advise(if_yours, allow_host=host)
            place, record = (entry.file, entry.line), entry.to_dict()
            context.reporter.tell(LeftOut("submit-failed", message, *place, advice, record=record))
            return
        advice = advise(
            "to send the rest, pass {}, or " + if_yours, keep_going=True, allow_host=host
        )
        message = f"{problem}, so nothing was sent"
        raise OutputError(message, advice, source=entry.file, line=entry.line, code="submit-failed")

    def _find_key(self, client: Client, folder: str, example: str) -> str:
        """Return the folder that serves the key file. One at the root covers every folder."""
        reasons = []
        for place in dict.fromkeys((folder, urls.origin(folder))):
            try:
                self._confirm_key_file(client, self._key_file(place))
            except InputError as error:
                reasons.append(f"{self._key_file(place)}: {error.message}")
            else:
                return place
        message = (
            f"nothing was sent, because no key file covers {quoted(example)} "
            f"({'; '.join(reasons)}); publish the key there, as the only text of a UTF-8 file"
        )
        raise OutputError(message, code="submit-failed")

    def _key_file(self, folder: str) -> str:
        return f"{folder}{self._key}.txt"

    def _confirm_key_file(self, client: Client, url: str) -> None:
        """Raise unless the file holds the key. Like an engine, we ask without --header."""
        trust = Trust(self._reading.network.allowed_hosts, {}, frozenset())
        with _fetching(client), client.get(url, trust, time.sleep)[0] as response:
            content = response.read(_ANSWER_BYTES, decode_content=True)
        if _is_web_page(content):
            raise FetchError("the server answered with a web page")
        if content.decode("utf-8-sig", "replace").strip() != self._key:
            raise FetchError("the file holds something other than the key")

    def _send_all(self, client: Client, requests: SpillFile, total: int, context: Context) -> None:
        """Send the saved requests, and stop at the first that is not accepted."""
        accepted = 0
        for line in (line for _, lines in requests.pieces() for line in lines.splitlines()):
            key_folder, locs = msgspec.json.decode(line)
            try:
                self._send(client, key_folder, locs)
            except InputError as error:
                message = (
                    f"{accepted:,} of {total:,} URLs were accepted before a request for "
                    f"{urls.host(key_folder)} failed: {error.message}"
                )
                raise OutputError(message, source=self._endpoint, code="submit-failed") from None
            accepted += len(locs)
            context.reporter.count("written", len(locs))

    def _send(self, client: Client, key_folder: str, locs: list[str]) -> None:
        """Send one request, and raise unless it is accepted."""
        notice = {"host": urls.host(key_folder), "key": self._key, "urlList": locs}
        if key_folder != urls.origin(key_folder):
            notice["keyLocation"] = self._key_file(key_folder)
        body = msgspec.json.encode(notice)
        with (
            _fetching(client),
            client.request_with_retries(self._endpoint, _HEADERS, time.sleep, body) as response,
        ):
            status = response.status
            if there := location_of(response, self._endpoint):
                address = quoted(there.partition("?")[0], 200)
                advice = "if that is the right address, pass it as --endpoint"
                raise FetchError.for_status(status, f" and redirects to {address}; {advice}")
            answer = response.read(_ANSWER_BYTES, decode_content=True)
            if status not in _ACCEPTED_STATUSES:
                raise FetchError.for_status(status, _why_refused(status, answer))
            if _is_web_page(answer):
                raise FetchError.for_status(status, " with a web page; check --endpoint")

    def _without_key(self, text: str) -> str:
        """Mask the key in a text, also where a message has cut it short with three dots."""
        start, rest = self._key[:8], self._key[8:]
        return re.sub(rf"(?i){start}(?:{rest}|[a-z0-9-]{{0,120}}(?=\.\.\.))", "<key>", text)


def _parse_key(key: str | None) -> str:
    key = (os.environ.get("INDEXNOW_KEY", "") if key is None else key).strip()
    if not key:
        raise UsageError("the site's IndexNow key is missing; set INDEXNOW_KEY, or pass --key")
    if not re.fullmatch(r"[a-zA-Z0-9-]{8,128}", key):
        raise UsageError("an IndexNow key is 8 to 128 letters, digits or dashes; check the key")
    return key


def _parse_endpoint(endpoint: str | None) -> str:
    """Return the endpoint. A blank one, as from an unset variable, does not mean the default."""
    if endpoint is None:
        return DEFAULT_ENDPOINT
    with suppress(urls.UnusableUrl):
        if urls.split(endpoint).credentials is None:
            return urls.encode(endpoint)
    raise UsageError("--endpoint takes an http or https URL, without a user or password")


def _distinct_urls(by_folder: Sorter, context: Context) -> Iterator[tuple[str, Iterator[str]]]:
    """Yield each folder with its URLs. Of the spellings of one URL, only the first is given."""

    def distinct(items: Iterable[list[str]]) -> Iterator[str]:
        previous = None
        for _, normal, url in items:
            if normal == previous:
                context.reporter.count("duplicates")
            else:
                yield url
            previous = normal

    for folder, items in groupby((item.decode().split("\0") for item in by_folder), itemgetter(0)):
        yield folder, distinct(items)


@contextmanager
def _fetching(client: Client) -> Iterator[None]:
    """Limit the time for each response in the block, and raise any failure as a `FetchError`."""
    try:
        with answers_within(client.timeout):
            yield
    except (HTTPError, OSError, ValueError) as error:
        raise request_failure(error, client.timeout, advise("see {}", timeout=None)) from None


def _why_refused(status: int, answer: bytes) -> str:
    """Return the end of the message for a refusal: the endpoint's own reason, and what to do."""
    reason = "" if _is_web_page(answer) else answer.decode(errors="replace")
    with suppress(ValueError, AttributeError, RecursionError):
        fields = json.loads(reason)
        reason = ": ".join(str(fields[name]) for name in _REASON_FIELDS if fields.get(name))
    # The answer may repeat the key in any spelling, so only plain words are shown.
    words = (word if re.fullmatch(_PLAIN_WORD, word) else "[...]" for word in reason.split())
    said = f" ({quoted(' '.join(words), 200)})" if reason.strip() else ""
    meaning = (
        _STILL_VERIFYING if "SiteVerificationNotCompleted" in reason else _REFUSALS.get(status)
    )
    return f"{said}, which means that {meaning}" if meaning else said


def _is_web_page(content: bytes) -> bool:
    """Return whether this is HTML, which many servers send with status 200 for any address."""
    return bool(re.search(rb"(?i)<!doctype html|<html", content))
