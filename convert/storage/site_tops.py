"""Tells from a robots.txt or an index.html whether a folder is served where the user says."""

from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote, unquote

from convert.advice import advise
from convert.errors import ConvertError, OutputError
from convert.storage.location import Location


def folder_steps(url: str) -> list[str]:
    """Return the steps of the path in a folder's URL."""
    return [unquote(step) for step in url.split("/")[3:] if step]


def wrong_address(
    output: Location, base_url: str, option: str, subfolder: str = ""
) -> Iterator[OutputError]:
    """Yield an error if an output seems to lie in a folder that `base_url` leaves out.

    `option` is the keyword by which the user can give the right address. `subfolder` is the end of
    the output's folder, if the caller adds that to the address by itself.
    """
    folder = output.folder
    for _ in range(subfolder.count("/")):
        folder = folder.folder
    tops, address = site_tops(folder), folder_steps(base_url)
    if not tops or any(address[len(address) - len(steps) :] == steps for _, steps in tops):
        return
    # Passing --base-url again would change nothing, but a robots.txt marks a site's top for sure.
    advice = advise(f"pass {{}} if {folder.text or '.'} is", files_url=base_url)
    if option == "base_url":
        advice = advise(f"put a robots.txt in {folder.text or '.'} if that is")
    for sign, steps in tops:
        # The address may have the first of the steps already, as /de/ has for de/maps.
        known = max(n for n in range(len(steps)) if address[len(address) - n :] == steps[:n])
        deeper = base_url + quote("/".join(steps[known:]) + "/", errors="surrogateescape")
        offer = advise(f"pass {{}} if {sign} is at the top of the site", **{option: deeper})
        advice = offer.then("; ", advice)
    cause = f"the index would list its files at {base_url}, but they seem to lie further down"
    yield OutputError(cause, advice, source=str(output), code="wrong-address")


def site_tops(folder: Location) -> list[tuple[Location, list[str]]]:
    """Return each file that may mark a folder as a site's top, with the steps down to `folder`.

    A site has one robots.txt, so that settles it. Any of its folders may have an index.html.
    """
    tops: list[tuple[Location, list[str]]] = []
    steps: list[str] = []
    # We may lack the right to look above the output in a bucket.
    with suppress(ConvertError):
        for each in (folder, *folder.folders_above()):
            if (robots := each / "robots.txt").is_file():
                return [(robots, steps)]
            # Beside package.json, an index.html is the source of a site and not a page of it.
            if (page := each / "index.html").is_file() and not (each / "package.json").is_file():
                tops.append((page, steps))
            steps = [each.own_name(), *steps]
    return tops
