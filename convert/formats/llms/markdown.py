"""Parses one line of Markdown into its texts and links, and escapes text for Markdown.

Sites give each page a line, whatever Markdown would join into a paragraph. Parsing a line at a
time, with markdown-it-py, follows them and keeps memory flat.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from convert.formats.markup.escaping import REFERENCE, unescaped

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.token import Token

# Markdown allows a space in a link's address only between angle brackets. Sites leave them out.
_SPACED_ADDRESS = r"""(?<!\\)\]\(([^()<>"\s]++(?: ++[^()<>"'\s][^()<>"\s]*+)++)\)"""
_ENDS_URL = r"\s<>`\"|\u3001\u3002\uff08\uff09\uff0c\uff1a\uff1b"
_BLANK = r"(?<=[=/])<(?!(?i:br|p)>)[\w-]++>"  # As in ?q=<query>, which the reader must see whole.
_AFTER_SCHEME = re.compile(rf"://(?:[^{_ENDS_URL}\\&]++|\\[_&~]|&(?!#)|{_BLANK})++")
_PUNCTUATION = "\\.,:;!?*'\N{RIGHT SINGLE QUOTATION MARK}\N{RIGHT DOUBLE QUOTATION MARK}\xbb"
_OPENERS = {")": "(", "]": "[", "}": "{"}
_HREF = r"""(?is)<a\s(?:[^>]*?\s)?href\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s>]++))"""
# Other tags stay text, since titles such as Vec<T> look like HTML too.
_LAYOUT_TAG = r"(?i)<!--|</?(?:a|b|br|code|div|em|h[1-6]|i|img|li|ol|p|span|strong|td|tr|ul)[\s/>]"


class Link(NamedTuple):
    url: str
    text: str = ""

    def __str__(self) -> str:
        return f"[{self.text}]({self.url})" if self.text else self.url


class Line(NamedTuple):
    kind: Literal["heading", "item", "quote", "text"]
    level: int  # A heading's level, or 0.
    texts: list[str]  # Before, between and after the links, so there is one more than links.
    links: list[Link]
    bold_start: str  # The bold words that it starts with.
    has_broken_link: bool

    def text_from(self, at: int) -> str:
        """Return `texts[at]` and all that follows it, with the links spelled out."""
        rest = zip(self.links[at:], self.texts[at + 1 :], strict=True)
        return self.texts[at] + "".join(f"{link}{text}" for link, text in rest)


def parse(line: str) -> Line:
    """Return what a line, without its indentation, is and holds."""
    line = re.sub(r"^•", "- ", line)
    line = re.sub(r"^([#*+-]++)\s++", r"\1 ", line)  # Markdown takes no other kind of space here.
    line = re.sub(_SPACED_ADDRESS, r"](<\1>)", line)
    blocks = {token.type: token for token in _parser().parse(line)}
    tokens = (blocks["inline"].children or []) if "inline" in blocks else []
    texts, links = _texts_and_links(tokens)
    is_broken = any(token.type == "text" and "](" in token.content for token in tokens)
    found = Line("text", 0, texts, links, _bold_start(tokens), is_broken)
    if "blockquote_open" in blocks:
        return found._replace(kind="quote")
    if "list_item_open" in blocks or line.lower().startswith(("|", "<li>")):
        return found._replace(kind="item")
    if heading := blocks.get("heading_open"):
        return found._replace(kind="heading", level=len(heading.markup))
    return found


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def normalizeLink(self, url: str) -> str:
            """Return the URL as it was written. Only a writer encodes it."""
            return url

        def validateLink(self, url: str) -> bool:
            """Accept any link. Which are pages is decided as in every other format."""
            return True

    parser = Parser().disable(["code", "html_block", "reference", "text_join"])
    parser.inline.ruler.push("bare_url", _bare_url)
    return parser


def _bare_url(state: "StateInline", silent: bool) -> bool:
    """Take a bare URL whole, before its * and _ can pass for emphasis. This is an inline rule."""
    if silent or state.linkLevel > 0 or not state.src.startswith("://", state.pos):
        return False
    scheme = re.search(r"(?i)(_?)(https?)\Z", state.src[max(0, state.pos - 6) : state.pos])
    rest = _AFTER_SCHEME.match(state.src, state.pos, state.posMax)
    if not (scheme and rest and state.pending.endswith(scheme[2])):
        return False
    written = _without_tail(rest[0].partition("](")[0], _PUNCTUATION + scheme[1])
    if len(written) <= len("://"):
        return False
    state.pending = state.pending.removesuffix(scheme[2])
    state.push("bare_url", "", 0).content = scheme[2] + unescape(written)
    state.pos += len(written)
    return True


def _without_tail(url: str, punctuation: str) -> str:
    """Return a bare URL without the punctuation, brackets and quotes that close around it."""
    spare = {closer: url.count(closer) - url.count(opener) for closer, opener in _OPENERS.items()}
    end = len(url)
    while end and ((last := url[end - 1]) in punctuation or spare.get(last, 0) > 0):
        spare[last] = spare.get(last, 0) - 1
        end -= 1
    return url[:end]


def _texts_and_links(tokens: "list[Token]") -> tuple[list[str], list[Link]]:
    texts: list[list[str]] = [[]]
    links: list[Link] = []
    remaining = iter(tokens)
    for token in remaining:
        if link := _link(token, remaining):
            links.append(link)
            texts.append([])
        else:
            texts[-1].append(_text(token))
    return list(map("".join, texts)), links


def _link(token: "Token", remaining: "Iterator[Token]") -> Link | None:
    """Return the link that starts at `token`, and take the rest of it out of `remaining`."""
    if token.type in ("bare_url", "code_inline"):
        return Link(token.content) if re.fullmatch(r"(?i)https?://\S+", token.content) else None
    if token.type == "link_open":
        url = str(token.attrs["href"])
    elif token.type == "html_inline" and (href := re.match(_HREF, token.content)):
        url = unescape("".join(href.groups("")))
    else:
        return None
    inside = []
    for each in remaining:
        is_html = each.type == "html_inline"
        if each.type == "link_close" or (is_html and each.content.lower() == "</a>"):
            break
        # In a Markdown link, a tag is most often the page's subject: [The <p> element](...).
        is_subject = is_html and token.type == "link_open"
        inside.append(each.content if is_subject or each.type == "image" else _text(each))
    return Link(url, "" if token.markup == "autolink" else "".join(inside))


def _text(token: "Token") -> str:
    if token.info == "entity":  # markdown-it refuses the control characters that we write so.
        return unescape(token.markup)
    is_layout = token.type == "html_inline" and re.match(_LAYOUT_TAG, token.content)
    return "" if is_layout or token.type == "image" else token.content


def _bold_start(tokens: "list[Token]") -> str:
    shown = [token for token in tokens if token.type != "text" or token.content]
    types = [token.type for token in shown]
    if types[:1] != ["strong_open"]:
        return ""
    return "".join(map(_text, shown[: types.index("strong_close")]))


# An underscore inside a word has no meaning, and names have many.
_SPECIAL = rf"[\\\[\]*`<~]|(?<![^\W_])_|_(?![^\W_])|(?={REFERENCE})&|#\Z"
_ESCAPED = rf"\\([!-/:-@\[-`{{-~])|&#([0-9]{{1,2}});|{REFERENCE}"
_PAIRED = r"(?:[^()]++|\([^()]*+\))*+"


def escape(text: str) -> str:
    """Return Markdown, on one line, that shows exactly this text."""
    if text.replace(" ", "").isalnum():
        return text
    return re.sub(
        r"[\0-\x1f]", lambda found: f"&#{ord(found[0])};", re.sub(_SPECIAL, r"\\\g<0>", text)
    )


def escape_url(url: str) -> str:
    if "&" not in url and "(" not in url and ")" not in url:
        return url
    special = rf"(?={REFERENCE})&" + ("" if re.fullmatch(_PAIRED, url) else "|[()]")
    return re.sub(special, r"\\\g<0>", url)


def unescape(text: str) -> str:
    return re.sub(_ESCAPED, _character, text) if "\\" in text or "&" in text else text


def _character(found: re.Match[str]) -> str:
    return found[1] or (chr(int(found[2])) if found[2] else unescaped(found[0]))
