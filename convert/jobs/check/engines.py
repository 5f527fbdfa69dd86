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


ENGINES = {
    "google": Engine("Google", "Googlebot"),
    "baidu": Engine(
        "Baidu", "Baiduspider", 10 * limits.MIB - 1, 256, ("index", "feed"), ("gbk", "gb18030")
    ),
}
