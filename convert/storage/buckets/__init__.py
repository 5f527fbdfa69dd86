"""The store of objects in S3, Google Cloud Storage and Azure, reached through fsspec.

A prefix counts as a folder. `clouds` talks to each provider, and `uploading` changes objects.
"""

import io
import os
import re
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from convert.errors import ConvertError, InputError, UsageError, quoted
from convert.limits import COMPRESSION_LAYERS, MIB
from convert.storage.buckets.clouds import CLOUDS, Cloud, Headers, StoreError, Version, explained
from convert.storage.buckets.uploading import Deletion, Upload
from convert.storage.chunks import read_pieces
from convert.storage.decompression import Expansion, decompressed
from convert.storage.decompressors import codings
from convert.storage.location import Change, Location, Staged

_CREDENTIALS = r"(?i)[^/]*(?:@|:.*@)|.*\?(?:.*&)?[\w-]*(?:sig|credential|token|key|secret)[\w-]*="
_BLOCK = 4 * MIB  # One request downloads this much.


class StoredObject(Location):
    """An object or a prefix. It remembers its kind and size, since every question is a request."""

    is_unreachable = False  # Set on an output when its files can no longer be put back.

    @classmethod
    def named(cls, text: str) -> Self:
        scheme, _, path = text.partition("://")
        if re.match(_CREDENTIALS, path):
            raise UsageError(f"{scheme}:// takes no credentials; set them in the environment")
        if not path.partition("/")[0]:
            raise UsageError(f"{scheme}:// needs the name of a bucket")
        return cls(f"{scheme.lower()}://{path}")

    def is_file(self) -> bool:
        return self._info.get("type") == "file"

    def is_folder(self) -> bool:
        is_bucket = self.text.count("/") == 2
        return is_bucket or not self.name or self._info.get("type") == "directory"

    def size(self) -> int:
        return int(self._info["size"]) if self.is_file() else 0

    def key(self) -> str:
        return self.text.rstrip("/")

    def pieces(self) -> Generator[bytes]:
        """Yield the object's bytes. As with any file, the reader recognises and unpacks gzip."""
        if self.is_folder():
            raise InputError("is a folder; name its files, or pass --out-dir")
        if not self.is_file():
            self._check_bucket_exists()
            raise InputError("there is no such object")
        version = self.version()
        pieces: Iterator[bytes] = self.stored_pieces(version)
        coding = (version.headers.content_encoding or "").lower()
        if coding in ("br", "deflate"):  # These two cannot be recognised by their first bytes.
            if coding not in codings():
                message = "is stored with Content-Encoding: br; run: pip install 'brotli>=1.2'"
                raise StoreError(message, source=self.text)
            pieces = decompressed(pieces, lambda *_: None, Expansion(), COMPRESSION_LAYERS, coding)
        yield from pieces

    def version(self) -> Version:
        with self._translating_errors():
            return self._cloud.version(self.text)

    def stored_pieces(self, version: Version) -> Generator[bytes]:
        """Yield exactly the stored bytes of one version, or fail."""
        for start in range(0, version.size, _BLOCK):
            end = min(start + _BLOCK, version.size)
            with self._translating_errors(
                missing="was replaced or removed while it was read; run again"
            ):
                block = self._cloud.download(self.text, version, start, end)
            if len(block) != end - start:
                message = f"the download gave {len(block):,} bytes for {end - start:,}; run again"
                raise StoreError(message, source=self.text)
            yield from read_pieces(io.BytesIO(block))

    def walk(self, without: Location) -> Iterator[str]:
        prefix = self.key().partition("://")[2] + "/"
        found = []
        with self._translating_errors(), suppress(FileNotFoundError):
            found = sorted(path.removeprefix(prefix) for path in self._files.find(self.key()))
        if not found:
            self._check_bucket_exists()
        excluded = without.key() + "/"
        is_inside = without.key().startswith(self.key() + "/")
        for name in found:
            is_hidden = name.startswith(".") or "/." in name or name.endswith("/") or not name
            if is_hidden or (is_inside and str(self / name).startswith(excluded)):
                continue
            if re.search(r"^/|//|\\|^.:", name):  # As a path, it could leave the output's folder.
                raise InputError(f"the key {quoted(name)} is no file name", source=self.text)
            yield name

    def names(self) -> list[str]:
        found = []
        with self._translating_errors(), suppress(FileNotFoundError):
            found = self._files.ls(self.key() + "/", detail=True)
        prefix = self.key().partition("://")[2] + "/"
        paths = (each["name"] for each in found if each["type"] == "file")
        names = (path.removeprefix(prefix) for path in paths if path.startswith(prefix))
        return sorted(name for name in names if name and not name.startswith("."))

    def locked(self) -> AbstractContextManager[None]:
        return nullcontext()

    @contextmanager
    def scratch(self) -> Iterator[Self]:
        folder = self / f".batch-{os.urandom(16).hex()}"
        try:
            yield folder
        finally:
            with suppress(ConvertError), folder._translating_errors():
                for path in self._files.find(folder.text):
                    self._files.rm_file(path)

    def stage(self, owner: Self, temp_dir: Path | None) -> Staged:
        return Upload(self, owner, temp_dir)

    def removal(self, owner: Self, temp_dir: Path | None) -> Change:
        return Deletion(self, owner, temp_dir)

    def put(self, path: Path, headers: Headers) -> None:
        """Upload a finished file. Given a stream that fails, s3fs would publish the first part."""
        vars(self).pop("_info", None)
        with self._translating_errors(missing=self._no_bucket):
            self._cloud.upload(path, self.text, headers)

    def delete(self) -> None:
        vars(self).pop("_info", None)
        with self._translating_errors(), suppress(FileNotFoundError):
            self._files.rm_file(self.text)

    @contextmanager
    def _translating_errors(self, missing: str = "there is no such object") -> Iterator[None]:
        """Turn whatever the client raises into a `StoreError`. `missing` explains "not found"."""
        self._cloud.check_name(self.text)
        try:
            yield
        except ConvertError:
            raise
        except FileNotFoundError:
            raise StoreError(missing, source=self.text) from None
        except Exception as error:
            raise explained(error, self._cloud, self.text) from None

    def _check_bucket_exists(self) -> None:
        # An account may have the right to read objects, but not to ask about their bucket.
        with suppress(StoreError), self._translating_errors():
            try:
                self._files.info(self._bucket)
            except FileNotFoundError:
                raise InputError(self._no_bucket, source=self.text) from None

    @property
    def _bucket(self) -> str:
        return self.text.split("/")[2]

    @property
    def _no_bucket(self) -> str:
        return f"there is no bucket {quoted(self._bucket)}; check the name, or create the bucket"

    @property
    def _cloud(self) -> Cloud:
        return CLOUDS[self.text.partition(":")[0]]

    @property
    def _files(self) -> Any:
        return self._cloud.files()

    @cached_property
    def _info(self) -> dict[str, Any]:
        with self._translating_errors(), suppress(FileNotFoundError):
            return dict(self._files.info(self.text)) if self.name else {}
        return {}
