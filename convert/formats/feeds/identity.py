"""An item's id, which must not change from feed to feed: readers would show it as new."""

from urllib.parse import quote, unquote

from convert.model.entry import SUMMARY_TYPE, Entry
from convert.values import urls

# Atom wants an IRI, and RSS takes any text. This carries such a text there and back.
_GUID = "urn:guid:"


def id_key(entry: Entry) -> str | None:
    """The key of `extra` that holds it. A table's `id` is a row's number, and none of a feed's."""
    if _text(entry.extra.get("guid")):
        return "guid"
    text = _text(entry.extra.get("id"))
    is_json_feed = "content_html" in entry.extra or "content_text" in entry.extra
    return "id" if text and (is_json_feed or urls.has_scheme(text)) else None


def held_keys(entry: Entry) -> tuple[str | None, ...]:
    return SUMMARY_TYPE, id_key(entry)


def rss_guid(entry: Entry) -> tuple[str, bool] | None:
    """With whether it is the page's address."""
    if not (key := id_key(entry)):
        return None
    value = entry.extra[key]
    text = urls.without_credentials(_text(value))
    flags = {name.lower(): flag for name, flag in value.items()} if isinstance(value, dict) else {}
    is_link = key == "guid" and str(flags.get("ispermalink")).lower() != "false"
    if text.startswith(_GUID):
        return unquote(text.removeprefix(_GUID)), False
    return text, is_link and bool(urls.is_web(text))


def atom_id(entry: Entry) -> str | None:
    if not (guid := rss_guid(entry)):
        return None
    is_iri = urls.has_scheme(guid[0]) and len(guid[0].split()) == 1
    return guid[0] if is_iri else _GUID + quote(guid[0])


def _text(value: object) -> str:
    text = value.get("text") if isinstance(value, dict) else value
    return str(text) if isinstance(text, str | int) else ""
