"""Words the error for an input that no format reads: what it seems to be, and what to do."""

import re

from convert.advice import Advice, advise
from convert.errors import InputError, empty_input, listed, quoted
from convert.formats.head import Head
from convert.formats.markup.sniffing import START_TAG
from convert.formats.tables.finding import drawn_table_advice, header_in, without_url_column


def unrecognised(head: Head) -> InputError:
    """Return the error for an input that no format reads, with the advice that fits it."""
    advice: Advice | None
    if head.is_whole and not head.content:
        return empty_input()
    if not head.content:
        cause = f"the first {len(head.data):,} bytes have only blank lines and comments"
        advice = advise("remove those, or name the format, as in {}", from_="txt")
    elif head.is_binary:
        cause = "the input is binary"
        advice = advise("if it is UTF-16 or UTF-32 text, pass {}", encoding=None)
    elif other := what_else(head):
        cause, advice = other, None
    else:
        cause = (
            f"not a sitemap, feed, table or list of URLs: it starts {quoted(head.content[0], 60)}"
        )
        if drawn := drawn_table_advice(head):
            advice = advise(drawn)
        elif head.url_columns:
            wanted = listed([*head.url_columns])
            advice = advise(
                f"no header has all that {{}} names ({wanted}), so check the spelling", column=None
            )
        elif headers := header_in(head):
            return without_url_column(headers, "unrecognised")
        else:
            text = "name the format with {}, or a table's URL column with {}"
            advice = advise(text, from_=None, column="loc=NAME")
    return InputError(cause, advice, line=1, code="unrecognised")


def what_else(head: Head) -> str | None:
    """Describe markup that is neither a sitemap nor a feed, for an error message."""
    if not head.content or not head.content[0].startswith("<"):
        return None
    first = next((tag[1] for tag in START_TAG.finditer(head.text) if tag[1]), None)
    says = re.search(r"(?i)<(?:title|message)>([^<]++)</", head.text)
    detail = f" ({quoted(says[1].strip())})" if says else ""
    if first == "opml":
        return f"this is an OPML list of feeds{detail}, not a sitemap; name the feeds as inputs"
    if re.search(r"(?i)<(?:!doctype html|html|head|body|div|br|h1|p|script)[\s/>]", head.text):
        return f"this is an HTML page{detail}, not a sitemap"
    if first is None:
        return "this XML has no root element; is it cut off?"
    kind = "an XML error document" if re.search("(?i)error|fault", first) else "an XML document"
    return f"this is {kind} with the root <{first}>{detail}, not a sitemap or a feed"
