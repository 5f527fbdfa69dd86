"""Object storage, through fsspec. A prefix is a folder."""

import os
import re
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from convert.errors import ConvertError, InputError, UsageError, quoted
from convert.limits import MIB
from convert.storage.buckets.clouds import CLOUDS, asking
from convert.storage.buckets.uploading import Deletion, Upload
from convert.storage.chunks import read_pieces
from convert.storage.location import Change, Location, Staged

_CREDENTIALS = r"(?i)[^/]*(?:@|:.*@)|.*\?(?:.*&)?[\w-]*(?:sig|credential|token|key|secret)[\w-]*="


class StoredObject(Location):
    """It asks about itself once, since every question is a request."""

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
        if self.is_folder():
            raise InputError("is a folder; name its files, or pass --out-dir")
        if not self.is_file():
            raise InputError("there is no such object")
        with asking(self.text), self._files.open(self.text, "rb", block_size=4 * MIB) as file:
            yield from read_pieces(file)

    def walk(self, without: Location) -> Iterator[str]:
        prefix = self.key().partition("://")[2] + "/"
        with asking(self.text):
            found = sorted(path.removeprefix(prefix) for path in self._files.find(self.key()))
        is_apart = without.key().startswith(self.key() + "/")
        for name in found:
            is_hidden = name.startswith(".") or "/." in name or name.endswith("/") or not name
            if is_hidden or (is_apart and f"{self / name}".startswith(without.key() + "/")):
                continue
            if re.search(r"^/|//|\\|^.:", name):  # As a path, it could leave the output's folder.
                raise InputError(f"the key {quoted(name)} is no file name", source=self.text)
            yield name

    def locked(self) -> AbstractContextManager[None]:
        return nullcontext()

    @contextmanager
    def scratch(self) -> Iterator[Self]:
        folder = self / f".batch-{os.urandom(16).hex()}"
        try:
            yield folder
        finally:
            with suppress(ConvertError), asking(folder.text):
                for path in self._files.find(folder.text):
                    self._files.rm_file(path)

    def stage(self, owner: Self, temp_dir: Path | None) -> Staged:
        return Upload(self, temp_dir)

    def removal(self, owner: Self, temp_dir: Path | None) -> Change:
        return Deletion(self, temp_dir)

    @property
    def content_type(self) -> str | None:
        info = self._info
        settings = info.get("content_settings") or {}
        return info.get("ContentType") or info.get("contentType") or settings.get("content_type")

    def put(self, path: Path, content_type: str) -> None:
        """From a finished file alone: s3fs would publish one that it was given in part."""
        options = CLOUDS[self._scheme].upload_options(content_type)
        vars(self).pop("_info", None)
        with asking(self.text):
            self._files.put_file(str(path), self.text, **options)

    def delete(self) -> None:
        vars(self).pop("_info", None)
        with asking(self.text), suppress(FileNotFoundError):
            self._files.rm_file(self.text)

    @property
    def _scheme(self) -> str:
        return self.text.partition(":")[0]

    @property
    def _files(self) -> Any:
        return CLOUDS[self._scheme].files(self._scheme)

    @cached_property
    def _info(self) -> dict[str, Any]:
        with asking(self.text), suppress(FileNotFoundError):
            return dict(self._files.info(self.text)) if self.name else {}
        return {}
