"""XML to JSONL with ultimate-sitemap-parser."""

import json
import sys
from pathlib import Path

from usp.tree import sitemap_from_str

sitemap = sitemap_from_str(Path(sys.argv[1]).read_text("utf-8"))
with open(sys.argv[2], "w", encoding="utf-8") as output:
    for page in sitemap.all_pages():
        line = {
            "loc": page.url,
            "lastmod": page.last_modified.isoformat(),
            "changefreq": page.change_frequency.value,
            "priority": float(page.priority),
        }
        output.write(json.dumps(line) + "\n")
