"""Finds the HTML files of a built site, without ever leaving its folder."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from convert import limits
from convert.errors import InputError, nested_too_deep

# A server prefers its index files in this order.
HTML_SUFFIXES = (".html", ".htm", ".shtml", ".xhtml")


class HtmlFile(NamedTuple):
    name: str  # The path below the site's folder, with forward slashes on every system.
    is_astray: bool = False  # It is a link that cannot be followed, and may stand for a folder.

    @property
    def is_hidden(self) -> bool:
        return "/." in f"/{self.name}" or "/node_modules/" in f"/{self.name}"


def html_files(folder: str) -> Iterator[HtmlFile]:
    """Yield the HTML files below a folder, in no fixed order and without holding their names."""
    root = os.path.join(os.path.realpath(folder), "")

    def below(prefix: str, *, is_linked: bool) -> Iterator[HtmlFile]:
        here = os.path.join(folder, prefix)
        if prefix.count("/") > limits.NESTING:
            raise nested_too_deep()
        try:
            with os.scandir(here) as found:
                for each in found:
                    file = HtmlFile(prefix + each.name)
                    is_link = _is_link(each)
                    is_folder = os.path.isdir(each) if is_link else each.is_dir()
                    if not (is_folder or each.name.lower().endswith(HTML_SUFFIXES)):
                        continue
                    # A link such as latest -> v2 is followed, as a server would. A second link to
                    # a folder on the same path is not, since links could then multiply without end.
                    if is_link and ((is_folder and is_linked) or not _stays_in(root, each.path)):
                        yield file._replace(is_astray=True)
                    elif is_folder:
                        yield from below(f"{file.name}/", is_linked=is_linked or is_link)
                    elif each.is_file():
                        yield file
        except OSError as error:
            if not HtmlFile(prefix).is_hidden:
                raise InputError(error.strerror or str(error), source=here) from None

    return below("", is_linked=False)


def _is_link(file: os.DirEntry[str]) -> bool:
    """Return whether this is a symbolic link, or a junction on Windows."""
    if os.name == "nt" and file.is_dir():
        return bool(getattr(file.stat(follow_symlinks=False), "st_reparse_tag", 0))
    return file.is_symlink()


def _stays_in(root: str, link: str) -> bool:
    """Return whether a link leads to something below `root`, other than a folder that holds it."""
    target, holder = (
        os.path.join(os.path.realpath(path), "") for path in (link, os.path.dirname(link))
    )
    return target.startswith(root) and not holder.startswith(target) and os.path.exists(link)
