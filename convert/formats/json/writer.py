"""Writes JSON Lines and JSON arrays."""

from collections.abc import Sequence
from typing import Any

import msgspec

from convert.formats.encoder import Shard
from convert.formats.writer import Writer
from convert.model.entry import FIELDS, Entry, contents

_encoder = msgspec.json.Encoder()


class JsonlWriter(Writer):
    def records(self, entries: Sequence[Entry]) -> list[bytes]:
        return self._lines(entries).splitlines(keepends=True)

    def block(self, entries: Sequence[Entry]) -> bytes | None:
        return self._lines(entries)

    def _lines(self, entries: Sequence[Entry]) -> bytes:
        if self.setup.fields == FIELDS:
            return _encoder.encode_lines(contents(entries))
        return _encoder.encode_lines(list(map(self._picked, entries)))

    def _picked(self, entry: Entry) -> dict[str, object]:
        whole = entry.to_dict(with_source=True)
        picked: dict[str, Any] = {}
        for name in self.setup.fields:
            if name in self.setup.columns:
                if name in entry.extra and "extra" not in self.setup.fields:
                    picked.setdefault("extra", {})[name] = entry.extra[name]
            elif (field := self.setup.aliases.get(name, name)) in whole:
                picked[field] = whole[field]
        return picked


class JsonWriter(JsonlWriter):
    def header(self, shard: Shard) -> str:
        return "["

    def records(self, entries: Sequence[Entry]) -> list[bytes]:
        first, *others = (b",\n" + line[:-1] for line in super().records(entries))
        return [first if self.shard.last else first[1:], *others]

    def block(self, entries: Sequence[Entry]) -> bytes | None:
        return b",\n" + self._lines(entries)[:-1].replace(b"\n", b",\n")

    def footer(self, shard: Shard) -> str:
        return "\n]\n"
