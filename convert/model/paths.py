"""Finds the values in an entry that a user means by a name, such as title or images.caption."""

from typing import Any, TypeAlias

from msgspec.structs import replace

from convert.model import names, schema
from convert.model.batch import BatchInfo
from convert.model.entry import Alternate, Entry, Part

Path: TypeAlias = tuple[str, ...]


def path_of(name: str, info: BatchInfo) -> Path:
    if field := info.field_for(name):
        return (field,)
    column = info.column(name)
    if in_part := names.part_of((column[1] if column else names.field_named(name)) or ""):
        return in_part
    head, *rest = name.split(".")
    if not (rest and info.field_for(head) == head):
        return "extra", name
    shape = schema.PART_SHAPES.get(head)
    element = shape and shape.elements.get(rest[0])  # As videos.tag stands for videos.tags.
    return head, element.key if element else rest[0], *rest[1:]


def is_in_part(path: Path) -> bool:
    shape = schema.PART_SHAPES.get(path[0])
    return bool(shape and path[1:] and (path[1] in shape.keys or names.language_of(path[1])))


def values_at(owner: Any, path: Path) -> list[Any]:
    """Return all the values that a path such as images.title leads to."""
    if isinstance(owner, list):
        return [value for item in owner for value in values_at(item, path)]
    if not path:
        return [] if owner is None or owner == {} else [owner]
    step, rest = path[0], path[1:]
    if isinstance(owner, dict):
        return values_at(owner.get(step if step in owner else names.find(step, list(owner))), rest)
    if isinstance(owner, Alternate) and names.language_of(step):
        return values_at(owner.href, rest) if is_link_in(step, owner) else []
    is_field = step in getattr(owner, "__struct_fields__", ())
    return values_at(getattr(owner, step), rest) if is_field else []


def is_link_in(column: str, link: Alternate) -> bool:
    """Return whether a link belongs in a column such as hreflang_de."""
    return names.folded(names.LINK_PREFIX + (link.hreflang or "")) == names.folded(column)


def with_only(paths: list[Path], entry: Entry) -> Entry:
    """Return a copy of the entry in which the parts that `paths` lead into have only those keys."""
    narrowed: dict[str, Any] = {}
    for field in {path[0] for path in paths}:
        keys = [path[1] for path in paths if path[0] == field]
        found = (_part_with_only(keys, part) for part in values_at(entry, (field,)))
        parts = [part for part in found if part != type(part)()]
        is_list = isinstance(getattr(entry, field), list)
        narrowed[field] = parts if is_list else next(iter(parts), None)
    return replace(entry, **narrowed)


def _part_with_only(keys: list[str], part: Part) -> Part:
    if isinstance(part, Alternate) and any(is_link_in(key, part) for key in keys):
        return part
    return type(part)(**{key: getattr(part, key) for key in keys if not names.language_of(key)})
