"""What each search engine takes."""

from msgspec import Struct

from convert import limits


class Engine(Struct, frozen=True):
    name: str
    crawler: str
    most_bytes: int = limits.FILE_BYTES
    longest_url: int = limits.URL_LENGTH
    unread_kinds: tuple[str, ...] = ()  # See `Format.published_as`.
    other_list_encodings: tuple[str, ...] = ()
    # Matches the problems that its own examples have, as `code: message`.
    own_shapes: str | None = None


_BAIDUS_SHAPES = (
    r"namespace: (<urlset> has no namespace|the prefix 'mobile')"
    r"|invalid-extension: (<mobile:mobile>|the schemas have no place for <data>)"
    r"|respelled: '\d{4}-\d\d-\d\d \d\d:|date-adjusted: "
)
ENGINES = {
    "google": Engine("Google", "Googlebot"),
    "baidu": Engine(
        "Baidu",
        "Baiduspider",
        10 * limits.MIB - 1,
        256,
        ("index", "feed"),
        ("gbk", "gb18030"),
        _BAIDUS_SHAPES,
    ),
}
