"""How many of the entries in a folder of real files take the fast lane."""

import sys
from collections import Counter
from pathlib import Path
from unittest import mock

import convert
from convert.formats.markup.window import Window
from convert.formats.sitemap.lane import Lane

totals = Counter[str]()
run = Lane.take


def counting(lane: Lane, window: Window) -> list[convert.Entry]:
    entries = run(lane, window)
    totals["lane"] += len(entries)
    return entries


with mock.patch.object(Lane, "take", counting):
    for path in sorted(Path(sys.argv[1]).rglob("*.*")):
        report = convert.Report()
        if path.name != "expected.jsonl":
            count = len(list(convert.read(path, report=report, no_follow=True, keep_going=True)))
            totals["all"] += count
            totals["xml"] += count * (report.inputs[0].format == "xml")

for name, what in (("xml", "in XML sitemaps"), ("all", "in all formats")):
    share = totals["lane"] / totals[name]
    print(f"- {totals['lane']} of {totals[name]} entries {what} ({share:.0%})")
