"""Blog exports, which hold drafts, settings and comments in the same items as pages."""

import re

from convert.formats.markup.tracing import traced
from convert.formats.markup.tree import Node
from convert.values.text import trim

# What WordPress and its commonest plugins store as posts, and never serve as pages.
_INTERNAL_TYPES = re.compile(
    r"attachment|revision|nav_menu_item|custom_css|customize_changeset|oembed_cache|user_request"
    r"|wp_.*|acf-.*|wpcf7_.*|wpforms|flamingo_.*|feedback|elementor_.*|shop_.*|product_variation"
)
# WordPress gives this link to a post whose type has no address of its own.
_NO_ADDRESS = re.compile(r"\?post_type=[\w-]+&(?:#0?38;)?p=\d+$")
_BLOGGER_KIND = "http://schemas.google.com/blogger/2008/kind#"
_PRIVATE_PARTS = ("comment", "postmeta")


def why_not_public(children: list[Node]) -> str | None:
    values = {(child.space, child.name): trim(child.text) for child in children}
    if kind := values.get(("wp", "post_type")):
        if traced(_INTERNAL_TYPES.fullmatch)(kind):
            return f"its type is {kind}"
        if (status := values.get(("wp", "status"), "publish")) != "publish":
            return f"its status is {status}"
        if values.get(("wp", "post_password")):
            return "it has a password"
        if traced(_NO_ADDRESS.search)(values.get(("", "link"), "")):
            return f"its type is {kind}"
    terms = (child.attribute("term") for child in children if child.name == "category")
    kinds = [term.removeprefix(_BLOGGER_KIND) for term in terms if term.startswith(_BLOGGER_KIND)]
    if (kind := next(iter(kinds), values.get(("blogger", "type"), "post"))).lower() not in (
        "post",
        "page",
    ):
        return f"its type is {kind}"
    if (status := values.get(("blogger", "status"), "LIVE")) != "LIVE":
        return f"its status is {status}"
    controls = (child for child in children if (child.space, child.name) == ("app", "control"))
    flags = (flag for control in controls for flag in control.children if flag.name == "draft")
    return "it is a draft" if any(trim(flag.text) == "yes" for flag in flags) else None


def is_private_part(child: Node) -> bool:
    """Commenters' addresses and plugins' settings, beside a public post."""
    return child.space == "wp" and child.name in _PRIVATE_PARTS
