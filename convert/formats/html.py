"""A sitemap page for visitors: links nested by path, in files that need nothing else."""

from urllib.parse import quote, unquote

from convert.formats.markup.escaping import escape, escape_attribute, legal
from convert.formats.row import Capacity, Format
from convert.formats.writer import Job, Page, Writer
from convert.model.entry import Entry
from convert.values import urls

PAGE_ENTRIES = 5_000
# Deeper pages are listed at this depth, since a phone has no room to indent them.
_DEEPEST = 6
_CLOSE_LEVEL = "</li></ul>"
_STYLE = """\
:root{color-scheme:light dark}
body{font:1rem/1.5 system-ui,sans-serif;max-width:46rem;margin:0 auto;padding:1rem 1.25rem}
h1{font-size:1.75rem;margin:.5rem 0 1rem}
ul{list-style:none;margin:0;padding:0}
li{overflow-wrap:anywhere}
li li{padding-left:.9rem;border-left:1px solid #8885}
main>ul>li>a,main>ul>li>span{font-size:1.2rem;font-weight:600}
a,span{display:inline-block;padding:.3rem 0}
a{text-decoration:none}
a:hover,a:focus{text-decoration:underline}
span,a:has(+ul){font-weight:600}
nav{display:flex;flex-wrap:wrap;gap:0 1.5rem;margin:1rem 0}"""

Steps = tuple[str, ...]


def _steps(url: str) -> Steps:
    """The host, then each step of the path."""
    parts = urls.split(url)
    path = parts.rest.partition("#")[0].partition("?")[0]
    steps = [unquote(step) for step in path.split("/") if step]
    if steps and steps[-1].partition(".")[0] == "index":
        steps.pop()
    return (parts.host.lower(), *steps)


def _path_order(entry: Entry) -> bytes:
    """A page comes right before the pages below it."""
    path = "\2".join(legal(step) for step in _steps(entry.loc))
    return f"{path}\1{legal(entry.loc)}".encode()


def _text(text: str) -> str:
    return escape(legal(text))


def _label(entry: Entry) -> str:
    return entry.title or (entry.news and entry.news.title) or urls.readable_name(entry.loc)


class _PageWriter(Writer):
    footer_slack = 1000

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._previous: Steps = ()

    def header(self, page: Page) -> str:
        title = _text(self.job.options.get("title") or "Sitemap")
        if page.number > 1:
            title += f", page {page.number}"
        return (
            '<!DOCTYPE html>\n<html>\n<head>\n<meta charset="utf-8">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f"<title>{title}</title>\n<style>\n{_STYLE}\n</style>\n</head>\n"
            f"<body>\n<h1>{title}</h1>\n<main>\n"
        )

    def record(self, entry: Entry) -> str:
        steps = self._shown_steps(entry)
        item = self._item(entry, steps, self._previous)
        self._previous = steps
        return item

    def opening(self, entry: Entry, record: bytes) -> bytes:
        return self._item(entry, self._shown_steps(entry), ()).encode()

    def footer(self, page: Page) -> str:
        links = [
            (page.number - 1, "prev", "Previous") if page.number > 1 else None,
            (0, "index", "All pages") if page.number > 1 or page.has_next else None,
            (page.number + 1, "next", "Next") if page.has_next else None,
        ]
        nav = "".join(
            f'<a rel="{rel}" href="{quote(page.name_of(number))}">{text}</a>'
            for number, rel, text in filter(None, links)
        )
        closing = _CLOSE_LEVEL * len(self._shown_steps(page.last)) if page.last else ""
        return f"{closing}\n</main>\n{f'<nav>{nav}</nav>' if nav else ''}\n</body>\n</html>\n"

    @staticmethod
    def _shown_steps(entry: Entry) -> Steps:
        steps = _steps(entry.loc)
        return steps if len(steps) <= _DEEPEST else (*steps[: _DEEPEST - 1], steps[-1])

    @staticmethod
    def _item(entry: Entry, steps: Steps, previous: Steps) -> str:
        """Close the lists that `previous` left open and `steps` is not in, and open its own."""
        shared = 0
        while shared < min(len(steps) - 1, len(previous)) and steps[shared] == previous[shared]:
            shared += 1
        has_sibling = len(previous) > shared
        start = _CLOSE_LEVEL * (len(previous) - shared - 1) + "</li>" if has_sibling else "<ul>"
        folders = "".join(
            f"<li><span>{_text(urls.readable_step(step) if depth else step)}</span><ul>"
            for depth, step in enumerate(steps[shared:-1], shared)
        )
        href = escape_attribute(urls.encode(entry.loc))
        return f'{start}\n{folders}<li><a href="{href}" dir="auto">{_text(_label(entry))}</a>'


class _ContentsWriter(_PageWriter):
    """Lists the pages. Each entry's URL is a file name, and its title the first link there."""

    def header(self, page: Page) -> str:
        return super().header(page) + "<ol>\n"

    def record(self, entry: Entry) -> str:
        start = "/".join(_steps(entry.title)) if entry.title else entry.loc
        return f'<li><a href="{escape_attribute(entry.loc)}">From {_text(start)}</a></li>\n'

    def opening(self, entry: Entry, record: bytes) -> bytes:
        return record

    def footer(self, page: Page) -> str:
        return "</ol>\n</main>\n</body>\n</html>\n"


HTML = Format(
    name="html",
    suffixes=(".html", ".htm"),
    writer=_PageWriter,
    fields=("loc", "title"),
    capacity=Capacity(PAGE_ENTRIES),
    index_writer=_ContentsWriter,
    links_locally=True,
    sort_key=_path_order,
)
