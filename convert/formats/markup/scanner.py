"""Walks an XML document, follows the markup around the records, and yields their entries.

Records are offered to the fast path in `layouts` first. Any that it declines are parsed alone
by `tree` and read by the format's `Dialect`.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING

from convert import limits
from convert.errors import CutOffError, InputError, nested_too_deep, quoted
from convert.formats.document import STYLESHEET
from convert.formats.markup import tree
from convert.formats.markup.dialect import Dialect
from convert.formats.markup.escaping import unescaped
from convert.formats.markup.namespaces import Fault, Scope
from convert.formats.markup.sniffing import CONTAINERS, ROOTS
from convert.formats.markup.tree import Malformed, Node, parse_leniently, parse_start_tag, repair
from convert.formats.markup.window import Extent, NeedMore, Window
from convert.model.entry import Entry
from convert.values.text import XML_SPACES

if TYPE_CHECKING:
    from convert.formats.markup.layouts import Layouts

# A file with no more records than this is read sooner than the fast path could be loaded.
RECORDS_BEFORE_LAYOUTS = 16
_SPACE = re.compile(r"[ \t\n]*")
_TAG = re.compile(
    r"<(?P<slash>/?)(?P<name>[^\W\d][\w:.-]*+)"
    r"(?:(?>\"[^<\"]*+\"|'[^<']*+'|[^<>\"']++){0,9999}>|[^<>]*+>?)"
)
_MARKUP = re.compile(r"<(?=[^\W\d]|[/!?])")
_QUOTED = r"\"[^\"]*+\"|'[^']*+'"
_SUBSET = rf"\[(?><!--.*?(?:-->|\Z)|{_QUOTED}|<|[^<\]\"']++){{0,99999}}\]\s*"
_DOCTYPE = rf"(?is)<!DOCTYPE(?>{_QUOTED}|[^\[<>\"']++){{0,99}}(?:{_SUBSET})?>"
_ATTRIBUTE = r"(?<![\w:.-])([\w:.-]++)\s*=\s*[\"']?([^\s\"'>]*)"
_HREF = r"""\shref\s*=\s*(["'])(.*?)\1"""
_URL_LINE = r"(?m)^[ \t]*(https?://\S+)[ \t]*$"
# A server's error messages leave these tags between records, and never close them.
_VOID_HTML = ("br", "hr", "p", "img", "meta", "input")


def read(dialect: Dialect) -> Iterator[Iterable[Entry]]:
    scanner = _XmlScanner(dialect)
    while not scanner.window.is_last:
        scanner.window.refill()
        yield chain.from_iterable(scanner.scan())
    scanner.finish()


class _XmlScanner:
    def __init__(self, dialect: Dialect) -> None:
        self._head = dialect.document.head
        self.window = Window(dialect.document.text)
        self._dialect = dialect
        self._document = dialect.document
        self._outside = Node("", "", "", {}, Scope(), [])
        self._open: list[Node] = []
        self._root: Node | None = None
        self._at_start = True
        self._awaits_root = False
        self._in_junk = False
        # A file that is written over a longer one may keep that one's tail after its own root.
        self._in_old_tail = self._has_appended_records = False
        self._whole = self._broken = 0

    @cached_property
    def _layouts(self) -> "Layouts":
        from convert.formats.markup.layouts import Layouts

        return Layouts(self._dialect)

    def scan(self) -> Iterator[Iterable[Entry]]:
        window = self.window
        while True:
            space = _SPACE.match(window.text, window.at)
            if space and window.advance(space.end()):
                self._at_start = False
            if window.at == len(window.text):
                return
            line = window.line
            try:
                found = self._token(line)
            except NeedMore:
                return
            except InputError as error:
                error.line = error.line or line
                raise
            self._at_start = False
            yield found

    def finish(self) -> None:
        if self._open or self._awaits_root:
            awaited = f"</{self._open[0].tag}>" if self._open else "its root element"
            raise CutOffError(f"the document ends before {awaited}", line=self.window.line)
        if self._broken and not self._whole:
            raise InputError("no record in it is well-formed", line=1)
        if not self._root and not self._whole:
            from convert.formats.unrecognised import what_else

            message = what_else(self._head) or f"no <{self._dialect.roots[0]}> in it"
            raise InputError(message, line=1, code="unrecognised")

    def _token(self, line: int) -> Iterable[Entry]:
        window = self.window
        text, at = window.text, window.at
        self._document.is_between_records = True
        if len(text) - at < len("<![CDATA[") and ">" not in text[at:]:
            window.wait()
        if tag := _TAG.match(text, at):
            if not tag[0].endswith(">") and tag.end() == len(text):
                window.wait()
                self._check_cut_off(tag["name"])
            elif text.find("<", tag.end()) < 0 and tag[0].count('"') % 2:
                window.wait()  # That > may be inside a value.
            if not tag["slash"] and self._is_record(tag):
                self._document.is_between_records = False
                return self._record(tag, line)
            if tag[0].endswith(">"):
                window.advance(tag.end())
                handle = self._end_tag if tag["slash"] else self._start_tag
                handle(tag, line)
                return ()
        if not self._section(line):
            markup = _MARKUP.search(text, at + 1)
            if not markup:
                window.wait()
                self._check_cut_off(text[at + 1 :] if text[at] == "<" else None)
            self._text(window.advance(markup.start() if markup else len(text)), line)
        return ()

    def _check_cut_off(self, name: str | None) -> None:
        """Handle input that ends inside a token, which may be the start of a second document."""
        if self._open:
            raise CutOffError(f"the document ends before </{self._open[0].tag}>")
        starts = ("?xml version", self._dialect.record, *self._dialect.roots)
        if name is not None and any(start[: len(name)] == name[: len(start)] for start in starts):
            self._awaits_root = True

    def _section(self, line: int) -> bool:
        """Consume a comment, instruction, CDATA section or DOCTYPE; return whether one is here."""
        window = self.window
        start = window.text[window.at : window.at + len("<![CDATA[")]
        if start.upper().startswith("<!ENTITY"):
            raise tree.entities_refused()
        if start.upper() == "<!DOCTYPE":
            doctype = re.compile(_DOCTYPE).match(window.text, window.at)
            if not doctype:
                if "<!ENTITY" in window.text:
                    raise tree.entities_refused()
                window.wait()
                raise CutOffError("the DOCTYPE has no end")
            self._prolog(window.advance(doctype.end()), line, is_misplaced=bool(self._root))
            return True
        opener = next((text for text in ("<!--", "<?", "<![CDATA[") if start.startswith(text)), "")
        if not opener or (end := window.section_end(window.at, opener)) is None:
            return False
        text = window.advance(end)
        if opener == "<![CDATA[":
            self._text(text[len(opener) : -len("]]>")], line, is_verbatim=True)
        elif re.match(r"<\?xml\s", text):
            self._awaits_root = not self._open
            self._prolog(text, line, is_misplaced=not self._at_start)
        else:
            self._prolog(text, line, is_misplaced=False)
            if text.startswith("<?xml-stylesheet") and (href := re.search(_HREF, text)):
                self._document.add_metadata(STYLESHEET, unescaped(href[2]))
        return True

    def _prolog(self, text: str, line: int, *, is_misplaced: bool) -> None:
        try:
            tree.feed(tree.guarded_parser(), text + "<root/>")
        except Malformed as error:
            if "<!ENTITY" in text and not text.startswith("<!--"):
                raise tree.entities_refused() from None
            self._document.problem("bad-markup", f"ignored {quoted(text, 40)}: {error}", line)
        if is_misplaced and not self._in_junk:
            self._document.problem("junk", f"{quoted(text, 20)} is not at the very start", line)

    def _text(self, text: str, line: int, *, is_verbatim: bool = False) -> None:
        if self._open and self._open[-1].name not in CONTAINERS:
            self._dialect.outer_text(self._open, text if is_verbatim else unescaped(text), line)
            if not is_verbatim and (text.startswith("<") or repair(text)[1]):
                self._document.problem("bad-markup", f"passed over {quoted(text, 40)}", line)
            return
        for url in re.findall(_URL_LINE, text):
            message = f"{quoted(url)} is outside every <{self._dialect.record}>"
            self._document.leave_out("broken-record", message, line, url)
        self._junk(text, line)

    def _junk(self, text: str, line: int) -> None:
        if not self._in_junk and text.strip(XML_SPACES):
            self._in_junk = True
            self._document.problem("junk", f"ignored {quoted(text.strip(), 40)}", line)

    def _start_tag(self, tag: re.Match[str], line: int) -> None:
        name = _local(tag["name"])
        if name in ROOTS and name not in self._dialect.roots and not self._open:
            raise InputError(
                f"a <{tag['name']}> is here where <{self._dialect.roots[0]}> was expected; "
                "give each kind of document a file of its own",
                code="unrecognised",
            )
        is_root = name in self._dialect.roots
        if not is_root and (not self._open or name in _VOID_HTML):
            self._junk(tag[0], line)
            return
        parent = self._open[-1] if self._open else None
        node = self._outer_element(tag, (parent or self._outside).scope, line)
        if is_root:
            if self._root:
                self._document.problem("structure", f"read a further <{node.tag}>", line)
            self._root = node
            self._awaits_root = self._in_junk = False
            self._in_old_tail = self._has_appended_records = False
        self._dialect.opened(node, self._open, line)
        if not tag[0].endswith("/>"):
            if len(self._open) >= limits.NESTING:
                raise nested_too_deep()
            self._open.append(node)

    def _outer_element(self, tag: re.Match[str], scope: Scope, line: int) -> Node:
        try:
            node, faults = parse_start_tag(tag[0], scope)
        except Malformed as error:
            faults = [("bad-markup", f"mended the tag <{tag['name']}>: {error}")]
            node = tree.element(tag["name"], dict(re.findall(_ATTRIBUTE, tag[0])), scope, faults)
        self._dialect.report(faults, line)
        return node

    def _end_tag(self, tag: re.Match[str], line: int) -> None:
        names = [node.tag.lower() for node in self._open]
        if (name := tag["name"].lower()) not in names:
            if self._root and not self._open:
                self._closed_after_root(tag, line)
            else:
                self._dialect.closed_unopened(_local(name), line)
            self._junk(tag[0], line)
            return
        if self._open[-1].tag != tag["name"]:
            message = f"<{self._open[-1].tag}> is closed by </{tag['name']}>"
            self._document.problem("bad-markup", message, line)
        while self._open.pop().tag.lower() != name:
            pass

    def _closed_after_root(self, tag: re.Match[str], line: int) -> None:
        """Report an end tag which shows that the text after the root is an older file's tail."""
        name, unopened = _local(tag["name"]), f"this </{tag['name']}> has no start tag"
        if name in self._dialect.records:
            self._in_old_tail = True
            message = f"{unopened}; was this file written over a longer one?"
            self._document.leave_out("broken-record", message, line, tag[0])
        elif name in self._dialect.roots and self._has_appended_records:
            self._has_appended_records = False
            message = f"{unopened}, so the records outside the root may be left from an older file"
            self._document.problem("broken-record", message, line)

    def _is_record(self, tag: re.Match[str]) -> bool:
        prefix, _, name = tag["name"].rpartition(":")
        if not prefix or name.lower() not in self._dialect.records:
            return name.lower() in self._dialect.records
        parent = self._parent()
        scope = parent.scope.inside(dict(re.findall(_ATTRIBUTE, tag[0])), [])
        return scope.space(prefix, []) in (*self._dialect.spaces, parent.space)

    def _parent(self) -> Node:
        return self._open[-1] if self._open else self._root or self._outside

    def _record(self, tag: re.Match[str], line: int) -> Iterable[Entry]:
        window, parent = self.window, self._parent()
        is_worth_learning = self._open and self._whole + self._broken >= RECORDS_BEFORE_LAYOUTS
        if is_worth_learning and (columns := self._layouts.take(window, tag["name"], parent)):
            self._whole += 1
            self._in_junk = False
            return self._document.entries_of(columns)
        containers = tuple(node.tag for node in self._open if node.name in CONTAINERS)
        extent: Extent | None = Extent(tag.end(), True)
        if not tag[0].endswith("/>"):
            extent = window.record_extent(tag["name"], tag.end(), containers)
        if extent is None:
            raise CutOffError(f"the document ends inside this <{tag['name']}>")
        if extent.nested_start and tree.error_in(window.text[window.at : extent.end]):
            extent = Extent(extent.nested_start, False)
        text = window.advance(extent.end)
        self._in_junk = False
        if self._in_old_tail:
            message = f"this <{tag['name']}> seems to be left from an older file"
            self._document.leave_out("broken-record", message, line, text)
            return ()
        faults: list[Fault] = []
        if not self._open:
            self._has_appended_records = bool(self._root)
            faults.append(("structure", f"this <{tag['name']}> is outside the root element"))
        if not extent.is_closed:
            faults.append(("structure", f"this <{tag['name']}> is not closed"))
        try:
            whole = text if extent.is_closed else f"{text}</{tag['name']}>"
            node, repairs = parse_leniently(whole, parent.scope)
            if not extent.is_closed and node.text.strip():
                raise Malformed("it stops in the middle")
        except Malformed as error:
            rescued = self._dialect.rescue(text, parent)
            if rescued is None:
                self._broken += 1
                message = f"this <{tag['name']}> is beyond repair: {error}"
                self._document.leave_out("broken-record", message, line, text)
                return ()
            node, repairs = rescued, [tree.rescue_fault(error)]
        self._whole += 1
        self._dialect.report(faults + repairs, line)
        return self._document.entries(self._dialect.records_of(node, line))


def _local(tag: str) -> str:
    return tag.rpartition(":")[2].lower()
