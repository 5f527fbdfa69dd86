"""An nginx map.

Its hash ignores case, and a list of patterns would be slow. So each value has the exact URLs that
share its key, each with its target, and one pattern picks among them.
"""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from convert.stages.context import Context
from convert.stages.rewriting.redirects import TITLE
from convert.stages.rewriting.redirects.rules import Inexpressible, Rule, Rules
from convert.storage.spill import Sorter

_BUCKET_SIZE, _LONGEST_KEY = 1024, 250
_LONGEST_WORD = 4000  # nginx reads its configuration through a buffer of 4,096 bytes.
_GONE, _ON_HTTP = "410", "http:"
# By status: what stands before a target, and the end of its variable's name.
_REDIRECTS = {"301": ("", "to"), "302": ("302:", "for_now")}


class Nginx(Rules):
    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        stem = re.sub(r"\W+", "_", name.partition(".")[0], flags=re.ASCII)[:30].lstrip(
            "0123456789_"
        )
        self._prefix = f"${stem or 'redirects'}_"
        self._by_key = context.publication.resources.enter_context(Sorter(context.temp_dir))
        self._keys = 0

    def write(self, rule: Rule) -> None:
        keys = [rule.host * self.names_hosts + spelling for spelling in rule.spellings]
        target = _GONE
        if rule.new:
            target = _REDIRECTS[rule.status][0] + _ON_HTTP * rule.is_to_https + rule.new
        if max(map(len, [*map(_pattern, keys), self._text(target)])) > _LONGEST_WORD:
            raise Inexpressible("it is too long for nginx")
        self._by_key.extend([f"{key.lower()}\0{key}\0{target}".encode() for key in keys])

    def around_body(self) -> tuple[str, str]:
        for line in self._lines():
            self.body.write(line.encode())
        name, host = self._prefix, "$http_host" if self.has_ports else "$host"
        spared = "".join(f'    "{each}" "";\n' for each in self.spared_hosts)
        # The request comes last, where nothing in it can pass for a pair.
        subject, pairs = f'"{name}scheme {name}pairs {name}key"', r"(?:\S+ \S+ )*"

        def picking(scheme: str, target: str) -> str:
            return rf'"~^{scheme} {pairs}?(\S+) {target} {pairs}\1$"'

        returns = targets = ""
        for status, (mark, variable) in _REDIRECTS.items():
            returns += f"#     if ({name}{variable}) {{ return {status} {name}{variable}; }}\n"
            targets += f"""map {subject} {name}{variable} {{
    {picking("https?", mark + "(https?://[^ ]+)")} $2;
    {picking("http", mark + _ON_HTTP + "(https://[^ ]+)")} $2;
}}
"""
        before = f"""{TITLE}
# Include this file in the http block, above any other map. In the old site's server block, put:
#     if ({name}gone) {{ return 410; }}
{returns}map_hash_bucket_size {_BUCKET_SIZE};
map_hash_max_size {max(2048, self._keys)};
geo {name}dollar {{ default "$"; }}
map {host} {name}key {{
    default "{host * self.names_hosts}$request_uri";
{spared}}}
map {name}key {name}pairs {{
"""
        after = f"""}}
map "$scheme,$http_x_forwarded_proto" {name}scheme {{
    default http;
    ~https https;
}}
{targets}map {subject} {name}gone {{
    {picking("https?", _GONE)} 1;
}}
"""
        return before, after

    def _lines(self) -> Iterator[str]:
        items = (item.decode().split("\0") for item in self._by_key)
        for folded, group in groupby(items, itemgetter(0)):
            pairs = [(key, target) for _, key, target in group]
            value = self._text(" ".join(map(" ".join, pairs)))
            if len(folded) <= _LONGEST_KEY and len(value) <= _LONGEST_WORD:
                self._keys += 1
                yield f'    "{_quoted(folded)}" "{value}";\n'
                continue
            for key, target in pairs:
                yield f'    "~{_pattern(key)}" "{self._prefix}key {self._text(target)}";\n'

    def _text(self, text: str) -> str:
        return _quoted(text).replace("$", f"${{{self._prefix[1:]}dollar}}")


def _quoted(text: str) -> str:
    return text.replace("\\", "\\\\")


def _pattern(key: str) -> str:
    return _quoted(f"^{re.escape(key)}$")
