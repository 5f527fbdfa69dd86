"""The three clouds' clients behind one interface, and plain messages for their failures.

Objects are downloaded exactly as they are stored. Left to themselves, the clients for Google and
Azure unpack an object that has a Content-Encoding, and then stop reading at its packed size.
"""

import logging
import os
import re
from abc import ABC, abstractmethod
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from convert.errors import ConvertError, UsageError, missing_extra, without_credentials
from convert.limits import MIB

_UPLOAD_PART = 8 * MIB

# These libraries log a failure, with its traceback, before they raise it. Python prints a record
# that no handler takes.
for _library in ("gcsfs", "azure"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


class Headers(NamedTuple):
    """The HTTP headers that an object is served with."""

    content_type: str | None
    content_encoding: str | None = None
    cache_control: str | None = None

    def named(self, *names: str) -> dict[str, str]:
        """Return the headers that are set, under a client's names for them."""
        return {name: value for name, value in zip(names, self, strict=True) if value}


class Version(NamedTuple):
    """An object as it is at one moment. `tag` changes whenever the object is replaced."""

    size: int
    tag: str
    headers: Headers


class Cloud(ABC):
    """One cloud's client. A `url` is an object's whole name, such as s3://bucket/key."""

    name: str
    scheme: str
    extra: str
    package: str
    credentials: str  # The variables that a message suggests checking.

    def files(self, **options: Any) -> Any:
        """Return the fsspec file system.

        fsspec keeps it for the whole process, so cached listings would outlast a run.
        """
        try:
            import_module(self.package)
        except ModuleNotFoundError:
            raise missing_extra(self.extra, self.package) from None
        return import_module("fsspec").filesystem(self.scheme, use_listings_cache=False, **options)

    def check_name(self, url: str) -> None:  # noqa: B027
        """Refuse a name that the client would take for another object's."""

    @abstractmethod
    def version(self, url: str) -> Version:
        """Ask for the current version of an object."""

    @abstractmethod
    def download(self, url: str, version: Version, start: int, end: int) -> bytes:
        """Return a range of the stored bytes. Raise FileNotFoundError if that version is gone."""

    @abstractmethod
    def upload(self, path: Path, url: str, headers: Headers) -> None:
        """Replace an object and all its headers."""


class Amazon(Cloud):
    name, scheme, extra, package = "S3", "s3", "s3", "s3fs"
    credentials = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"

    def version(self, url: str) -> Version:
        files = self.files()
        bucket, key, _ = files.split_path(url)
        # The file system's info() leaves out most headers.
        head = files.call_s3("head_object", Bucket=bucket, Key=key, **files.req_kw)
        # Some providers keep "aws-chunked", which only says how the upload travelled.
        encoding = head.get("ContentEncoding", "").replace("aws-chunked", "").strip(", ")
        headers = Headers(head.get("ContentType"), encoding or None, head.get("CacheControl"))
        return Version(head["ContentLength"], head["ETag"], headers)

    def download(self, url: str, version: Version, start: int, end: int) -> bytes:
        with self.files().open(url, "rb", cache_type="none") as file:
            if file.details["ETag"] != version.tag:
                raise FileNotFoundError(url)
            file.seek(start)
            try:
                return bytes(file.read(end - start))
            except import_module("s3fs.utils").FileExpired:
                raise FileNotFoundError(url) from None

    def upload(self, path: Path, url: str, headers: Headers) -> None:
        files = self.files()
        if "CacheControl" in files.s3_additional_kwargs:  # The user's configuration wins.
            headers = headers._replace(cache_control=None)
        options = headers.named("ContentType", "ContentEncoding", "CacheControl")
        # Parts that s3fs sends side by side would go on after it has given the upload up.
        files.put_file(str(path), url, chunksize=_UPLOAD_PART, max_concurrency=1, **options)


class Google(Cloud):
    name, scheme, extra, package = "Google Cloud Storage", "gs", "gcs", "gcsfs"
    credentials = "GOOGLE_APPLICATION_CREDENTIALS or gcloud's login"

    def version(self, url: str) -> Version:
        info = self.files().info(url)
        headers = Headers(*map(info.get, ("contentType", "contentEncoding", "cacheControl")))
        return Version(info["size"], info["generation"], headers)

    def download(self, url: str, version: Version, start: int, end: int) -> bytes:
        files = self.files()
        if version.headers.content_encoding:
            # The session accepts gzip, so Google does not unpack the object. Nor must the session.
            files = self.files(session_kwargs=files.session_kwargs | {"auto_decompress": False})
        return bytes(files.cat_file(url, start, end, generation=version.tag))

    def upload(self, path: Path, url: str, headers: Headers) -> None:
        others = headers.named(*Headers._fields)
        self.files().put_file(
            str(path),
            url,
            content_type=others.pop("content_type", None),
            fixed_key_metadata=others,
            chunksize=_UPLOAD_PART,
        )


class Azure(Cloud):
    name, scheme, extra, package = "Azure", "az", "azure", "adlfs"
    credentials = "AZURE_STORAGE_CONNECTION_STRING, or AZURE_STORAGE_ACCOUNT_NAME and its key"

    def files(self, **options: Any) -> Any:
        files = super().files(**options)
        # Wait about 2, 4 and 8 seconds between tries, not 18, 24 and 42. adlfs has no such option.
        retries = files.service_client._config.retry_policy
        retries.initial_backoff, retries.increment_base, retries.random_jitter_range = 0, 2, 1
        return files

    def check_name(self, url: str) -> None:
        if "#" in url:  # adlfs drops it and all that follows.
            raise UsageError("az:// cannot take a name with '#' in it; rename it", source=url)

    def version(self, url: str) -> Version:
        info = self.files().info(url)
        headers = Headers(*map(info["content_settings"].get, Headers._fields))
        return Version(info["size"], info["etag"], headers)

    def download(self, url: str, version: Version, start: int, end: int) -> bytes:
        files = self.files()
        container, key, _ = files.split_path(url)

        async def fetch() -> bytes:
            # adlfs has no way to pass `decompress`, so this uses the client that it wraps.
            async with files.service_client.get_blob_client(container, key) as blob:
                answer = await blob.download_blob(start, end - start, decompress=False)
                if answer.properties.etag.strip('"') != version.tag.strip('"'):
                    raise FileNotFoundError(url)
                return bytes(await answer.readall())

        return bytes(import_module("fsspec.asyn").sync(files.loop, fetch))

    def upload(self, path: Path, url: str, headers: Headers) -> None:
        settings = headers.named(*Headers._fields)
        # By default adlfs sends hundreds of blocks side by side, and holds them all in memory.
        self.files().put_file(str(path), url, content_settings=settings, max_concurrency=2)


CLOUDS = {cloud.scheme: cloud for cloud in (Amazon(), Google(), Azure())}


_SECRET_VARIABLE = r"(?i)(?:AWS|AZURE|FSSPEC|GOOGLE|GCS)\w*(?:KEY|SECRET|TOKEN|PASSWORD|STRING)\w*"
_SECRET_NAME = r"\b(?:credential|sig|signature|upload_id|\w*token|\w*key|\w*secret)\w*="
_SECRET_VALUE = rf"(?i)({_SECRET_NAME}|\bBearer |\bSharedKey )([^\s&;,'\"]+)"
_SHORTEST_SECRET = 4
_LONGEST_DETAIL = 300

# The clients share no exception classes, so these patterns match the names of the classes.
_NO_CONNECTION = r"Connect|Timeout|ServiceRequest|ServiceResponse"
_CUT_OFF = r"Payload|IncompleteRead"
_REFUSED = r"Permission|Credential|Authentication|Profile|GoogleAuth"
_REFUSED_IN_WORDS = r"^Forbidden|, 401$|ErrorCode:Auth|connect to account"


class StoreError(ConvertError):
    """A request to a bucket failed.

    This is not an `InputError`, which a guard would take for a damaged file that may be replaced.
    """

    code = "store-failed"


class UnreachableError(StoreError):
    """The cloud did not answer, although the client tried several times."""


def explained(error: Exception, cloud: Cloud, source: str) -> StoreError:
    """Turn a client's error into one line that says what to do and holds no secret."""
    causes = (error, error.__cause__) if error.__cause__ else (error,)
    kinds = " ".join(kind.__name__ for cause in causes for kind in type(cause).__mro__)
    detail = _detail(error)
    if re.search(_CUT_OFF, kinds):
        return StoreError(f"the download broke off ({detail}); run again", source=source)
    if re.search(_NO_CONNECTION, kinds):
        message = f"cannot reach {cloud.name} ({detail}); check the network and the endpoint"
        return UnreachableError(message, source=source)
    if re.search(_REFUSED, kinds) or re.search(_REFUSED_IN_WORDS, str(error)):
        advice = f"check {cloud.credentials}, and the account's rights"
        return StoreError(f"no access to {cloud.name} ({detail}); {advice}", source=source)
    return StoreError(f"a request to {cloud.name} failed ({detail})", source=source)


def _detail(error: Exception) -> str:
    """Return the client's own words as one short line."""
    # Azure goes on with the request's number and the whole answer, signature included.
    text = _without_secrets(str(error)).partition("\nRequestId:")[0]
    text = " ".join(text.split()).rstrip(".!") or type(error).__name__
    return text if len(text) <= _LONGEST_DETAIL else text[:_LONGEST_DETAIL] + "..."


def _without_secrets(message: str) -> str:
    for name, value in os.environ.items():
        if re.fullmatch(_SECRET_VARIABLE, name):
            # A connection string holds a key, which a message may show without the rest.
            for secret in (value.strip(), *(part for _, part in re.findall(_SECRET_VALUE, value))):
                if len(secret) >= _SHORTEST_SECRET:
                    message = message.replace(secret, "***")
    return re.sub(_SECRET_VALUE, r"\1***", without_credentials(message))
